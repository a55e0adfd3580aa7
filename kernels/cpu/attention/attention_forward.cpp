// Fused attention, forward. The softmax is online from one run of edges to the next.
#include "kernels/cpu/attention/edge_runs.h"
#include "kernels/cpu/attention/epilogue.h"
#include "kernels/cpu/attention/pieces.h"
#include "kernels/cpu/dense/widened.h"

namespace cugat::cpu::CUGAT_ISA {
namespace {

/// Each sum is of exp(logit - highest) times something.
struct HeadSums {
  Floats highest, weights, slopes;
};

struct WeighedRun {
  Floats factors[2][kRunEdges];  ///< Each edge's weight after dropout, and that times its slope.
  HeadSums sums;                 ///< Of the row so far.
  Floats shrink;                 ///< What the higher maximum makes of the earlier runs' sums.
  Floats normalizer;
};

template <bool kTraining>
struct AttendRow {
  AttentionForward args;
  Epilogue epilogue;
  Rows rows;
  Saved saved;
  Partials partials;
  DropoutMask mask{args.dropout};
  DropoutMask next_mask{epilogue.dropout};

  static constexpr int kSums = kTraining ? 2 : 1;

  template <class S>
  CUGAT_PORTABLE void operator()(const S& strip, const WorkItem* begin, const WorkItem* end) const {
    HeadSums heads{};
    ValuesOf<S> earlier[kSums]{};
    const auto sum = [&](const WorkItem& item, const EdgeRun& run, const WeighedRun& weights)
                         CUGAT_INLINED {
                           ValuesOf<S> sums[kSums];
                           run.weighted_sums(strip, args.values, weights.factors, sums);
#pragma GCC unroll 2
                           for (int k = 0; k < kSums; ++k) {
                             if (!run.first) [[unlikely]]
                               sums[k] += earlier[k] * strip.spread(weights.shrink);
                             if (!run.last) [[unlikely]]
                               earlier[k] = sums[k];
                           }
                           if (!run.last) return;
                           if (is_piece(item)) [[unlikely]]
                             return leave(strip, item.partial, weights.sums, sums);
                           finish(strip, item.row, weights.sums, weights.normalizer, sums);
                         };
    weigh_then_sum<WeighedRun>(
        rows, begin, end,
        [&](const EdgeRun& run, WeighedRun& weights)
            CUGAT_INLINED { weigh(strip, run, heads, weights); },
        sum);
  }

  template <class S>
  CUGAT_PORTABLE void operator()(const S& strip, const SplitRow& row) const {
    const MergedSoftmax merged(strip, partials, row);
    const HeadSums heads{merged.highest(), merged.of_heads(partials.head_sums[0]),
                         merged.of_heads(partials.head_sums[1])};
    ValuesOf<S> sums[kSums];
    for (int k = 0; k < kSums; ++k) sums[k] = merged.of_values(partials.sums[k]);
    finish(strip, row.whole.row, heads, normalizer_of(heads.weights), sums);
  }

  /// `heads` carries a row's sums from one run to the next.
  template <class S>
  CUGAT_PORTABLE void weigh(const S& strip, const EdgeRun& run, HeadSums& heads,
                            WeighedRun& weights) const {
    const Scores& scores = args.scores;
    const Floats own = strip.load_heads(scores.target, run.row);
    auto& [kept, sloped] = weights.factors;
    HeadSums sums{run.first ? Floats{} + kLowestLogit : heads.highest};
    for (Index i = 0; i < run.size; ++i) {
      prefetch_heads(strip, scores.source, run.ahead[i]);
      const Floats source = strip.load_heads(scores.source, run.into(i).source);
      const Floats score = edge_score(strip, own, source, scores, rows, run.begin + i);
      kept[i] = leaky_relu(score, scores.negative_slope);
      if constexpr (kTraining) sloped[i] = leaky_slope(score, scores.negative_slope);
      sums.highest = highest_of(sums.highest, kept[i]);
    }
    for (Index i = 0; i < run.size; ++i) {
      const Floats weight = exp(kept[i] - sums.highest);
      kept[i] = mask.active() ? weight * dropout_factors(mask, run.edge(i), strip.head()) : weight;
      sums.weights += weight;
      if constexpr (kTraining) {
        sums.slopes += weight * sloped[i];
        sloped[i] *= kept[i];
      }
    }
    if (!run.first) [[unlikely]] {
      weights.shrink = exp(heads.highest - sums.highest);
      sums.weights += heads.weights * weights.shrink;
      sums.slopes += heads.slopes * weights.shrink;
    }
    if (!run.last) [[unlikely]]
      heads = sums;
    weights.sums = sums;
    weights.normalizer = normalizer_of(sums.weights);
  }

  template <class S>
  CUGAT_PORTABLE void leave(const S& strip, Index piece, const HeadSums& heads,
                            const ValuesOf<S> (&sums)[kSums]) const {
    strip.store_heads(partials.highest, piece, heads.highest);
    strip.store_heads(partials.head_sums[0], piece, heads.weights);
    strip.store_heads(partials.head_sums[1], piece, heads.slopes);
    strip.store(partials.sums[0], piece, sums[0]);
    if constexpr (kTraining) strip.store(partials.sums[1], piece, sums[1]);
  }

  /// `sums` are of the values and, in training, of the values times their slopes.
  template <class S>
  CUGAT_PORTABLE void finish(const S& strip, Index row, const HeadSums& heads, Floats normalizer,
                             const ValuesOf<S> (&sums)[kSums]) const {
    const ValuesOf<S> output = sums[0] * strip.spread(normalizer);
    if (args.output != nullptr) strip.store(args.output, row, output);
    if constexpr (kTraining) {
      strip.store(saved.sensitivity, row,
                  (sums[1] + output * strip.spread(-heads.slopes)) * strip.spread(normalizer));
      strip.store_heads(saved.highest, row, heads.highest);
      strip.store_heads(saved.normalizer, row, normalizer);
    }
    if (epilogue.activated != nullptr) apply_epilogue(epilogue, next_mask, strip, row, output);
  }
};

}  // namespace

template <>
void run(const Context& context, const OnGraph<Attend>& op) {
  const GraphView& graph = op.graph;
  auto [args, epilogue] = op.args;
  const Shape& shape = op.args.args.shape;
  Widened wide(context, graph, shape);
  args.values = wide.read(args.values, graph.sources);
  const Saved saved(args.saved, graph.targets, shape);
  args.output = wide.write(args.output, graph.targets, saved.unrounded_output);
  if (args.output == nullptr) args.output = saved.unrounded_output;
  const Partials partials(context.workspace, graph, shape);
  const auto attend = [&](const auto& row) {
    for_each_task_of<Strips::wide>(context, row.rows, shape.heads, shape.width, row);
    for_each_split_row(context, row.rows, shape.heads, shape.width, row);
  };
  if (args.saved != nullptr) {
    attend(AttendRow<true>{args, epilogue, graph.incoming, saved, partials});
  } else {
    attend(AttendRow<false>{args, epilogue, graph.incoming, saved, partials});
  }
  wide.finish();
}

}  // namespace cugat::cpu::CUGAT_ISA
