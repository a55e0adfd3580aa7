// The features that the nodes of links get from the other tables, within two keys of their rows.
#include <numeric>
#include <set>

#include "host/data/columns/columns.h"
#include "host/data/database/link_tables.h"
#include "host/data/matrices.h"
#include "host/io/made_features.h"

namespace cugat {
namespace {

/// The most features from a node's own row, from the rows along one other path, and in all.
constexpr std::size_t kMaxOwnContext = 128, kMaxPathContext = 32, kMaxContext = 512;

/// The rows of one table that the nodes reach in one way.
struct ContextPath {
  std::string name;
  const RelatedTable* table = nullptr;
  std::vector<std::pair<Index, Index>> reached;  ///< A node and a row.
};

/// Whether a row names both ends of a link, by its own keys or through those of other tables.
bool joins_ends(const RelatedTable& start, const LinkTable& links, const RelatedTables& tables) {
  std::map<std::string, int> ways{{start.name, 1}};
  for (std::vector<const RelatedTable*> open{&start}; !open.empty();) {
    const RelatedTable& table = *open.back();
    open.pop_back();
    for (const ForeignKey& key : *table.keys().fkeys) {
      // A table that is reached twice may name two rows of an end.
      if (++ways[key.table] <= 2 && !links.is_end(key.table)) open.push_back(&tables.at(key.table));
    }
  }
  return ways[links.ends[0].table] >= (links.two_sided() ? 1 : 2) && ways[links.ends[1].table] > 0;
}

/// The tables whose times say when their rows came about. A time that is only taken from an end,
/// such as the day on which a user signed up, does not.
std::set<std::string> find_timed_tables(const LinkTable& links, const RelatedTables& tables) {
  std::set<std::string> timed;
  const auto dates = [&](const ForeignKey& key) {
    return timed.contains(key.table) && !links.is_end(key.table);
  };
  for (bool grew = true; std::exchange(grew, false);) {
    for (const auto& [name, table] : tables) {
      if (table.dated && (table.has_own_time() || std::ranges::any_of(*table.keys().fkeys, dates)))
        grew |= timed.insert(name).second;
    }
  }
  return timed;
}

class LinkContext {
 public:
  LinkContext(const LinkTable& links, const RelatedTables& tables, double end, Reading& reading)
      : links_(links),
        tables_(tables),
        end_(end),
        dataset_(reading.dataset),
        replays_(!reading.asked.encoding.empty()),
        learned_(reading.earlier.database.context.begin(), reading.earlier.database.context.end()) {
    const std::set<std::string> timed = find_timed_tables(links, tables);
    for (const auto& [name, table] : tables) {
      if (&table == &links.table || !joins_ends(table, links, tables)) continue;
      if (links.is_end(name) || !timed.contains(name)) telling_.push_back(name);
    }
  }

  void add_all() {
    std::vector<ContextPath> ends{own_rows(0)};
    if (links_.two_sided()) ends.push_back(own_rows(1));
    for (const ContextPath& own : ends) add_means(own, kMaxOwnContext);
    for (const ContextPath& own : ends) {
      add_named_rows(own, /*hops=*/2);
      for (const auto& [name, table] : tables_) {
        if (&table == &links_.table || std::ranges::count(telling_, name) > 0) continue;
        for (std::size_t key = 0; key < table.referred.size(); ++key) {
          if (&target_of(table, key) == own.table) add_referring_rows(own, table, key);
        }
      }
    }
    store_features();
  }

 private:
  bool is_seen(const RelatedTable& table, Index row) const {
    return row >= 0 && (!table.dated || table.times[row] < end_);
  }
  const RelatedTable& target_of(const RelatedTable& table, std::size_t key) const {
    return tables_.at((*table.keys().fkeys)[key].table);
  }

