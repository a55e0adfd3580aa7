#include "host/data/splits/splits.h"

#include <algorithm>
#include <limits>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "host/data/labels.h"
#include "host/data/splits/contents.h"
#include "host/data/splits/draws.h"
#include "host/io/download.h"
#include "host/io/strings.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

/// A held-out part takes one in this many.
constexpr int kNodeShares = 5, kGraphShares = 10;
/// With fewer labelled graphs than this, or than there are folds, their nodes are dealt out singly.
constexpr int kMinWholeGraphs = 5;
constexpr int kParts = 3;
constexpr std::size_t kDigestLength = 16;

/// Cuts the range of the draws into equal shares.
struct Shares {
  int count;

  std::uint64_t width() const { return std::numeric_limits<std::uint64_t>::max() / count; }
  int of(std::uint64_t draw) const {
    return static_cast<int>(std::min<std::uint64_t>(draw / width(), count - 1));
  }
  std::uint64_t moved(std::uint64_t draw, int share) const {
    return share * width() + draw % width();
  }
};

/// What is dealt out as one: a node, or a graph with its copies.
struct Lot {
  Index leader;  ///< The node or graph whose id decides.
  std::uint64_t draw;
};

class Dealer {
 public:
  /// `hashes` are those of the graphs, or empty to deal out nodes singly.
  Dealer(const Dataset& dataset, const std::vector<std::uint64_t>& hashes, std::uint64_t seed,
         const Encoding* same)
      : dataset_(dataset), by_graph_(!hashes.empty()), seed_(seed), lot_of_(dataset.nodes(), -1) {
    if (same != nullptr) pinned_ = same->pinned_draws;
    std::unordered_map<std::uint64_t, Index> lot_of_hash;
    for (Index item = 0; item < dataset.items(); ++item) {
      const Index member = member_of(item);
      if (!is_labelled(dataset, item) || lot_of_[member] >= 0) continue;
      const auto next = static_cast<Index>(lots_.size());
      lot_of_[member] = by_graph_ ? lot_of_hash.emplace(hashes[member], next).first->second : next;
      if (lot_of_[member] == next) {
        lots_.push_back({member});
        continue;
      }
      ++copies_;
      Index& leader = lots_[lot_of_[member]].leader;
      if (precedence(member) < precedence(leader)) leader = member;
    }
    for (Lot& lot : lots_) {
      const std::string id = id_of(lot.leader);
      const auto pinned = pinned_.find(id);
      lot.draw = pinned != pinned_.end() ? pinned->second : draw_of(id, seed);
    }
  }

  std::int64_t copies() const { return copies_; }
  std::vector<Lot>& lots() { return lots_; }
  /// -1 if it has no label.
  Index lot_of_item(Index item) const {
    return is_labelled(dataset_, item) ? lot_of_[member_of(item)] : -1;
  }

  std::map<std::string, std::uint64_t> pinned_draws() const {
    std::map<std::string, std::uint64_t> pinned = pinned_;
    for (Index member = 0; member < std::ssize(lot_of_); ++member) {
      if (lot_of_[member] < 0) continue;
      const std::string id = id_of(member);
      const std::uint64_t draw = lots_[lot_of_[member]].draw;
      if (draw != draw_of(id, seed_)) pinned[id] = draw;
    }
    return pinned;
  }

 private:
  Index member_of(Index item) const {
    return by_graph_ && dataset_.level == Level::nodes ? dataset_.graph_ids[item] : item;
  }

  std::string id_of(Index member) const {
    if (!by_graph_) return composed(dataset_.id(member));
    const std::vector<std::string>& names = dataset_.graph_names;
    return member < std::ssize(names) ? composed(names[member]) : std::to_string(member);
  }

  /// Of equal graphs, one that an earlier draw has placed leads, or else that with the least id.
  std::tuple<bool, std::size_t, std::string> precedence(Index member) const {
    const std::string id = id_of(member);
    return {!pinned_.contains(id), id.size(), id};
  }

  const Dataset& dataset_;
  bool by_graph_;
  std::uint64_t seed_;
  std::map<std::string, std::uint64_t> pinned_;
  std::vector<Index> lot_of_;  ///< Of each node or graph, or -1.
  std::vector<Lot> lots_;
  std::int64_t copies_ = 0;
};

/// Chance can leave a part of a small data set empty. It then gets the least draw of the fullest.
/// The shares from `parts - 1` on are one part.
void fill_empty_parts(std::vector<Lot>& lots, Shares shares, int parts) {
  const auto part_of = [&](const Lot& lot) { return std::min(shares.of(lot.draw), parts - 1); };
  std::vector<std::int64_t> sizes(parts);
  for (const Lot& lot : lots) ++sizes[part_of(lot)];
  for (int part = parts - 1; part >= 0; --part) {
    const auto fullest = std::ranges::max_element(sizes);
    const auto from = static_cast<int>(fullest - sizes.begin());
    // Training comes first, even if that leaves nothing to hold out.
    if (sizes[part] > 0 || (*fullest < 2 && part < parts - 1)) continue;
    Lot& lot = *std::ranges::min_element(
        lots, {}, [&](const Lot& each) { return std::pair(part_of(each) != from, each.draw); });
    lot.draw = shares.moved(lot.draw, part);
    --*fullest;
    ++sizes[part];
  }
}

