// Fused attention, backward: a pass over the targets that reads no edge, then one gather over the
// transposed graph that recomputes each weight. With g_i the gradient of output_i:
//
//   baseline_i    = g_i . output_i
//   grad target_i = g_i . sensitivity_i                          (see attention_forward.cu)
//   grad edge_ij  = weight_ij slope_ij (mask_ij g_i . values_j - baseline_i)
//   grad source_j = sum_i grad edge_ij
//   grad values_j = sum_i weight_ij mask_ij g_i
//
// The baseline is the weighted mean of the terms that it is taken from, so the output must be
// unrounded. Otherwise what a row's values have in common would not cancel.
//
// A lane sums its own share of g_i . values_j over all edges, and the head adds the shares up once
// for the row. Only the gradient of edge scores needs a shuffle for each edge.
#include "kernels/cuda/attention/prepare_target.cuh"
#include "kernels/cuda/attention/walk_variants.cuh"
#include "kernels/cuda/dense/scores_backward.cuh"
#include "kernels/cuda/runtime/fusion.h"

namespace cugat::cuda {
namespace {

struct SourceArgs : BackwardArgs {
  /// If set, `grad_values` goes on back through the scores, and ends as the projection's gradient.
  ScoreParameters score_parameters;
  Dropout values_dropout;
  RowCount targets;
  bool streaming;
};

template <class Io, bool kEdgeScores>
class GatherSource {
 public:
  using Args = SourceArgs;
  using Merging = GatherSource<Io, false>;
  static constexpr int kPack = Io::kElements;
  static constexpr int kSums = 1;
  static constexpr bool kShuffles = kEdgeScores;

  struct State {
    Pack<kPack> grad_values{};
    float grad_score = 0.0F;

    __device__ __forceinline__ void merge(const State& other) {
      grad_values.add(other.grad_values);
      grad_score += other.grad_score;
    }
  };

  struct Entry {
    typename Io::Word row;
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
        gradients_(lane.elements<Io>(op.args.grad_output)),
        terms_(lane.scores(op.target_terms)),
        mask_(op.args.forward.dropout) {}

  __device__ __forceinline__ const auto& rows() const { return gradients_; }
  __device__ __forceinline__ Entry load(Index target, Index edge) const {
    return {gradients_[target], terms_[target],
            kEdgeScores ? op_.args.forward.scores.edge[lane_.score(edge)] : 0.0F, edge};
  }

  __device__ __forceinline__ const DropoutMask& mask() const { return mask_; }
  __device__ __forceinline__ void drop(Entry& entry, Index edge) const {
    entry.mask = mask_.factor(edge, lane_.head);
  }

  __device__ __forceinline__ void add(State& state, const Entry& entry, bool valid) const {
    const auto [target_score, highest, normalizer, baseline] = entry.terms;
    float score = source_score_ + target_score;
    if constexpr (kEdgeScores) score += entry.edge_score;
    const float slope = leaky_slope(score, op_.args.forward.scores.negative_slope);
    // The forward pass rounded the logit, so no fmaf may take it into the subtraction.
    const float weight = __expf(slope * score - highest) * (valid ? normalizer : 0.0F);
    const Pack<kPack> gradient = Io::unpack(entry.row);
    const float own_baseline = lane_.leader && lane_.first_slice ? baseline : 0.0F;
    const float share = weight * slope * fmaf(entry.mask, gradient.dot(values_), -own_baseline);
    state.grad_values.add(gradient, weight * entry.mask);
    state.grad_score += share;
    if constexpr (kEdgeScores) lane_.sum_into(op_.args.grad_scores.edge, entry.edge, share, valid);
  }

  __device__ __forceinline__ Pack<1> finish(const State& state) const {
    Io::store(op_.args.grad_values, lane_.element(source_), state.grad_values, op_.streaming);
    return {state.grad_score};
  }

  static __device__ __forceinline__ void close(const Args& op, Index source, const Lane& lane,
                                               const Pack<1>& sums) {
    op.args.grad_scores.source[lane.score(source)] = sums[0];
  }

  /// A lane reads back only what it has itself written.
  static __device__ __forceinline__ void revisit(const Args& op, Index source, const Lane& lane,
                                                 const Pack<1>& sums) {
    if constexpr (std::same_as<Io, Float4>) {
      if (op.score_parameters.source == nullptr) return;
      const std::int64_t offset = lane.element(source);
      const float grad_target =
          source < op.targets.computed() ? op.args.grad_scores.target[lane.score(source)] : 0.0F;
      const ScoreChain chain(op.score_parameters, op.values_dropout, lane.column);
      Io::store(op.args.grad_values, offset,
                chain(source, Io::load(op.args.grad_values, offset), sums[0], grad_target),
                op.streaming);
    }
  }

 private:
  const Args& op_;
  Lane lane_;
  Index source_;
  float source_score_;
  Pack<kPack> values_;
  Column<typename Io::Word> gradients_;
  Column<float4> terms_;
  DropoutMask mask_;
};

template <class Function>
void with_backward_access(const AttentionBackward& args, Function function) {
  with_access(args.forward.shape, function, args.forward.values, args.forward.output,
              args.grad_output, args.grad_values);
}

}  // namespace

void prepare_targets(const Context& context, const OnGraph<AttendBackward>& op) {
  const Shape shape = shape_of(op.args);
  with_backward_access(op.args.args, [&]<class Io>(Io) {
    if (!UndoesEpilogue<Io>) require_no_epilogue(op.args.epilogue);
    map_rows<PrepareTarget<Io>>(context, op.graph.target_rows(), shape.heads, shape.width,
                                BackwardArgs::of(context, op));
  });
}

void gather_sources(const Context& context, const OnGraph<AttendBackward>& op,
                    const ScoresBackward* scores) {
  const Shape shape = shape_of(op.args);
  const Projected projected = scores != nullptr ? scores->forward : Projected{};
  const SourceArgs args{BackwardArgs::of(context, op), projected.parameters, projected.dropout,
                        op.graph.target_rows(), tuning_for(context, op.graph).streaming_stores};
  with_backward_access(op.args.args, [&]<class Io>(Io) {
    with_flag(op.args.args.forward.scores.edge != nullptr, [&](auto edge_scores) {
      constexpr bool kEdgeScores = decltype(edge_scores)::value;
      reduce_rows_as_tuned<GatherSource<Io, kEdgeScores>, HasVariants<Io> && !kEdgeScores>(
          context, op.graph, op.graph.outgoing, op.args.args.grad_output, shape, args);
    });
  });
}

template <>
void run(const Context& context, const OnGraph<AttendBackward>& op) {
  prepare_targets(context, op);
  gather_sources(context, op, nullptr);
}

}  // namespace cugat::cuda