  ContextPath own_rows(std::size_t end) {
    const RelatedTable& table = tables_.at(links_.ends[end].table);
    if (!table.names.empty()) dataset_.names.resize(dataset_.nodes());
    ContextPath path{table.name, &table};
    for (const auto& [row, node] : rows_of_end(links_, end, tables_, dataset_)) {
      if (!table.names.empty()) dataset_.names[node] = table.names[row];
      if (is_seen(table, row)) append(path.reached, {node, row});
    }
    return path;
  }

  ContextPath follow(const ContextPath& from, std::size_t key) const {
    ContextPath path{text(from.name, '.', (*from.table->keys().fkeys)[key].column),
                     &target_of(*from.table, key)};
    for (const auto& [node, row] : from.reached) {
      const Index target = from.table->referred[key][row];
      if (is_seen(*path.table, target)) append(path.reached, {node, target});
    }
    return path;
  }

  /// A key from one end to another, such as a user's favourite film, may be a held-out link.
  void add_named_rows(const ContextPath& from, int hops) {
    for (std::size_t key = 0; key < from.table->referred.size() && hops > 0; ++key) {
      const RelatedTable& table = target_of(*from.table, key);
      if (&table == &links_.table || links_.is_end(table.name)) continue;
      const ContextPath path = follow(from, key);
      add_means(path, kMaxPathContext);
      add_named_rows(path, hops - 1);
    }
  }

  void add_referring_rows(const ContextPath& own, const RelatedTable& table, std::size_t key) {
    std::vector<Index> nodes(own.table->rows(), -1);
    for (const auto& [node, row] : own.reached) nodes[row] = node;
    ContextPath path{text(table.name, '[', (*table.keys().fkeys)[key].column, ']'), &table};
    for (Index row = 0; row < table.rows(); ++row) {
      const Index target = table.referred[key][row];
      if (target >= 0 && nodes[target] >= 0 && is_seen(table, row))
        append(path.reached, {nodes[target], row});
    }
    if (const std::string name = path.name + ":count"; takes(name, !path.reached.empty())) {
      std::vector<double> counts(dataset_.nodes());
      for (const auto& [node, row] : path.reached) ++counts[node];
      std::vector<float>& column = add_column(name, 0);
      for (const auto& [node, row] : own.reached)
        column[node] = static_cast<float>(std::log1p(counts[node]));
    }
    add_means(path, kMaxPathContext);
    for (std::size_t other = 0; other < table.referred.size(); ++other) {
      if (other != key && &target_of(table, other) != &links_.table)
        add_means(follow(path, other), kMaxPathContext);
    }
  }

  /// A model's features are the same whatever a later dump holds.
  bool takes(const std::string& name, bool is_useful) const {
    return columns_.size() < kMaxContext && (replays_ ? learned_.contains(name) : is_useful);
  }

  std::vector<float>& add_column(const std::string& name, double offset) {
    names_.push_back(name);
    offsets_.push_back(offset);
    return columns_.emplace_back(dataset_.nodes(), std::numeric_limits<float>::quiet_NaN());
  }

  /// Marks up to `most` of the table's features: those that are most often not 0 along the path.
  /// Text comes last, and only with whole words.
  static std::vector<bool> find_common(const ContextPath& path, std::size_t most) {
    const Features& features = path.table->features;
    std::vector<std::int64_t> uses(features.columns);
    for (const auto& [node, row] : path.reached) {
      for_each_in_row(features, row, [&](Index column, float value) {
        if (value != 0 && !std::isnan(value)) ++uses[column];
      });
    }
    const Names& names = path.table->feature_names;
    for (Index column = 0; column < features.columns; ++column) {
      if (is_term(names[column]) && !is_whole_word(names[column])) uses[column] = 0;
    }
    std::vector<Index> order(features.columns);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](Index column) {
      return std::pair(uses[column] > 0 && !is_term(names[column]), uses[column]);
    });
    std::vector<bool> common(features.columns);
    for (const Index column : std::span(order).first(std::min(most, order.size())))
      common[column] = uses[column] > 0;
    return common;
  }

