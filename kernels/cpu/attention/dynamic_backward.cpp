// GATv2 and dot-product attention, backward: a gather by target, which also sums the parameters'
// gradients, and then a gather by source.
#include "kernels/cpu/attention/dynamic.h"
#include "kernels/cpu/attention/epilogue.h"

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
  CUGAT_PORTABLE void weigh(const Strip<N, kWhole>& strip, const EdgeRun& run,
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
  Summed grad_queries;
  /// The weight is the slab's, and the row after its last takes the attention vector's gradient.
  EdgeFeatureGradients grad_edges;
  Epilogue epilogue;
  Rows rows;
  DropoutMask next_mask{epilogue.dropout};

  template <int N, bool kWhole>
  CUGAT_PORTABLE void operator()(const Strip<N, kWhole>& strip, const WorkItem& item) const {
    if (!strip.first_slice()) return;
    if (!is_piece(item)) prepare(strip, item.row);
    if (is_split(item)) return;
    for_each_run(rows, item, [&](const EdgeRun& run) CUGAT_INLINED {
      RunWeights weights;
      weigher.template weigh<true>(strip, run, weights);
      strip.for_each_slice([&](const auto& slice)
                               CUGAT_INLINED { add(slice, item, run, weights); });
    });
  }

  template <int N, bool kWhole>
  CUGAT_PORTABLE void prepare(const Strip<N, kWhole>& strip, Index row) const {
    strip.for_each_slice([&](const auto& slice) CUGAT_INLINED {
      const Block<N> gradient = epilogue.activated != nullptr
                                    ? undo_epilogue(epilogue, next_mask, slice, row)
                                    : slice.load(weigher.grad_output, row);
      slice.sum_into(weigher.baselines, row, slice.head_sums(slice.load(output, row) * gradient));
    });
  }

  template <int N, bool kWhole>
  CUGAT_PORTABLE void add(const Strip<N, kWhole>& slice, const WorkItem& item, const EdgeRun& run,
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
    run.add_to(slice, grad_queries.of(item), query);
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
  Summed grad_keys;
  Summed grad_values;
  Rows rows;

  template <int N, bool kWhole>
  CUGAT_PORTABLE void operator()(const Strip<N, kWhole>& strip, const WorkItem& item) const {
    if (!strip.first_slice()) return;
    for_each_run(rows, item, [&](const EdgeRun& run) CUGAT_INLINED {
      RunWeights weights;
      weigher.template weigh<false>(strip, run, weights);
      strip.for_each_slice([&](const auto& slice)
                               CUGAT_INLINED { add(slice, item, run, weights); });
    });
  }

  template <int N, bool kWhole>
  CUGAT_PORTABLE void add(const Strip<N, kWhole>& slice, const WorkItem& item, const EdgeRun& run,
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
    run.add_to(slice, grad_keys.of(item), key);
    if constexpr (kScoring == Scoring::dot) run.add_to(slice, grad_values.of(item), value);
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
    const bool early = whole_rows(graph.incoming.work)[row].begin + kRowOverhead * row < before;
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
  const Partials partials(context.workspace, graph, shape);
  const Summed grad_queries(wide.write(args.grad_queries, graph.targets), partials.sums[0], shape);
  const SlabSums slabs = parameter_sums(
      context.workspace + Widened::bytes(graph, shape, kDynamicCopies), graph, args.forward);

  // Each slab takes its rows, and once all have been prepared, its share of the pieces.
  const WorkList& work = graph.incoming.work;
  const std::int64_t pieces = piece_count(work);
  bool of_pieces = false;
  const auto first_item = [&](Index slab) {
    return of_pieces ? work.items + pieces * slab / slabs.count()
                     : whole_rows(work) + first_row(graph, slab, slabs.count());
  };
  const auto run_slab = [&](Index slab) {
    float* sums = of_pieces ? slabs.of(slab) : slabs.start(slab);
    const DynamicTargetRow<kScoring> gather{weigher,      output,
                                            grad_queries, {args.grad_edge_features.values, sums},
                                            op.epilogue,  graph.incoming};
    const WorkItem *begin = first_item(slab), *end = first_item(slab + 1);
    for_each_strip<true>(shape.heads, shape.width, [&](const auto& strip) CUGAT_INLINED {
      for (const WorkItem* item = begin; item < end; ++item) gather(strip, WorkItem(*item));
    });
  };
  for_each_task(context, slabs.count(), run_slab);
  of_pieces = true;
  if (pieces > 0) for_each_task(context, slabs.count(), run_slab);
  grad_queries.add_pieces(context, graph.incoming);
  const std::int64_t columns = std::int64_t{shape.heads} * shape.width;
  const std::int64_t weights = args.forward.edge_features.count * columns;
  slabs.add_up(context, 0, weights, args.grad_edge_features.weight);
  if (kScoring == Scoring::gatv2) slabs.add_up(context, weights, columns, args.grad_attention);

  constexpr bool kHasValues = kScoring == Scoring::dot;
  const DynamicSourceRow<kScoring> source{
      weigher,
      {wide.write(args.grad_keys, graph.sources), partials.sums[0], shape},
      {kHasValues ? wide.write(args.grad_values, graph.sources) : nullptr, partials.sums[1], shape},
      graph.outgoing};
  for_each_piece<Strips::whole>(context, source.rows, shape.heads, shape.width, source);
  source.grad_keys.add_pieces(context, source.rows);
  if (kHasValues) source.grad_values.add_pieces(context, source.rows);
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
