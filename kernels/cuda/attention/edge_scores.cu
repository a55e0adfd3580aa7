// GAT's scores of edge features. The products are too thin for cuBLAS to help.
//
//   scores      = values weight
//   grad values = grad scores weight^T
//   grad weight = values^T grad scores
#include "kernels/cuda/dense/column_sums.cuh"

namespace cugat::cuda {
namespace {

/// product[edges, columns] = left[edges, depth] right, with a thread for each element.
struct ThinProduct {
  RowCount edges;
  Index columns;
  Index depth;
  const float* left;
  const float* right;
  Index depth_stride;  ///< Of `right`.
  Index column_stride;
  float* product;

  __device__ __forceinline__ void operator()(std::int64_t element) const {
    const float* row = left + element / columns * depth;
    const float* column = right + element % columns * column_stride;
    float sum = 0.0F;
    for (std::int64_t i = 0; i < depth; ++i) sum = fmaf(row[i], column[i * depth_stride], sum);
    product[element] = sum;
  }
};

void thin_product(const Context& context, const ThinProduct& op) {
  launch_packs<1>(context, op.edges, op.columns, op);
}

/// Each edge's term of the weight's gradient: [edges, features x heads].
struct WeightTerms {
  EdgeScoresBackward args;

  __device__ __forceinline__ float operator()(std::int64_t edge, std::int64_t column) const {
    const auto weight = static_cast<Index>(column);
    return args.features.values[edge * args.features.count + weight / args.heads] *
           args.grad_edge_scores[edge * args.heads + weight % args.heads];
  }
};

}  // namespace

template <>
void run(const Context& context, const ScoreEdges& op) {
  const auto& [heads, features, scores] = op.args;
  thin_product(context, {op.edges, heads, features.count, features.values, features.weight, heads,
                         1, scores});
}

template <>
std::size_t workspace_bytes(const ScoreEdgesBackward& /*op*/) {
  return ColumnSums::kScratchFloats * sizeof(float);
}

template <>
void run(const Context& context, const ScoreEdgesBackward& op) {
  const auto& [heads, features, grad_scores, grad] = op.args;
  ColumnSums(op.edges, std::int64_t{features.count} * heads)
      .run(context, WeightTerms{op.args}, reinterpret_cast<float*>(context.workspace), grad.weight);
  if (grad.values == nullptr) return;
  thin_product(context, {op.edges, features.count, heads, grad_scores, features.weight, 1, heads,
                         grad.values});
}

}  // namespace cugat::cuda
