// GATv2 and dot-product attention, and the edge scores of GAT: the operations as a back end
// receives them, and the arithmetic of one edge, which both back ends compile.
#pragma once

#include "kernels/base/attention/graph_ops.h"

namespace cugat {

inline constexpr Index kMaxEdgeFeatures = 4096;

/// The epilogue is as for Attend.
struct AttendDynamic {
  static constexpr bool kUsesWorkspace = true;

  DynamicAttentionForward args;
  float scale = 1.0F;  ///< Of a dot product. A model that pads its heads takes the true width's.
  Epilogue epilogue;
};

struct AttendDynamicBackward {
  static constexpr bool kUsesWorkspace = true;

  DynamicAttentionBackward args;
  float scale = 1.0F;
  Epilogue epilogue;
};

/// The output as the backward pass reads it.
CUGAT_PORTABLE float* fp32_output(const DynamicAttentionForward& args) {
  return args.shape.precision == Precision::fp32 ? static_cast<float*>(args.output)
                                                 : args.unrounded_output;
}

inline float dot_product_scale(Index width) { return 1.0F / std::sqrt(static_cast<float>(width)); }

struct ScoreEdges {
  RowCount edges;
  EdgeScoresForward args;
};

struct ScoreEdgesBackward {
  static constexpr bool kUsesWorkspace = true;

  RowCount edges;
  EdgeScoresBackward args;
};

/// Some columns of one edge. `Vector` is a CUDA lane's Pack or a CPU strip's Block.
///
/// Either scoring's logit is the sum, over a head's columns, of `by_key * operand`. Each `by_` is
/// the logit's derivative by that input.
template <Scoring kScoring, class Vector>
struct Pair {
  Vector operand;
  Vector by_key;
  Vector by_query;
  Vector by_attention;  ///< For gatv2 only.
  Vector value;

  /// `factor` is the attention vector, or the dot product's scale. `edge` is the projection of the
  /// edge's features. gatv2 does not read `source_value`.
  CUGAT_PORTABLE Pair(const Vector& query, const Vector& key, const Vector& source_value,
                      const Vector& edge, const Vector& factor, float negative_slope) {
    if constexpr (kScoring == Scoring::gatv2) {
      operand = key + edge + query;
      const Vector slopes = leaky_slopes(operand, negative_slope);
      by_key = factor * slopes;
      by_query = factor * slopes;  // GCC would copy by_key in halves, which stalls the next load.
      by_attention = operand * slopes;
      value = key;
    } else {
      operand = key + edge;
      by_key = factor * query;
      by_query = factor * operand;
      by_attention = {};
      value = source_value + edge;
    }
  }

  /// From the gradients of the logit and of `value`, those of the key and of the edge's projection.
  /// Both enter the logit alike; the value is the key in gatv2, and holds the projection in dot.
  CUGAT_PORTABLE Vector grad_key(const Vector& grad_logit, const Vector& grad_value) const {
    return kScoring == Scoring::gatv2 ? by_key * grad_logit + grad_value : by_key * grad_logit;
  }
  CUGAT_PORTABLE Vector grad_edge(const Vector& grad_logit, const Vector& grad_value) const {
    return kScoring == Scoring::dot ? by_key * grad_logit + grad_value : by_key * grad_logit;
  }
};

/// Calls `function` with the scoring as a template argument.
template <class Function>
void with_scoring(Scoring scoring, Function function) {
  if (scoring == Scoring::gatv2) return function.template operator()<Scoring::gatv2>();
  function.template operator()<Scoring::dot>();
}

}  // namespace cugat
