// GATv2 and dot-product attention, backward. With g_i the gradient of output_i, each walk
// recomputes
//
//   grad value_ij = weight_ij mask_ij g_i
//   grad logit_ij = weight_ij (mask_ij g_i . value_ij - g_i . output_i)
//
// A pass that reads no edge takes g_i . output_i. A gather by target then gives the gradients of
// the queries and of the attention vector, and one by source those of the keys and the values. Edge
// features take a third walk, in edge_gradients.cuh.
#include "kernels/cuda/attention/edge_gradients.cuh"
#include "kernels/cuda/attention/epilogue.cuh"
#include "kernels/cuda/dense/column_sums.cuh"
#include "kernels/cuda/runtime/workspace.cuh"

namespace cugat::cuda {
namespace {

struct DynamicBackwardArgs : ScorerArgs {
  Epilogue epilogue;
  void* grad_queries;
  void* grad_keys;
  void* grad_values;
  float* attention_terms;
};

/// The workspace goes on where Scratch ends.
struct DynamicScratch {
  std::int64_t columns;
  std::int64_t weights;  ///< Of the edge features.
  Index edge_blocks;
  float4* target_terms;
  float* attention_terms;  ///< [targets, columns]: each target's term of the vector's gradient.
  float* weight_partials;  ///< See EdgeGradientArgs.
  float* slab_sums;
  std::size_t bytes;

  DynamicScratch(void* block, const GraphView& graph, const DynamicAttentionForward& layer)
      : columns(std::int64_t{layer.shape.heads} * layer.shape.width),
        weights(layer.edge_features.count * columns) {
    const std::int64_t block_floats =
        weights > 0 ? Teams::max_floats(layer.edge_features.count, columns) : 0;
    const std::int64_t fitting = kMaxPartialFloats / std::max<std::int64_t>(block_floats, 1);
    // A block visits empty rows too, and takes a warp's 128 columns at a time.
    const std::int64_t useful = std::max(graph.edges, graph.targets) *
                                ceil_div<std::int64_t>(columns, 128) / kMaxBlockThreads;
    edge_blocks = static_cast<Index>(
        std::clamp<std::int64_t>(std::min(fitting, useful), 1, kMaxSummingBlocks));
    const Scratch common(block, graph, layer.shape);
    Arena arena(block);
    arena.take<std::byte>(static_cast<std::int64_t>(common.bytes));
    target_terms = common.target_terms;
    attention_terms =
        arena.take<float>(layer.scoring == Scoring::gatv2 ? graph.targets : 0, columns);
    weight_partials = arena.take<float>(edge_blocks, block_floats);
    slab_sums = arena.take<float>(ColumnSums::kScratchFloats);
    bytes = arena.bytes();
  }
};

template <class Io>
class PrepareDynamicTarget {
 public:
  using Args = DynamicBackwardArgs;
  static constexpr int kPack = Io::kElements;
  static constexpr int kSums = 1;

  __device__ __forceinline__ PrepareDynamicTarget(const Args& op, Index target, const Lane& lane)
      : op_(op), lane_(lane), target_(target) {}

  __device__ __forceinline__ Pack<1> finish() const {
    const std::int64_t offset = lane_.element(target_);
    const Pack<kPack> output = load_floats<kPack>(fp32_output(op_.layer), offset);
    return {load_gradient<Io>(op_.epilogue, op_.grad_output, target_, lane_.column, offset)
                .dot(output)};
  }

  static __device__ __forceinline__ void close(const Args& op, Index target, const Lane& lane,
                                               const Pack<1>& sums) {
    const float2 softmax = reinterpret_cast<const float2*>(op.layer.saved)[lane.score(target)];
    op.target_terms[lane.score(target)] = {softmax.x, softmax.y, sums[0], 0.0F};
  }

 private:
  const Args& op_;
  Lane lane_;
  Index target_;
};

/// By target it sums the gradients of the query and, for gatv2, of the attention vector. By source
/// it sums those of the key and, for dot, of the value.
template <class Io, Scoring kScoring, bool kByTarget, bool kPlain>
class GatherDynamic : public DynamicRow<Io, kScoring, true, kByTarget, kPlain> {
  using Base = DynamicRow<Io, kScoring, true, kByTarget, kPlain>;
  static constexpr bool kHasSecond = kScoring == (kByTarget ? Scoring::gatv2 : Scoring::dot);

 public:
  using Args = DynamicBackwardArgs;
  using Merging = GatherDynamic<Io, kScoring, kByTarget, true>;

  struct State {
    Pack<Io::kElements> first{};
    Pack<kHasSecond ? Io::kElements : 1> second{};