std::vector<Split> parts_of_split(const std::vector<Lot>& lots, Shares shares) {
  std::vector<Split> parts;
  parts.reserve(lots.size());
  for (const Lot& lot : lots) {
    const int share = shares.of(lot.draw);
    parts.push_back(share == 0 ? Split::test : share == 1 ? Split::validation : Split::train);
  }
  return parts;
}

std::vector<Split> parts_of_fold(const std::vector<Lot>& lots, Shares folds, int index,
                                 Shares shares) {
  std::vector<Lot> others;
  for (Index lot = 0; lot < std::ssize(lots); ++lot) {
    // Each fold draws anew, or all would validate on nearly the same few.
    if (folds.of(lots[lot].draw) != index)
      others.push_back({lot, split_mix(lots[lot].draw, index)});
  }
  if (!others.empty()) fill_empty_parts(others, shares, 2);
  std::vector<Split> parts(lots.size(), Split::test);
  for (const auto& [lot, draw] : others)
    parts[lot] = shares.of(draw) == 0 ? Split::validation : Split::train;
  return parts;
}

/// One molecule measured on several days is one graph. So its own columns, and how its edges are
/// listed, count only where there would otherwise be too few different graphs to fill the parts.
std::vector<std::uint64_t> tell_graphs_apart(const Dataset& dataset, const Encoding& encoding) {
  Index of_nodes = dataset.features.columns;
  for (const ColumnEncoding& column : encoding.graph_columns)
    of_nodes -= static_cast<Index>(feature_names_of(column).size());
  std::vector<std::uint64_t> hashes;
  for (const auto& [columns, as_listed] :
       {std::pair(of_nodes, false), std::pair(dataset.features.columns, false),
        std::pair(dataset.features.columns, true)}) {
    hashes = hash_graphs(dataset, columns, as_listed);
    if (std::ssize(std::unordered_set(hashes.begin(), hashes.end())) >= kParts) break;
  }
  return hashes;
}

std::int64_t count_labelled_graphs(const Dataset& dataset) {
  std::vector<bool> labelled(dataset.graph_ids.size());
  for (Index node = 0; node < std::ssize(labelled); ++node) {
    if (is_labelled(dataset, node)) labelled[dataset.graph_ids[node]] = true;
  }
  return std::count(labelled.begin(), labelled.end(), true);
}

}  // namespace

void draw_split(Dataset& dataset, int folds, int index, std::uint64_t seed, const Encoding* same,
                Encoding& encoding) {
  const bool of_graphs = dataset.level == Level::graphs;
  encoding.split_by_graph =
      !of_graphs && !dataset.graph_ids.empty() &&
      (same != nullptr ? same->split_by_graph
                       : count_labelled_graphs(dataset) >= std::max(folds, kMinWholeGraphs));
  const bool by_graph = of_graphs || encoding.split_by_graph;
  Dealer dealer(dataset,
                by_graph ? tell_graphs_apart(dataset, encoding) : std::vector<std::uint64_t>(),
                seed, same);
  std::vector<Lot>& lots = dealer.lots();
  if (same == nullptr && std::ssize(lots) < folds) {
    fail("--folds is ", folds, ", but it has ",
         counted(std::ssize(lots), text(dealer.copies() > 0 ? "different " : "", "labelled ",
                                        encoding.split_by_graph ? "graph" : item_noun(dataset))));
  }
  const Shares shares{of_graphs ? kGraphShares : kNodeShares},
      tests{folds > 0 ? folds : shares.count};
  if (same == nullptr && !lots.empty()) fill_empty_parts(lots, tests, folds > 0 ? folds : kParts);
  encoding.pinned_draws = dealer.pinned_draws();

  const std::vector<Split> parts =
      folds > 0 ? parts_of_fold(lots, tests, index, shares) : parts_of_split(lots, shares);
  for (Index item = 0; item < dataset.items(); ++item) {
    const Index lot = dealer.lot_of_item(item);
    dataset.split[item] = lot < 0 ? Split::none : parts[lot];
  }
  if (dealer.copies() > 0) {
    dataset.notes.push_back(text("found ", counted(dealer.copies(), "graph"),
                                 " equal to another, and kept equal graphs in one part"));
  }
}

void remove_unlabelled_from_split(Dataset& dataset) {
  std::int64_t removed = 0;
  for (Index item = 0; item < dataset.items(); ++item) {
    if (dataset.split[item] == Split::none || is_labelled(dataset, item)) continue;
    dataset.split[item] = Split::none;
    ++removed;
  }
  if (removed > 0) {
    dataset.notes.push_back(text("left ", counted(removed, text("unlabelled ", item_noun(dataset))),
                                 " out of the split"));
  }
}

std::string digest_of_split(const Dataset& dataset) {
  std::string parts;
  for (Index item = 0; item < dataset.items(); ++item) {
    if (dataset.split[item] == Split::none) continue;
    parts.append(dataset.item_id(item)).push_back(static_cast<char>(dataset.split[item]));
  }
  return sha256(parts).substr(0, kDigestLength);
}

}  // namespace cugat
