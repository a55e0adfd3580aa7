// Fused attention, backward: a pass over the targets that reads no edge, then one gather over the
// transposed graph that recomputes each weight. With g_i the gradient of output_i:
//
//   baseline_i    = g_i . output_i
//   grad target_i = g_i . sensitivity_i                          (see attention_forward.cu)
//   grad edge_ij  = weight_ij slope_ij (mask_ij g_i . values_j - baseline_i)
//   grad source_j = sum_i grad edge_ij
//   grad values_j = sum_i weight_ij mask_ij g_i
//
// A lane sums its own share of g_i . values_j over all edges, and the head adds the shares up once
// for the row. Only the gradient of edge scores needs a shuffle for each edge.
#include "kernels/cuda/epilogue.cuh"
#include "kernels/cuda/workspace.cuh"

namespace cugat::cuda {
namespace {

struct BackwardArgs : AttendBackward {
  Saved saved;
  /// [targets, heads]: the score, the highest logit, the softmax's normalizer and the baseline, so
  /// that the gather gets all four with one load.
  float4* target_terms;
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
    const Pack<kPack> output = Io::load(op_.args.forward.output, offset);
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

template <class Io, bool kEdgeScores>
class GatherSource {
 public:
  using Args = BackwardArgs;
  static constexpr int kPack = Io::kElements;
  static constexpr int kSums = 1;

  struct State {
    Pack<kPack> grad_values{};
    float grad_score = 0.0F;

    __device__ __forceinline__ void merge(const State& other) {
      grad_values.add(other.grad_values);
      grad_score += other.grad_score;
    }
  };

  struct Entry {
    typename Io::Word gradient;
    float4 terms;
    float edge_score;
    Index edge;
    float mask = 1.0F;
  };

  __device__ __forceinline__ GatherSource(const Args& op, Index source, const Lane& lane)
      : op_(op),
        lane_(lane),
        source_(source),
        source_score_(op.args.forward.scores.source[lane.score(source)]),
        values_(Io::load(op.args.forward.values, lane.element(source))),
        mask_(op.args.forward.dropout) {}

  __device__ __forceinline__ Entry load(Index target, Index edge) const {
    return {Io::load_word(op_.args.grad_output, lane_.element(target)),
            op_.target_terms[lane_.score(target)],
            kEdgeScores ? op_.args.forward.scores.edge[lane_.score(edge)] : 0.0F, edge};
  }

  __device__ __forceinline__ const DropoutMask& mask() const { return mask_; }
  __device__ __forceinline__ void drop(Entry& entry) const {
    entry.mask = mask_.factor(entry.edge, lane_.head);
  }

  __device__ __forceinline__ void add(State& state, const Entry& entry, bool valid) const {
    const auto [target_score, highest, normalizer, baseline] = entry.terms;
    float score = source_score_ + target_score;
    if constexpr (kEdgeScores) score += entry.edge_score;
    const float slope = leaky_slope(score, op_.args.forward.scores.negative_slope);
    // The forward pass rounded the logit, so this one may not fuse it into the subtraction.
    const float weight = __expf(__fmul_rn(slope, score) - highest) * (valid ? normalizer : 0.0F);
    const Pack<kPack> gradient = Io::unpack(entry.gradient);
    const float own_baseline = lane_.leader && lane_.first_slice ? baseline : 0.0F;
    const float share = weight * slope * (entry.mask * gradient.dot(values_) - own_baseline);
    state.grad_values.add(gradient, weight * entry.mask);
    state.grad_score += share;
    if constexpr (kEdgeScores) {
      if (valid) lane_.sum_into(op_.args.grad_scores.edge, entry.edge, share);
    }
  }

  __device__ __forceinline__ Pack<1> finish(const State& state) const {
    Io::store(op_.args.grad_values, lane_.element(source_), state.grad_values);
    return {state.grad_score};
  }

  static __device__ __forceinline__ void close(const Args& op, Index source, const Lane& lane,
                                               const Pack<1>& sums) {
    op.args.grad_scores.source[lane.score(source)] = sums[0];
  }

 private:
  const Args& op_;
  Lane lane_;
  Index source_;
  float source_score_;
  Pack<kPack> values_;
  DropoutMask mask_;
};

}  // namespace

template <>
void run(const Context& context, const OnGraph<AttendBackward>& walk) {
  const GraphView& graph = walk.graph;
  const AttendBackward& op = walk.args;
  const AttentionForward& forward = op.args.forward;
  const Index heads = forward.shape.heads;
  const Index width = forward.shape.width;
  const BackwardArgs args{op, Saved(forward.saved, graph.targets, forward.shape),
                          Scratch(context.workspace, graph, forward.shape).target_terms};
  const auto gather = [&]<class Io>(Io) {
    if (!TakesEpilogue<Io>) require_no_epilogue(op.epilogue);
    map_rows<PrepareTarget<Io>>(context, graph.targets, heads, width, args);
    with_flag(forward.scores.edge != nullptr, [&](auto edge_scores) {
      reduce_rows<GatherSource<Io, decltype(edge_scores)::value>>(context, graph.outgoing, heads,
                                                                  width, args);
    });
  };
  with_access(forward.shape, gather, forward.values, forward.output, op.args.grad_output,
              op.args.grad_values);
}

}  // namespace cugat::cuda
