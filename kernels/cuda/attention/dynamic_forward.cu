// GATv2 and dot-product attention, forward: one pass over each target's edges, with an online
// softmax. If the weights are wanted it leaves the logits there, and the staged softmax follows.
#include "kernels/cuda/attention/dynamic.cuh"
#include "kernels/cuda/attention/epilogue.cuh"
#include "kernels/cuda/attention/softmax.h"
#include "kernels/cuda/attention/softmax_state.cuh"
#include "kernels/cuda/runtime/workspace.cuh"

namespace cugat::cuda {
namespace {

struct DynamicForwardArgs : ScorerArgs {
  Epilogue epilogue;
};

template <class Io, Scoring kScoring, bool kPlain>
class AttendDynamicRow : public DynamicRow<Io, kScoring, false, true, kPlain> {
  using Base = DynamicRow<Io, kScoring, false, true, kPlain>;
  using Vector = Pack<Io::kElements>;

 public:
  using Args = DynamicForwardArgs;
  using Merging = AttendDynamicRow<Io, kScoring, true>;

  struct State {
    SoftmaxState softmax;
    Vector values{};  ///< The sum of exp(logit - softmax.highest) mask value.

    __device__ __forceinline__ void add(const Vector& more, const Rescale& factors) {
      values = values * factors.kept;
      values.add(more, factors.added);
    }
    __device__ __forceinline__ void merge(const State& other) {
      add(other.values, softmax.merge(other.softmax));
    }
  };

  __device__ __forceinline__ AttendDynamicRow(const Args& op, Index target, const Lane& lane)
      : Base(op, target, lane), op_(op) {}

  __device__ __forceinline__ void add(State& state, const typename Base::Entry& entry,
                                      bool valid) const {
    if (kPlain && !valid) return;
    const auto scored = this->score(entry);
    if (!valid) return;
    const Rescale factors = state.softmax.add(scored.logit);
    state.add(scored.pair.value, {factors.kept, factors.added * entry.mask});
    if (!kPlain && op_.layer.weights != nullptr && writes_head()) {
      op_.layer.weights[this->lane().score(entry.edge)] = scored.logit;
    }
  }

  __device__ __forceinline__ void finish(const State& state) const {
    const Lane& lane = this->lane();
    const std::int64_t offset = lane.element(this->row());
    const float normalizer = state.softmax.normalizer();
    const Vector output = state.values * normalizer;
    if (op_.layer.output != nullptr) Io::store(op_.layer.output, offset, output);
    if (sizeof(typename Io::Element) == 2 && op_.layer.unrounded_output != nullptr) {
      store_floats(op_.layer.unrounded_output, offset, output);
    }
    if (auto* saved = reinterpret_cast<float2*>(op_.layer.saved);
        saved != nullptr && writes_head()) {
      saved[lane.score(this->row())] = {state.softmax.highest, normalizer};
    }
    if constexpr (TakesEpilogue<Io>) {
      if (op_.epilogue.activated != nullptr) {
        apply_epilogue(op_.epilogue, this->row(), lane.column, offset, output);
      }
    }
  }

 private:
  __device__ __forceinline__ bool writes_head() const {
    return this->lane().leader && this->lane().first_slice;
  }

  const Args& op_;
};

}  // namespace

template <>
std::size_t workspace_bytes(const OnGraph<AttendDynamic>& op) {
  return Scratch(nullptr, op.graph, op.args.args.shape).bytes;
}

template <>
void run(const Context& context, const OnGraph<AttendDynamic>& walk) {
  const AttendDynamic& op = walk.args;
  const Index heads = op.args.shape.heads;
  const Index width = op.args.shape.width;
  with_scorer(op.args, [&]<class Io>(Io, auto scoring) {
    if (!TakesEpilogue<Io>) require_no_epilogue(op.epilogue);
    const DynamicForwardArgs args{{op.args, op.scale, {heads, width, Io::kElements}}, op.epilogue};
    with_plainness<Io>(args, [&](auto plain) {
      reduce_rows<AttendDynamicRow<Io, decltype(scoring)::value, decltype(plain)::value>>(
          context, walk.graph.incoming, heads, width, args);
    });
  });
  if (float* logits = op.args.weights) {
    run(context, OnGraph{walk.graph, SoftmaxForward{heads, logits, logits}});
  }
}

}  // namespace cugat::cuda
