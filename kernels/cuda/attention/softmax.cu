// Staged attention, step 2: a softmax over each CSR row, with a lane for each head.
//
//   weight_ij     = exp(logit_ij - highest_i) / sum_k exp(logit_ik - highest_i)
//   grad logit_ij = weight_ij (grad weight_ij - sum_k weight_ik grad weight_ik)
//
// A row may span blocks, so one launch reduces the rows and a second rewrites their edges.
#include "kernels/cuda/attention/softmax.h"
#include "kernels/cuda/attention/softmax_state.cuh"
#include "kernels/cuda/runtime/workspace.cuh"

namespace cugat::cuda {
namespace {

template <class Op>
struct WithTerms : Op {
  float4* terms;  ///< [targets, heads]: from the first launch to the second.
};

/// What the four operations below hold.
template <class Op>
class HeadOfRow {
 public:
  using Args = WithTerms<Op>;
  static constexpr int kPack = 1;

  __device__ __forceinline__ HeadOfRow(const Args& op, Index target, const Lane& lane)
      : op_(op), lane_(lane), terms_(op.terms + lane.score(target)) {}

 protected:
  const Args& op_;
  Lane lane_;
  float4* terms_;
};

struct MeasureLogits : HeadOfRow<SoftmaxForward> {
  using HeadOfRow::HeadOfRow;
  using State = SoftmaxState;
  using Entry = float;

  __device__ __forceinline__ float load(Index /*source*/, Index edge) const {
    return op_.logits[lane_.score(edge)];
  }
  __device__ __forceinline__ void add(State& state, float logit, bool valid) const {
    state.add(valid ? logit : -INFINITY);
  }
  __device__ __forceinline__ void finish(const State& state) const {
    *terms_ = {state.highest, state.normalizer(), 0.0F, 0.0F};
  }
};

struct MeasureGradients : HeadOfRow<SoftmaxBackward> {
  using HeadOfRow::HeadOfRow;
  using State = Pack<1>;
  using Entry = float2;

  __device__ __forceinline__ float2 load(Index /*source*/, Index edge) const {
    return {op_.weights[lane_.score(edge)], op_.grad_weights[lane_.score(edge)]};
  }
  __device__ __forceinline__ void add(State& sum, float2 factors, bool valid) const {
    sum[0] += valid ? factors.x * factors.y : 0.0F;
  }
  __device__ __forceinline__ void finish(const State& sum) const {
    *terms_ = {sum[0], 0.0F, 0.0F, 0.0F};
  }
};

// These two may work in place, so a lane that is not active must not read another's element.
struct WriteWeights : HeadOfRow<SoftmaxForward> {
  using HeadOfRow::HeadOfRow;
  using State = NoState;

  struct Entry {
    float logit;
    Index edge;
  };

  __device__ __forceinline__ Entry load(Index /*source*/, Index edge) const {
    return {lane_.active ? op_.logits[lane_.score(edge)] : 0.0F, edge};
  }
  __device__ __forceinline__ void add(State& /*state*/, const Entry& entry, bool valid) const {
    if (!valid || !lane_.active) return;
    op_.weights[lane_.score(entry.edge)] = __expf(entry.logit - measured.x) * measured.y;
  }

  float4 measured = *terms_;
};

struct WriteGradients : HeadOfRow<SoftmaxBackward> {
  using HeadOfRow::HeadOfRow;
  using State = NoState;

  struct Entry {
    float weight;
    float gradient;
    Index edge;
  };

  __device__ __forceinline__ Entry load(Index /*source*/, Index edge) const {
    const std::int64_t offset = lane_.score(edge);
    return {op_.weights[offset], lane_.active ? op_.grad_weights[offset] : 0.0F, edge};
  }
  __device__ __forceinline__ void add(State& /*state*/, const Entry& entry, bool valid) const {
    if (!valid || !lane_.active) return;
    op_.grad_logits[lane_.score(entry.edge)] = entry.weight * (entry.gradient - baseline);
  }

  float baseline = terms_->x;
};

template <class Measure, class Write, class Op>
void measure_and_write(const Context& context, const GraphView& graph, const Op& op) {
  const WithTerms<Op> args{op, Scratch(context.workspace, graph, {op.heads}).target_terms};
  reduce_rows<Measure>(context, graph.incoming, op.heads, 1, args);
  reduce_rows<Write>(context, graph.incoming, op.heads, 1, args);
}

}  // namespace

template <>
void run(const Context& context, const OnGraph<SoftmaxForward>& op) {
  measure_and_write<MeasureLogits, WriteWeights>(context, op.graph, op.args);
}

template <>
void run(const Context& context, const OnGraph<SoftmaxBackward>& op) {
  measure_and_write<MeasureGradients, WriteGradients>(context, op.graph, op.args);
}

}  // namespace cugat::cuda
