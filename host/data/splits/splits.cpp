#include "host/data/splits/splits.h"

#include <limits>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "host/data/labels.h"
#include "host/io/download.h"

namespace cugat {
namespace {

/// A held-out part takes one in this many.
constexpr int kNodeShares = 5, kGraphShares = 10;
/// The fewest graphs by which nodes are split. In fewer, or fewer than the folds, they go singly.
constexpr int kMinWholeGraphs = 5;
constexpr int kParts = 3;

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

/// What goes to one part as a whole: a node, or a graph with its copies.
struct Group {
  Index leader;  ///< The node or graph whose id decides.
  std::uint64_t draw;
};

/// Gathers the labelled rows into groups, and gives each its draw.
class Grouping {
 public:
  /// `hashes` are those of the graphs, or empty to split nodes singly. `graph_of` gives each
  /// labelled row its graph, or is empty if the rows are themselves what is split.
  Grouping(const Dataset& dataset, const Hashes& hashes, std::span<const Index> graph_of,
           const SplitRequest& request)
      : dataset_(dataset),
        graph_of_(graph_of),
        by_graph_(!hashes.empty()),
        seed_(request.seed),
        group_of_(dataset.nodes(), -1) {
    if (request.same != nullptr) pinned_ = request.same->pinned_draws;
    std::unordered_map<std::uint64_t, Index> group_of_hash;
    for (Index item = 0; item < dataset.items(); ++item) {
      const Index member = member_of(item);
      if (!is_labelled(dataset, item) || group_of_[member] >= 0) continue;
      const auto next = static_cast<Index>(groups_.size());
      group_of_[member] =
          by_graph_ ? group_of_hash.emplace(hashes[member], next).first->second : next;
      if (group_of_[member] == next) {
        groups_.push_back({member});
        continue;
      }
      ++copies_;
      Index& leader = groups_[group_of_[member]].leader;
      if (precedence(member) < precedence(leader)) leader = member;
    }
    for (Group& group : groups_) {
      const std::string id = id_of(group.leader);
      const auto pinned = pinned_.find(id);
      group.draw = pinned != pinned_.end() ? pinned->second : draw_of(id, seed_);
    }
  }

  std::int64_t copies() const { return copies_; }
  std::vector<Group>& groups() { return groups_; }
  /// The group of a node or a graph, or -1 if it has no label.
  Index group_of_item(Index item) const {
    return is_labelled(dataset_, item) ? group_of_[member_of(item)] : -1;
  }

  std::map<std::string, std::uint64_t> pinned_draws() const {
    std::map<std::string, std::uint64_t> pinned = pinned_;
    for (Index member = 0; member < std::ssize(group_of_); ++member) {
      if (group_of_[member] < 0) continue;
      const std::string id = id_of(member);
      const std::uint64_t draw = groups_[group_of_[member]].draw;
      if (draw != draw_of(id, seed_)) pinned[id] = draw;
    }
    return pinned;
  }

 private:
  Index member_of(Index item) const { return graph_of_.empty() ? item : graph_of_[item]; }

  std::string id_of(Index member) const {
    if (!by_graph_) return composed(dataset_.id(member));
    const std::vector<std::string>& names = dataset_.graph_names;
    return member < std::ssize(names) ? composed(names[member]) : std::to_string(member);
  }

  /// Ranks equal graphs: one that an earlier draw has placed leads, or else that with the least id.
  std::tuple<bool, std::size_t, std::string> precedence(Index member) const {
    const std::string id = id_of(member);
    return {!pinned_.contains(id), id.size(), id};
  }

