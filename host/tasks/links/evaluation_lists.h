// The nodes whose lists of candidates judge a model of links, and the figures of those lists.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "host/tasks/links/links.h"

namespace cugat {

/// A set of nodes for each of some others, as CSR. Each set rises.
struct NodeSets {
  std::vector<Index> offsets{0}, nodes;

  std::span<const Index> of(std::size_t set) const {
    return std::span(nodes).subspan(offsets[set], offsets[set + 1] - offsets[set]);
  }
};

/// For each of the distinct `nodes`, the other ends of those of its links that `takes`. That is
/// given a link's part, and whether the link may run from the node.
NodeSets partners_of(const Links& links, std::span<const Index> nodes,
                     const std::function<bool(Split, bool)>& takes);

/// Some nodes that have held-out links. Each is to list the likeliest of the nodes that have a
/// training link, as another's mere presence hints that it has held-out links. A held-out link to
/// such another node counts as missed.
struct EvaluationLists {
  /// The longest list that a figure reads.
  static constexpr Index kRanks = 100;

  /// They are the sources of the links of `part` that have a training link, or with `seen` false
  /// those that have none. If those are many, it takes a sample, which follows from the data alone.
  EvaluationLists(const Dataset& dataset, const Links& links, Split part, bool seen);

  /// Adds the figures of `lists`, [nodes, kRanks], unless there is no node.
  void judge(std::span<const Index> lists, Metrics& metrics) const;

  std::vector<Index> nodes;
  NodeSets barred;  ///< Those to which it has a link, either way, in an earlier part.
  NodeSets held_out;
};

}  // namespace cugat