    __device__ __forceinline__ void merge(const State& other) {
      first.add(other.first);
      if constexpr (kHasSecond) second.add(other.second);
    }
  };

  __device__ __forceinline__ GatherDynamic(const Args& op, Index row, const Lane& lane)
      : Base(op, row, lane), op_(op) {}

  __device__ __forceinline__ void add(State& state, const typename Base::Entry& entry,
                                      bool valid) const {
    if (kPlain && !valid) return;
    const auto [pair, grad_logit, grad_value] = this->weigh(entry);
    if (!valid) return;
    if constexpr (kByTarget) {
      state.first.add(pair.by_query, grad_logit);
      if constexpr (kHasSecond) state.second.add(pair.by_attention, grad_logit);
    } else {
      state.first.add(pair.grad_key(grad_logit, grad_value));
      if constexpr (kHasSecond) state.second.add(grad_value);
    }
  }

  __device__ __forceinline__ void finish(const State& state) const {
    const std::int64_t offset = this->lane().element(this->row());
    Io::store(kByTarget ? op_.grad_queries : op_.grad_keys, offset, state.first);
    if constexpr (kHasSecond && kByTarget) store_floats(op_.attention_terms, offset, state.second);
    if constexpr (kHasSecond && !kByTarget) Io::store(op_.grad_values, offset, state.second);
  }

 private:
  const Args& op_;
};

template <class Io, Scoring kScoring>
void gather_gradients(const Context& context, const GraphView& graph,
                      const AttendDynamicBackward& op) {
  if (!UndoesEpilogue<Io>) require_no_epilogue(op.epilogue);
  const DynamicAttentionBackward& grad = op.args;
  const Index heads = grad.forward.shape.heads;
  const Index width = grad.forward.shape.width;
  const DynamicScratch scratch(context.workspace, graph, grad.forward);
  const ScorerArgs scorer{grad.forward, op.scale, Lanes(heads, width, Io::kElements),
                          grad.grad_output, scratch.target_terms};
  const DynamicBackwardArgs args{scorer,         op.epilogue,      grad.grad_queries,
                                 grad.grad_keys, grad.grad_values, scratch.attention_terms};
  map_rows<PrepareDynamicTarget<Io>>(context, graph.target_rows(), heads, width, args);
  with_plainness<Io>(scorer, [&](auto plain) {
    constexpr bool kPlain = decltype(plain)::value;
    reduce_rows<GatherDynamic<Io, kScoring, true, kPlain>>(context, graph.incoming, heads, width,
                                                           args);
    reduce_rows<GatherDynamic<Io, kScoring, false, kPlain>>(context, graph.outgoing, heads, width,
                                                            args);
  });

  const auto sum_columns = [&](const float* matrix, RowCount rows, std::int64_t columns,
                               float* sums) {
    ColumnSums(rows, columns).run(context, StoredMatrix{matrix, columns}, scratch.slab_sums, sums);
  };
  if constexpr (kScoring == Scoring::gatv2) {
    sum_columns(scratch.attention_terms, graph.target_rows(), scratch.columns, grad.grad_attention);
  }
  if (scratch.weights == 0) return;
  const auto shares =
      static_cast<unsigned>(Share::blocks(graph.incoming.work, scorer.lanes, kMaxBlockThreads));
  const Teams teams(scorer.lanes, grad.forward.edge_features.count);
  Rows by_length = graph.incoming;
  by_length.work.items += by_length.work.by_length;
  launch(edge_gradients_kernel<Io, kScoring>, scratch.edge_blocks, 1, kMaxBlockThreads, context,
         EdgeGradientArgs{scorer, by_length, shares, teams, grad.grad_edge_features.values,
                          scratch.weight_partials});
  sum_columns(scratch.weight_partials, scratch.edge_blocks * teams.count, scratch.weights,
              grad.grad_edge_features.weight);
}

}  // namespace

template <>
std::size_t workspace_bytes(const OnGraph<AttendDynamicBackward>& op) {
  return DynamicScratch(nullptr, op.graph, op.args.args.forward).bytes;
}

template <>
void run(const Context& context, const OnGraph<AttendDynamicBackward>& op) {
  const DynamicAttentionBackward& args = op.args.args;
  const auto gather = [&]<class Io>(Io, auto scoring) {
    gather_gradients<Io, decltype(scoring)::value>(context, op.graph, op.args);
  };
  with_scorer(args.forward, gather, args.grad_output, args.grad_queries, args.grad_keys,
              args.grad_values);
}

}  // namespace cugat::cuda