  /// Adds each node's means over the rows that it reaches. With no value, a mean is missing.
  void add_means(ContextPath path, std::size_t most) {
    const RelatedTable& table = *path.table;
    if (table.features.columns == 0) return;
    const std::vector<bool> common = find_common(path, most);
    const std::size_t first = columns_.size();
    std::vector<Index> places(table.features.columns, -1);
    for (Index column = 0; column < table.features.columns; ++column) {
      const std::string name = text(path.name, '.', table.feature_names[column]);
      if (!takes(name, common[column])) continue;
      places[column] = static_cast<Index>(columns_.size() - first);
      add_column(name, table.feature_offsets.empty() ? 0 : table.feature_offsets[column]);
    }
    std::ranges::sort(path.reached);
    std::vector<double> sums(columns_.size() - first), missing(sums.size());
    for (std::size_t start = 0, stop = 0; start < path.reached.size(); start = stop) {
      const Index node = path.reached[start].first;
      for (; stop < path.reached.size() && path.reached[stop].first == node; ++stop) {
        for_each_in_row(table.features, path.reached[stop].second, [&](Index column, float value) {
          if (places[column] < 0) return;
          std::isnan(value) ? ++missing[places[column]] : sums[places[column]] += value;
        });
      }
      for (std::size_t at = 0; at < sums.size(); ++at) {
        const double sum = std::exchange(sums[at], 0);
        const double count = static_cast<double>(stop - start) - std::exchange(missing[at], 0);
        if (count > 0) columns_[first + at][node] = static_cast<float>(sum / count);
      }
    }
  }

  void store_features() {
    std::erase_if(telling_, [&](const std::string& name) { return links_.is_end(name); });
    if (!telling_.empty() && !replays_) {
      note(dataset_.notes, "left out ", quote_list(telling_),
           ", whose rows join the two ends of a link and could give a held-out one away; they are "
           "read if they and the links have times");
    }
    if (columns_.empty()) return make_constant_feature(dataset_);
    Features features{.columns = static_cast<Index>(columns_.size())};
    make_room(features.values, columns_.size() * dataset_.nodes());
    for (Index node = 0; node < dataset_.nodes(); ++node) {
      for (const std::vector<float>& column : columns_) features.values.push_back(column[node]);
    }
    dataset_.features = std::move(features);
    dataset_.feature_names = std::move(names_);
    drop_zero_offsets(offsets_);
    dataset_.feature_offsets = std::move(offsets_);
    note(dataset_.notes, "gave the nodes ", counted(std::ssize(columns_), "feature"),
         " from the other tables", columns_.size() == kMaxContext ? ", which is the limit" : "",
         std::isfinite(end_) ? ", with no row as late as the first held-out link" : "");
  }

  const LinkTable& links_;
  const RelatedTables& tables_;
  double end_;
  Dataset& dataset_;
  bool replays_;
  std::set<std::string> learned_;
  Names telling_;  ///< The tables whose rows could be held-out links.
  std::vector<std::vector<float>> columns_;
  Names names_;
  std::vector<double> offsets_;
};

}  // namespace

std::vector<std::pair<Index, Index>> rows_of_end(const LinkTable& links, std::size_t end,
                                                 const RelatedTables& tables,
                                                 const Dataset& dataset) {
  const std::size_t prefix = dataset.side_prefixes.empty() ? 0 : dataset.side_prefixes[end].size();
  NodeIds ids;
  for (const std::string& id : tables.at(links.ends[end].table).ids) ids.add(id);
  std::vector<std::pair<Index, Index>> rows;
  for (Index node = 0; node < dataset.nodes(); ++node) {
    if (links.two_sided() && dataset.sides[node] != (end == 0 ? Side::source : Side::target))
      continue;
    if (const std::optional<Index> row = ids.find(dataset.id(node).substr(prefix)))
      append(rows, {*row, node});
  }
  return rows;
}

void add_link_context(const LinkTable& links, const RelatedTables& tables, double end,
                      Reading& reading) {
  LinkContext(links, tables, end, reading).add_all();
  reading.encoding.database.context = reading.dataset.feature_names;
}

}  // namespace cugat
