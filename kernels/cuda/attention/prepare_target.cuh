// The half of fused attention's backward pass that reads no edge: see attention_backward.cu.
#pragma once

#include "kernels/cuda/attention/epilogue.cuh"
#include "kernels/cuda/runtime/workspace.cuh"

namespace cugat::cuda {

struct BackwardArgs : AttendBackward {
  Saved saved;
  /// [targets, heads]: the score, the highest logit, the softmax's normalizer and the baseline, so
  /// that the gather gets all four with one load.
  float4* target_terms;

  static BackwardArgs of(const Context& context, const OnGraph<AttendBackward>& op) {
    const AttentionForward& forward = op.args.args.forward;
    return {op.args, Saved(forward.saved, op.graph.targets, forward.shape),
            Scratch(context.workspace, op.graph, forward.shape).target_terms};
  }
};

template <class Io>
class PrepareTarget {
 public:
  using Args = BackwardArgs;
  static constexpr int kPack = Io::kElements;
  static constexpr int kSums = 2;

  __device__ __forceinline__ PrepareTarget(const Args& op, Index target, const Lane& lane)
      : op_(op), lane_(lane), target_(target) {}

  __device__ __forceinline__ Pack<2> finish() const {
    const std::int64_t offset = lane_.element(target_);
    const Pack<kPack> output = sizeof(typename Io::Element) == 2
                                   ? load_floats<kPack>(op_.saved.unrounded_output, offset)
                                   : Io::load(op_.args.forward.output, offset);
    const Pack<kPack> sensitivity = Io::load(op_.saved.sensitivity, offset);
    const Pack<kPack> gradient =
        load_gradient<Io>(op_.epilogue, op_.args.grad_output, target_, lane_.column, offset);
    return {gradient.dot(output), gradient.dot(sensitivity)};
  }

  static __device__ __forceinline__ void close(const Args& op, Index target, const Lane& lane,
                                               const Pack<2>& sums) {
    const std::int64_t offset = lane.score(target);
    const float2 softmax = op.saved.softmax[offset];
    op.target_terms[offset] = {op.args.forward.scores.target[offset], softmax.x, softmax.y,
                               sums[0]};
    op.args.grad_scores.target[offset] = sums[1];
  }

 private:
  const Args& op_;
  Lane lane_;
  Index target_;
};

/// Kernel `First`, whose blocks each write `block_rows` whole rows of a layer's gradient. They go
/// on to prepare those rows, if there is a `next`.
template <Kernel First>
struct ThenPrepare {
  using Prepare = MapRows<PrepareTarget<Float4>>;

  Grid grid;
  First first;
  Index block_rows;
  Prepare prepare;

  static ThenPrepare of(const Context& context, const First& first, Index block_rows,
                        const OnGraph<AttendBackward>* next) {
    if (next == nullptr) return {first.grid, first, block_rows, {}};
    const Shape shape = shape_of(next->args);
    return {first.grid, first, block_rows,
            Prepare::of(next->graph.target_rows(), shape.heads, shape.width,
                        BackwardArgs::of(context, *next))};
  }

  __device__ __forceinline__ void operator()(unsigned block) const {
    first(block);
    prepare.continue_with(static_cast<Index>(block) * block_rows, block_rows);
  }
};

/// The rest of the workspace, after what `next` keeps there.
inline SumSpace space_beside(const Context& context, const OnGraph<AttendBackward>* next) {
  return SumSpace(context,
                  next != nullptr ? workspace_bytes(next->graph, shape_of(next->args)) : 0);
}

}  // namespace cugat::cuda
