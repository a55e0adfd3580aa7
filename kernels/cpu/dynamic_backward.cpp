// GATv2 and dot-product attention, backward: a gather by target, which also sums the parameters'
// gradients, and then a gather by source.
#include "kernels/cpu/dynamic.h"
#include "kernels/cpu/epilogue.h"

namespace cugat::cpu::CUGAT_ISA {
namespace {

/// For each edge of a run, a vector of heads.
struct RunWeights {
  Floats kept[kRunEdges];  ///< The weight after dropout.
  Floats grad_logit[kRunEdges];
};

/// What both gathers need to recompute an edge.
template <Scoring kScoring>
struct Weigher {
  Scorer<kScoring> scorer;
  const float* grad_output;
  float* baselines;  ///< [targets, heads]: grad_output . output
  DropoutMask mask{scorer.args.dropout};

  template <bool kByTarget, int N, bool kWhole>
  CUGAT_PORTABLE void weigh(const Strip<N, kWhole>& strip, const Run& run,
                            RunWeights& weights) const {
    const auto ends_at = [&](Index i) { return kByTarget ? run.into(i) : run.from(i); };
    Floats* logits = weights.kept;
    Floats* grad_kept = weights.grad_logit;
    strip.for_each_slice([&](const auto& slice) CUGAT_INLINED {
      for (Index i = 0; i < run.size; ++i) {
        const Index next = run.ahead[i];
        kByTarget ? scorer.prefetch_source(slice, next) : prefetch_target(slice, next);
        const EdgeEnds ends = ends_at(i);
        const auto pair = scorer.pair(slice, ends);
        const Floats logit = slice.head_sums(pair.by_key * pair.operand);
        const Floats along = slice.head_sums(pair.value * slice.load(grad_output, ends.target));
        logits[i] = slice.first_slice() ? logit : logits[i] + logit;
        grad_kept[i] = slice.first_slice() ? along : grad_kept[i] + along;
      }
    });
    const float* saved = scorer.args.saved;
    for (Index i = 0; i < run.size; ++i) {
      logits[i] =
          smaller(logits[i] - strip.load_heads(saved, highest_row(ends_at(i).target)), Floats{});
    }
    exp_each(logits, run.size, strip.head_count());
    for (Index i = 0; i < run.size; ++i) {
      const auto [target, source, edge] = ends_at(i);
      const Floats weight = logits[i] * strip.load_heads(saved, normalizer_row(target));
      const Floats factor = dropout_factors(mask, edge, strip.head());
      weights.kept[i] = weight * factor;
      weights.grad_logit[i] =
          weight * (factor * grad_kept[i] - strip.load_heads(baselines, target));
    }
  }

  template <int N, bool kWhole>
  CUGAT_PORTABLE void prefetch_target(const Strip<N, kWhole>& strip, Index target) const {
    prefetch(strip, scorer.args.queries, target);
    prefetch(strip, grad_output, target);
    prefetch_heads(strip, scorer.args.saved, highest_row(target));
    prefetch_heads(strip, baselines, target);
  }
};

template <Scoring kScoring>
struct DynamicTargetRow {
  Weigher<kScoring> weigher;
  const float* output;
  void* grad_queries;
  /// The weight is the slab's, and the row after its last takes the attention vector's gradient.
  EdgeFeatureGradients grad_edges;
  Epilogue epilogue;
  Rows rows;
  DropoutMask next_mask{epilogue.dropout};

  template <int N, bool kWhole>
  CUGAT_PORTABLE void operator()(const Strip<N, kWhole>& strip, const WorkItem& item) const {
    if (!strip.first_slice()) return;
    strip.for_each_slice([&](const auto& slice) CUGAT_INLINED {
      const Block<N> gradient = epilogue.activated != nullptr
                                    ? undo_epilogue(epilogue, next_mask, slice, item.row)
                                    : slice.load(weigher.grad_output, item.row);
      slice.sum_into(weigher.baselines, item.row,
                     slice.head_sums(slice.load(output, item.row) * gradient));
    });
    for_each_run(rows, item, [&](const Run& run) CUGAT_INLINED {
      RunWeights weights;
      weigher.template weigh<true>(strip, run, weights);
      strip.for_each_slice([&](const auto& slice) CUGAT_INLINED { add(slice, run, weights); });
    });
  }

  template <int N, bool kWhole>
  CUGAT_PORTABLE void add(const Strip<N, kWhole>& slice, const Run& run,
                          const RunWeights& weights) const {
    const EdgeFeatures& features = weigher.scorer.args.edge_features;
    const Block<N> gradient = slice.load(weigher.grad_output, run.row);
    Block<N> query{};
    Block<N> attention{};
    Block<N> projections[kRunEdges];
    for (Index i = 0; i < run.size; ++i) {
      const auto pair = weigher.scorer.pair(slice, run.into(i));
      const Block<N> grad_logit = slice.spread(weights.grad_logit[i]);
      query += pair.by_query * grad_logit;
      attention += pair.by_attention * grad_logit;
      if (features.count == 0) continue;
      projections[i] = pair.grad_edge(grad_logit, gradient * slice.spread(weights.kept[i]));
    }
    run.add_to(slice, grad_queries, query);
    if constexpr (kScoring == Scoring::gatv2) {
      float* sums = grad_edges.weight;
      slice.store(sums, features.count, slice.load(sums, features.count) + attention);
    }
    const auto edge_at = [&](Index i) { return run.edge(i); };
    project_edges_backward(slice, features, grad_edges, run.size, edge_at, projections);
  }
};

template <Scoring kScoring>
struct DynamicSourceRow {
  Weigher<kScoring> weigher;
  void* grad_keys;
  void* grad_values;
  Rows rows;

