// A data set's edges as links to learn from and to be scored on.
#pragma once

#include <span>
#include <vector>

#include "cugat/model.h"
#include "host/model/preprocess/labels.h"
#include "kernels/base/batching/links.h"

namespace cugat {

/// A link is all the edges between two distinct nodes, so it is held out, or hidden, as a whole.
struct Links {
  Links() = default;
  Links(const Dataset& dataset, bool is_directed);

  Index size() const { return static_cast<Index>(highs.size()); }
  LinkTable table() const {
    return {static_cast<Index>(offsets.size() - 1), offsets.data(), highs.data(), ways.data()};
  }
  PossiblePairs possible() const {
    return {static_cast<Index>(sources.size()), sources.data(), targets.data(),
            target_offsets.data(), graph_of.empty() ? nullptr : graph_of.data()};
  }
  /// The link that joins the two, if it may be read from `source` to `target`, or else -1.
  Index find_from(Index source, Index target) const {
    const Index link = table().find(source, target);
    const bool runs =
        link >= 0 && (two_sided || (ways[link] & (source < target ? kLowToHigh : kHighToLow)) != 0);
    return runs ? link : -1;
  }
  /// Calls visit(lower end, higher end, link) for each link.
  void for_each(const auto& visit) const {
    for (Index low = 0; low + 1 < std::ssize(offsets); ++low) {
      for (Index link = offsets[low]; link < offsets[low + 1]; ++link)
        visit(low, highs[link], link);
    }
  }
  /// The links of one part. A two-sided graph also drops the nodes that have none of them, since a
  /// node's side would reveal that it has held-out links.
  Links only(Split wanted) const;
  /// For each node, whether it has a training link.
  std::vector<bool> seen() const;
  /// [graphs + 1]: where each graph begins among `nodes`, which come graph by graph.
  std::vector<Index> offsets_by_graph(const std::vector<Index>& nodes) const;

  bool directed = false;                 ///< A link that runs both ways is then scored as two.
  std::vector<Index> offsets{0}, highs;  ///< CSR: the higher end of each link, by its lower end.
  std::vector<Ways> ways;
  std::vector<Split> split;
  std::vector<double> times;  ///< Of each link's first edge, or empty.
  bool two_sided = false;
  /// The nodes that can stand at each end, graph by graph. The rest is as in PossiblePairs.
  std::vector<Index> sources, targets, target_offsets, graph_of;
};

/// The data with no edges but those of its training links: all that a model may see of it.
Dataset with_training_links(const Dataset& dataset, const Links& links);

/// Two classes, of which the first `links` pairs have class 1.
Labels labels_of_pairs(std::size_t pairs, Index links);
/// [count, 2]: the source and the target of each pair from `first` on, as the decoder reads them.
std::vector<Index> ends_of(const Coo& pairs, std::size_t first, std::size_t count);

/// The metrics that depend only on the order of the scores. The first `links` scores are of links.
Metrics rank_metrics(std::span<const float> scores, Index links);
/// The same, with the metrics that take the scores as logits.
Metrics link_metrics(std::span<const float> logits, Index links);

}  // namespace cugat
