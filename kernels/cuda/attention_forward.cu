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
// fp32, so storing it in 16 bits loses nothing to cancellation.
#include "kernels/cuda/epilogue.cuh"
#include "kernels/cuda/softmax_state.cuh"
#include "kernels/cuda/workspace.cuh"

namespace cugat::cuda {
namespace {

struct ForwardArgs : Attend {
  Saved saved;
};

template <class Io, bool kTraining>
class AttendRow {
 public:
  using Args = ForwardArgs;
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
    typename Io::Word values;
    float source_score;
    float edge_score;
    Index edge;
  };

  __device__ __forceinline__ AttendRow(const Args& op, Index target, const Lane& lane)
      : op_(op),
        lane_(lane),
        target_(target),
        target_score_(op.args.scores.target[lane.score(target)]),
        mask_(op.args.dropout) {}

  __device__ __forceinline__ Entry load(Index source, Index edge) const {
    const Scores& scores = op_.args.scores;
    return {Io::load_word(op_.args.values, lane_.element(source)),
            scores.source[lane_.score(source)],
            scores.edge != nullptr ? scores.edge[lane_.score(edge)] : 0.0F, edge};
  }

  __device__ __forceinline__ void add(State& state, const Entry& entry, bool valid) const {
    const float score = entry.source_score + target_score_ + entry.edge_score;
    const float slope = leaky_slope(score, op_.args.scores.negative_slope);
    const Rescale factors = state.softmax.add(valid ? __fmul_rn(slope, score) : -INFINITY);
    const float weight = factors.added * mask_.factor(entry.edge, lane_.head);
    const Pack<kPack> values = Io::unpack(entry.values);
    state.scale(factors.kept);
    state.values.add(values, weight);
    if constexpr (kTraining) {
      state.sloped_values.add(values, weight * slope);
      state.slopes += factors.added * slope;
    }
  }

  __device__ __forceinline__ void finish(const State& state) const {
    const std::int64_t offset = lane_.element(target_);
    const float normalizer = state.softmax.normalizer();
    const Pack<kPack> output = state.values * normalizer;
    if (op_.args.output != nullptr) Io::store(op_.args.output, offset, output);
    if constexpr (kTraining) {
      Pack<kPack> sensitivity = state.sloped_values;
      sensitivity.add(output, -state.slopes);
      Io::store(op_.saved.sensitivity, offset, sensitivity * normalizer);
      if (lane_.leader && lane_.first_slice) {
        op_.saved.softmax[lane_.score(target_)] = {state.softmax.highest, normalizer};
      }
    }
    if constexpr (std::is_same_v<Io, Float4>) {
      if (op_.epilogue.activated != nullptr) {
        apply_epilogue(op_.epilogue, target_, lane_.column, offset, output);
      }
    }
  }

 private:
  const Args& op_;
  Lane lane_;
  Index target_;
  float target_score_;
  DropoutMask mask_;
};

}  // namespace

std::size_t saved_bytes(Index targets, const Shape& shape) {
  return Saved(nullptr, targets, shape).bytes;
}

std::size_t workspace_bytes(const GraphView& graph, const Shape& shape) {
  return Scratch(nullptr, graph, shape).bytes;
}

void run(const Context& context, const GraphView& graph, const Attend& op) {
  const Shape& shape = op.args.shape;
  const ForwardArgs args{op, Saved(op.args.saved, graph.targets, shape)};
  const auto attend = [&]<class Io>(Io) {
    if (op.args.saved != nullptr) {
      reduce_rows<AttendRow<Io, true>>(context, graph.incoming, shape.heads, shape.width, args);
    } else {
      reduce_rows<AttendRow<Io, false>>(context, graph.incoming, shape.heads, shape.width, args);
    }
  };
  with_access(shape, attend, op.args.values, op.args.output);
}

}  // namespace cugat::cuda