  template <int N, bool kWhole>
  CUGAT_PORTABLE void operator()(const Strip<N, kWhole>& strip, const WorkItem& item) const {
    if (!strip.first_slice()) return;
    for_each_run(rows, item, [&](const Run& run) CUGAT_INLINED {
      RunWeights weights;
      weigher.template weigh<false>(strip, run, weights);
      strip.for_each_slice([&](const auto& slice) CUGAT_INLINED { add(slice, run, weights); });
    });
  }

  template <int N, bool kWhole>
  CUGAT_PORTABLE void add(const Strip<N, kWhole>& slice, const Run& run,
                          const RunWeights& weights) const {
    Block<N> key{};
    Block<N> value{};
    for (Index i = 0; i < run.size; ++i) {
      const EdgeEnds ends = run.from(i);
      const Block<N> grad_value =
          slice.load(weigher.grad_output, ends.target) * slice.spread(weights.kept[i]);
      key += weigher.scorer.pair(slice, ends)
                 .grad_key(slice.spread(weights.grad_logit[i]), grad_value);
      value += grad_value;
    }
    run.add_to(slice, grad_keys, key);
    if constexpr (kScoring == Scoring::dot) run.add_to(slice, grad_values, value);
  }
};

/// What a row costs beyond its edges, in edges.
constexpr std::int64_t kRowOverhead = 4;

std::int64_t work_of(const GraphView& graph) { return graph.edges + kRowOverhead * graph.targets; }

/// Slabs hold whole rows, and about equal work.
Index first_row(const GraphView& graph, Index slab, Index slabs) {
  const std::int64_t before = work_of(graph) * slab / slabs;
  Index low = 0;
  for (Index high = graph.targets; low < high;) {
    const Index row = low + (high - low) / 2;
    const bool early = graph.incoming.work.items[row].begin + kRowOverhead * row < before;
    (early ? low : high) = early ? row + 1 : row;
  }
  return low;
}

SlabSums parameter_sums(std::byte* block, const GraphView& graph,
                        const DynamicAttentionForward& args) {
  const std::int64_t columns = std::int64_t{args.shape.heads} * args.shape.width;
  return {block, work_of(graph), (args.edge_features.count + 1) * columns};
}

template <Scoring kScoring>
void gather_gradients(const Context& context, const GraphView& graph,
                      const AttendDynamicBackward& op) {
  const DynamicAttentionBackward& args = op.args;
  const Shape& shape = args.forward.shape;
  Widened wide(context, graph, shape);
  const Weigher<kScoring> weigher{{args.forward, op.scale, graph, wide},
                                  wide.read(args.grad_output, graph.targets),
                                  reinterpret_cast<float*>(context.workspace)};
  const float* output = fp32_output(args.forward);
  void* grad_queries = wide.write(args.grad_queries, graph.targets);
  const SlabSums slabs = parameter_sums(
      context.workspace + Widened::bytes(graph, shape, kDynamicCopies), graph, args.forward);

  for_each_task(context, slabs.count(), [&](Index slab) {
    const DynamicTargetRow<kScoring> gather{
        weigher,      output,
        grad_queries, {args.grad_edge_features.values, slabs.start(slab)},
        op.epilogue,  graph.incoming};
    const Index begin = first_row(graph, slab, slabs.count());
    const Index end = first_row(graph, slab + 1, slabs.count());
    for_each_strip<true>(shape.heads, shape.width, [&](const auto& strip) CUGAT_INLINED {
      for (Index row = begin; row < end; ++row)
        gather(strip, WorkItem(graph.incoming.work.items[row]));
    });
  });
  const std::int64_t columns = std::int64_t{shape.heads} * shape.width;
  const std::int64_t weights = args.forward.edge_features.count * columns;
  slabs.add_up(context, 0, weights, args.grad_edge_features.weight);
  if (kScoring == Scoring::gatv2) slabs.add_up(context, weights, columns, args.grad_attention);

  void* grad_keys = wide.write(args.grad_keys, graph.sources);
  void* grad_values =
      kScoring == Scoring::dot ? wide.write(args.grad_values, graph.sources) : nullptr;
  for_each_row<Strips::whole>(
      context, graph.outgoing, shape.heads, shape.width,
      DynamicSourceRow<kScoring>{weigher, grad_keys, grad_values, graph.outgoing});
  wide.finish();
}

}  // namespace

template <>
std::size_t workspace_bytes(const OnGraph<AttendDynamicBackward>& op) {
  const DynamicAttentionForward& forward = op.args.args.forward;
  return Widened::bytes(op.graph, forward.shape, kDynamicCopies) +
         parameter_sums(nullptr, op.graph, forward).bytes();
}

template <>
void run(const Context& context, const OnGraph<AttendDynamicBackward>& op) {
  with_scoring(op.args.args.forward.scoring,
               [&]<Scoring kScoring>() { gather_gradients<kScoring>(context, op.graph, op.args); });
}

}  // namespace cugat::cpu::CUGAT_ISA
