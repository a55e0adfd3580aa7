// The pairs on which a model of links is scored.
#pragma once

#include <vector>

#include "host/tasks/links/links.h"

namespace cugat {

/// Held-out links, then pairs that no edge joins.
struct LabelledPairs {
  Coo pairs;
  Index links = 0;
};

/// At most `most_links` evenly spaced links, and the same share of the unlinked pairs.
LabelledPairs thinned(const LabelledPairs& all, Index most_links);

/// A node is seen if it has a training link. An unseen node's mere presence hints that it has
/// held-out links, so those are never ranked against pairs of seen nodes.
///
/// The pairs follow from the data alone, not from a run's seed.
class EvaluationPairs {
 public:
  /// The data and the links must outlive it. `by_id` is Model::draws_by_id.
  EvaluationPairs(const Dataset& dataset, const Links& links, bool by_id);

  /// The links between seen nodes, against the data's own unlinked pairs, or else against as many
  /// drawn among the seen nodes. Empty if too few pairs are unlinked.
  LabelledPairs seen(Split part) const;
  /// The links with an unseen end, against the data's own unlinked pairs. Failing those, each link
  /// gets a pair that keeps its unseen end and has the other drawn.
  LabelledPairs unseen(Split part) const;
  /// What training validates on: the first of those two that has a link. Throws Error if nearly all
  /// pairs of nodes are linked.
  LabelledPairs validation(Split part) const;

 private:
  enum class Ends { seen, unseen, any };

  void require_unlinked_pairs() const;
  bool admits(Ends ends, Index node) const {
    return ends == Ends::any || seen_[node] == (ends == Ends::seen);
  }
  bool admits(Ends ends, Index source, Index target) const;
  Index graph_of(Index node) const { return graph_id(links_.graph_of, node); }
  /// The nodes that can stand at `side`, in the order of the draws.
  std::vector<Index> nodes_at(Side side, Ends ends) const;
  /// The same, graph by graph.
  std::vector<Index> grouped(Side side, Ends ends) const;
  std::span<const Index> in_graph(const std::vector<Index>& nodes, Index graph) const;
  /// The held-out links, and after them the data's own unlinked pairs.
  LabelledPairs given(Split part, Ends ends) const;
  void draw_unlinked(Split part, Ends ends, LabelledPairs& scored) const;

  const Dataset& dataset_;
  const Links& links_;
  bool by_id_;
  std::vector<bool> seen_;
  std::vector<Index> order_;                        ///< Of the nodes, for the draws.
  std::int64_t unlinked_pairs_ = 0, held_out_ = 0;  ///< Among the seen nodes.
};

}  // namespace cugat
