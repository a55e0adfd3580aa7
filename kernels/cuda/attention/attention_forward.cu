// Fused attention, forward: one pass over each target's edges, with nothing stored for an edge.
//
//   weight_ij = softmax over j of LeakyReLU(source_j + target_i + edge_ij)
//   output_i  = sum_j weight_ij mask_ij values_j
//
// Each lane runs its head's softmax for itself, so the loop has no shuffle and no barrier.
//
// For training the pass also gives the derivative of output_i by target_i, with slope_ij being
// LeakyReLU's slope at the edge:
//
//   sensitivity_i = sum_j weight_ij slope_ij (mask_ij values_j - output_i)
//
// That spares the backward pass a second walk over the edges. The difference is taken here, in
// fp32, so storing it in 16 bits loses nothing to cancellation. The backward pass takes another
// difference from the output, so in 16 bits that is also saved unrounded.
#include "kernels/cuda/attention/epilogue.cuh"
#include "kernels/cuda/attention/softmax_state.cuh"
#include "kernels/cuda/attention/walk_variants.cuh"
#include "kernels/cuda/runtime/workspace.cuh"

namespace cugat::cuda {
namespace {

struct ForwardArgs : Attend {
  Saved saved;
  bool streaming;
};

template <class Io, bool kTraining, bool kEdgeScores>
class AttendRow {
 public:
  using Args = ForwardArgs;
  using Merging = AttendRow<Io, kTraining, false>;
  static constexpr int kPack = Io::kElements;

  /// All sums are of exp(logit - softmax.highest) times something.
  struct State {
    SoftmaxState softmax;
    Pack<kPack> values{};
    Pack<kTraining ? kPack : 1> sloped_values{};
    float slopes = 0.0F;

    __device__ __forceinline__ void scale(float factor) {
      values = values * factor;
      if constexpr (kTraining) {
        sloped_values = sloped_values * factor;
        slopes *= factor;
      }
    }

    __device__ __forceinline__ void merge(const State& other) {
      const Rescale factors = softmax.merge(other.softmax);
      scale(factors.kept);
      values.add(other.values, factors.added);
      if constexpr (kTraining) {
        sloped_values.add(other.sloped_values, factors.added);
        slopes += other.slopes * factors.added;
      }
    }
  };

  struct Entry {
    typename Io::Word row;
    float source_score;
    float edge_score;
    float mask = 1.0F;
  };

  __device__ __forceinline__ AttendRow(const Args& op, Index target, const Lane& lane)
      : op_(op),
        lane_(lane),
        target_(target),
        target_score_(op.args.scores.target[lane.score(target)]),
        values_(lane.elements<Io>(op.args.values)),
        source_scores_(lane.scores(op.args.scores.source)),
        mask_(op.args.dropout) {}

  __device__ __forceinline__ const auto& rows() const { return values_; }
  __device__ __forceinline__ Entry load(Index source, Index edge) const {
    return {values_[source], source_scores_[source],
            kEdgeScores ? op_.args.scores.edge[lane_.score(edge)] : 0.0F};
  }

  __device__ __forceinline__ const DropoutMask& mask() const { return mask_; }
  __device__ __forceinline__ void drop(Entry& entry, Index edge) const {
    entry.mask = mask_.factor(edge, lane_.head);
  }

  /// Raises the maximum once for the whole batch. A repeated entry is one of the row's too.
  __device__ __forceinline__ void preview(State& state,
                                          const Entry (&batch)[kLoadsInFlight]) const {
    float highest = logit(batch[0]);
#pragma unroll
    for (int i = 1; i < kLoadsInFlight; ++i) highest = fmaxf(highest, logit(batch[i]));
    state.scale(state.softmax.raise(highest));
  }

  __device__ __forceinline__ void add(State& state, const Entry& entry, bool valid) const {
    const float weight = valid ? __expf(logit(entry) - state.softmax.highest) : 0.0F;
    const float kept = weight * entry.mask;
    const Pack<kPack> values = Io::unpack(entry.row);
    state.softmax.sum += weight;
    state.values.add(values, kept);
    if constexpr (kTraining) {
      state.sloped_values.add(values, kept * slope(entry));
      state.slopes = fmaf(weight, slope(entry), state.slopes);
    }
  }

  __device__ __forceinline__ void finish(const State& state) const {
    const std::int64_t offset = lane_.element(target_);
    const float normalizer = state.softmax.normalizer();
    const Pack<kPack> output = state.values * normalizer;
    if (op_.args.output != nullptr) Io::store(op_.args.output, offset, output, op_.streaming);
    if constexpr (kTraining) {
      Pack<kPack> sensitivity = state.sloped_values;
      sensitivity.add(output, -state.slopes);
      Io::store(op_.saved.sensitivity, offset, sensitivity * normalizer, op_.streaming);
      if constexpr (sizeof(typename Io::Element) == 2)
        store_floats(op_.saved.unrounded_output, offset, output, op_.streaming);
      if (lane_.leader && lane_.first_slice) {
        op_.saved.softmax[lane_.score(target_)] = {state.softmax.highest, normalizer};
      }
    }
    if constexpr (TakesEpilogue<Io>) {
      if (op_.epilogue.activated != nullptr) {
        apply_epilogue(op_.epilogue, target_, lane_.column, offset, output, op_.streaming);
      }
    }
  }

 private:
  __device__ __forceinline__ float score(const Entry& entry) const {
    const float sum = entry.source_score + target_score_;
    return kEdgeScores ? sum + entry.edge_score : sum;
  }
  __device__ __forceinline__ float slope(const Entry& entry) const {
    return leaky_slope(score(entry), op_.args.scores.negative_slope);
  }
  __device__ __forceinline__ float logit(const Entry& entry) const {
    return slope(entry) * score(entry);
  }

  const Args& op_;
  Lane lane_;
  Index target_;
  float target_score_;
  Column<typename Io::Word> values_;
  Column<float> source_scores_;
  DropoutMask mask_;
};

}  // namespace

std::size_t saved_bytes(Index targets, const Shape& shape) {
  return Saved(nullptr, targets, shape).bytes;
}

std::size_t workspace_bytes(const GraphView& graph, const Shape& shape) {
  return Scratch(nullptr, graph, shape).bytes;
}

template <>
void run(const Context& context, const OnGraph<Attend>& walk) {
  const GraphView& graph = walk.graph;
  const Attend& op = walk.args;
  const Shape& shape = op.args.shape;
  const ForwardArgs args{op, Saved(op.args.saved, graph.targets, shape),
                         tuning_for(context, graph).streaming_stores};
  const auto attend = [&]<class Io>(Io) {
    if (!TakesEpilogue<Io>) require_no_epilogue(op.epilogue);
    with_flag(op.args.saved != nullptr, [&](auto training) {
      with_flag(op.args.scores.edge != nullptr, [&](auto edge_scores) {
        constexpr bool kEdgeScores = decltype(edge_scores)::value;
        reduce_rows_as_tuned<AttendRow<Io, decltype(training)::value, kEdgeScores>,
                             HasVariants<Io> && !kEdgeScores>(context, graph, graph.incoming,
                                                              op.args.values, shape, args);
      });
    });
  };
  with_access(shape, attend, op.args.values, op.args.output);
}

}  // namespace cugat::cuda
