// From the rows of a graph's nodes to one row for the graph. The operation's graph has a target
// for each graph, whose entries are the rows of its nodes. Alignment is as projection.h says.
#pragma once

#include "kernels/base/attention/graph_ops.h"

namespace cugat {

/// The output holds the mean, the scaled sum, or both in that order. With `weights`, the mean is
/// the sum of the weighted rows, and there is no other.
struct Pool {
  Index columns = 0;
  bool mean = true;
  float sum_scale = 0.0F;          ///< 0 for no sum.
  const float* weights = nullptr;  ///< [nodes], optional.
  const float* input = nullptr;    ///< [nodes, columns]
  float* output = nullptr;         ///< [graphs, parts(), columns]

  CUGAT_PORTABLE bool sums() const { return sum_scale != 0.0F; }
  CUGAT_PORTABLE Index parts() const { return mean && sums() ? 2 : 1; }
  /// Rows of [graphs x parts(), columns].
  CUGAT_PORTABLE Index mean_row(Index graph) const { return graph * parts(); }
  CUGAT_PORTABLE Index sum_row(Index graph) const { return (graph + 1) * parts() - 1; }
  CUGAT_PORTABLE float mean_factor(Index nodes) const {
    return weights != nullptr ? 1.0F : 1.0F / static_cast<float>(larger(nodes, 1));
  }
};

/// Each node's share of its graph's gradient; on a GPU, zero for a row that is not live.
struct PoolBackward {
  Pool forward;
  RowCount nodes;
  const Index* live_nodes = nullptr;   ///< Null for all.
  const Index* graph_of = nullptr;     ///< [nodes]
  const Index* offsets = nullptr;      ///< [graphs + 1]
  const float* grad_output = nullptr;  ///< [graphs, parts(), columns]
  float* grad_input = nullptr;         ///< [nodes, columns]
  float* grad_weights = nullptr;       ///< [nodes], with weights.

  /// What the mean's gradient is multiplied by.
  CUGAT_PORTABLE float share(Index node, Index graph) const {
    return forward.weights != nullptr ? forward.weights[node]
                                      : forward.mean_factor(offsets[graph + 1] - offsets[graph]);
  }
};

CUGAT_PORTABLE Shape shape_of(const Pool& op) { return {1, op.columns}; }

}  // namespace cugat
