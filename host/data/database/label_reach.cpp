#include "host/data/database/label_reach.h"

#include <iterator>

namespace cugat {

LabelReach::Pairs LabelReach::to_named_rows(const Pairs& from, const RelatedTable& table,
                                            std::span<const Index> referred) const {
  Pairs pairs;
  for (const auto& [row, item] : from) {
    const Index named = referred[row];
    if (named >= 0 && (!table.dated || table.times[named] < end_)) append(pairs, {named, item});
  }
  return pairs;
}

/// Each row gets one item, so that the pairs do not multiply: the next in time, or else any.
LabelReach::Pairs LabelReach::to_referring_rows(Pairs from, const RelatedTable& table,
                                                std::size_t key) const {
  const auto time_of = [&](const std::pair<Index, Index>& pair) {
    return item_times_.empty() ? 0 : item_times_[pair.second];
  };
  std::ranges::sort(from, [&](const auto& one, const auto& two) {
    const auto rank = [&](const auto& pair) { return std::pair(pair.first, time_of(pair)); };
    return rank(one) != rank(two) ? rank(one) < rank(two)
                                  : dataset_.id(one.second) < dataset_.id(two.second);
  });
  Pairs pairs;
  for (Index row = 0; row < table.rows(); ++row) {
    const auto items = std::ranges::equal_range(from, table.referred[key][row], {},
                                                &std::pair<Index, Index>::first);
    if (items.empty() || (table.dated && table.times[row] >= end_)) continue;
    const auto chosen =
        table.dated && !item_times_.empty()
            ? std::ranges::upper_bound(items, table.times[row], {}, time_of)
            : items.begin() + static_cast<std::ptrdiff_t>(table.hashes[row] % items.size());
    if (chosen != items.end()) append(pairs, {row, chosen->second});
  }
  return pairs;
}

void LabelReach::walk() {
  probe_.emplace(dataset_);
  Names last;
  for (auto& [name, ways] : ways_) {
    std::erase_if(ways[0], [&](const auto& pair) { return !probe_->knows(pair.second); });
    last.push_back(name);
  }
  while (!last.empty()) {
    std::map<std::string, std::vector<Pairs>> found;
    for (const auto& [name, table] : tables_) {
      for (std::size_t key = 0; key < table.referred.size(); ++key) {
        const std::string& named = (*table.keys().fkeys)[key].table;
        const auto leads = [&](const std::string& from, const std::string& to) {
          return std::ranges::count(last, from) > 0 && (from == to || !ways_.contains(to));
        };
        if (leads(name, named)) {
          found[named].push_back(
              to_named_rows(ways_.at(name)[0], tables_.at(named), table.referred[key]));
        }
        if (leads(named, name))
          found[name].push_back(to_referring_rows(ways_.at(named)[0], table, key));
      }
    }
    last.clear();
    for (auto& [name, ways] : found) {
      if (!ways_.contains(name)) last.push_back(name);
      std::ranges::move(ways, std::back_inserter(ways_[name]));
    }
  }
}

bool LabelReach::finds_signal(const RelatedTable& table, std::span<const Index> rows,
                              const Features& features, FeatureRange range,
                              std::span<const FeatureRange> wide) {
  if (!probe_) walk();
  return probe_->is_blind() || std::ranges::any_of(ways_[table.name], [&](const Pairs& pairs) {
           return Signal::none != probe_->measure(features, range, wide, [&](const auto& visit) {
             for (const auto& [row, item] : pairs) {
               const auto found = std::ranges::lower_bound(rows, row);
               if (found != rows.end() && *found == row)
                 visit(static_cast<Index>(found - rows.begin()), item);
             }
           });
         });
}

}  // namespace cugat