  const Dataset& dataset_;
  std::span<const Index> graph_of_;
  bool by_graph_;
  std::uint64_t seed_;
  std::map<std::string, std::uint64_t> pinned_;
  std::vector<Index> group_of_;  ///< Of each node or graph, or -1.
  std::vector<Group> groups_;
  std::int64_t copies_ = 0;
};

/// Gives a part that chance has left empty the least draw of the fullest.
/// The shares from `parts - 1` on are one part.
void fill_empty_parts(std::vector<Group>& groups, Shares shares, int parts) {
  const auto part_of = [&](const Group& group) {
    return std::min(shares.of(group.draw), parts - 1);
  };
  std::vector<std::int64_t> sizes(parts);
  for (const Group& group : groups) ++sizes[part_of(group)];
  for (int part = parts - 1; part >= 0; --part) {
    const auto fullest = std::ranges::max_element(sizes);
    const auto from = static_cast<int>(fullest - sizes.begin());
    // Training comes first, even if that leaves nothing to hold out.
    if (sizes[part] > 0 || (*fullest < 2 && part < parts - 1)) continue;
    Group& group = *std::ranges::min_element(
        groups, {}, [&](const Group& each) { return std::pair(part_of(each) != from, each.draw); });
    group.draw = shares.moved(group.draw, part);
    --*fullest;
    ++sizes[part];
  }
}

std::vector<Split> parts_of_split(const std::vector<Group>& groups, Shares shares) {
  std::vector<Split> parts;
  parts.reserve(groups.size());
  for (const Group& group : groups) {
    const int share = shares.of(group.draw);
    parts.push_back(share == 0 ? Split::test : share == 1 ? Split::validation : Split::train);
  }
  return parts;
}

std::vector<Split> parts_of_fold(const std::vector<Group>& groups, Shares folds, int index,
                                 Shares shares) {
  std::vector<Group> others;
  for (Index group = 0; group < std::ssize(groups); ++group) {
    // Each fold draws anew, or all would validate on nearly the same few.
    if (folds.of(groups[group].draw) != index)
      others.push_back({group, split_mix(groups[group].draw, index)});
  }
  if (!others.empty()) fill_empty_parts(others, shares, 2);
  std::vector<Split> parts(groups.size(), Split::test);
  for (const auto& [group, draw] : others)
    parts[group] = shares.of(draw) == 0 ? Split::validation : Split::train;
  return parts;
}

/// Hashes the graphs so that one molecule measured on several days is one graph. Its own columns,
/// and how its edges are listed, count only if too few graphs would otherwise differ.
Hashes tell_graphs_apart(const Dataset& dataset, const Encoding& encoding) {
  const Index of_nodes =
      dataset.features.columns - static_cast<Index>(encoding.graphs.feature_names().size());
  Hashes hashes;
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

void assign_parts(Grouping grouping, Shares shares, const char* noun, const SplitRequest& request,
                  Dataset& dataset, Encoding& encoding) {
  const int folds = request.folds;
  std::vector<Group>& groups = grouping.groups();
  if (request.same == nullptr && std::ssize(groups) < folds) {
    fail("--folds is ", folds, ", but it has ",
         counted(std::ssize(groups),
                 text(grouping.copies() > 0 ? "different " : "", "labelled ", noun)));
  }
  const Shares tests{folds > 0 ? folds : shares.count};
  if (request.same == nullptr && !groups.empty())
    fill_empty_parts(groups, tests, folds > 0 ? folds : kParts);
  encoding.pinned_draws = grouping.pinned_draws();

  const std::vector<Split> parts = folds > 0 ? parts_of_fold(groups, tests, request.index, shares)
                                             : parts_of_split(groups, shares);
  for (Index item = 0; item < dataset.items(); ++item) {
    const Index group = grouping.group_of_item(item);
    dataset.split[item] = group < 0 ? Split::none : parts[group];
  }
  if (grouping.copies() == 0) return;
  note(dataset.notes, "found ", counted(grouping.copies(), "graph"),
       " equal to another, and kept equal graphs in one part");
}

}  // namespace

void draw_node_split(const SplitRequest& request, Dataset& dataset, Encoding& encoding) {
  encoding.split_by_graph =
      !dataset.graph_ids.empty() &&
      (request.same != nullptr
           ? request.same->split_by_graph
           : count_labelled_graphs(dataset) >= std::max(request.folds, kMinWholeGraphs));
  if (!encoding.split_by_graph)
    return assign_parts({dataset, {}, {}, request}, {kNodeShares}, "node", request, dataset,
                        encoding);
  assign_parts({dataset, tell_graphs_apart(dataset, encoding), dataset.graph_ids, request},
               {kNodeShares}, "graph", request, dataset, encoding);
}

void draw_graph_split(const SplitRequest& request, Dataset& dataset, Encoding& encoding) {
  assign_parts({dataset, tell_graphs_apart(dataset, encoding), {}, request}, {kGraphShares},
               "graph", request, dataset, encoding);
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
