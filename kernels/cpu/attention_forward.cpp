// Fused attention, forward. The softmax is online from one run of edges to the next.
#include "kernels/cpu/epilogue.h"
#include "kernels/cpu/pieces.h"
#include "kernels/cpu/runs.h"
#include "kernels/cpu/widened.h"

namespace cugat::cpu::CUGAT_ISA {
namespace {

/// Each sum is of exp(logit - highest) times something.
template <class S>
struct SoftmaxSums {
  Floats highest, weights, slopes;
  ValuesOf<S> values, sloped_values;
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

  template <class S>
  CUGAT_PORTABLE void operator()(const S& strip, const WorkItem& item) const {
    const SoftmaxSums<S> sums = sum_edges(strip, item);
    if (!is_piece(item)) return finish(strip, item.row, sums);
    strip.store_heads(partials.highest, item.partial, sums.highest);
    strip.store_heads(partials.head_sums[0], item.partial, sums.weights);
    strip.store_heads(partials.head_sums[1], item.partial, sums.slopes);
    strip.store(partials.sums[0], item.partial, sums.values);
    strip.store(partials.sums[1], item.partial, sums.sloped_values);
  }

  template <class S>
  CUGAT_PORTABLE void operator()(const S& strip, const SplitRow& row) const {
    const MergedSoftmax merged(strip, partials, row);
    finish(strip, row.whole.row,
           {merged.highest(), merged.of_heads(partials.head_sums[0]),
            merged.of_heads(partials.head_sums[1]), merged.of_values(partials.sums[0]),
            merged.of_values(partials.sums[1])});
  }

  template <class S>
  CUGAT_PORTABLE SoftmaxSums<S> sum_edges(const S& strip, const WorkItem& item) const {
    const Scores& scores = args.scores;
    const Floats own = strip.load_heads(scores.target, item.row);
    Floats highest = Floats{} + kLowestLogit, weights{}, slopes{};
    ValuesOf<S> values{}, sloped_values{};
    for_each_run(rows, item, [&](const Run& run) CUGAT_INLINED {
      Floats factors[2][kRunEdges];
      auto& [kept, sloped] = factors;
      const Floats before = highest;
      for (Index i = 0; i < run.size; ++i) {
        prefetch_heads(strip, scores.source, run.ahead[i]);
        const Floats source = strip.load_heads(scores.source, run.into(i).source);
        const Floats score = edge_score(strip, own, source, scores, rows, run.begin + i);
        kept[i] = leaky_relu(score, scores.negative_slope);
        if constexpr (kTraining) sloped[i] = leaky_slope(score, scores.negative_slope);
        highest = highest_of(highest, kept[i]);
      }
      Floats run_weights{}, run_slopes{};
      for (Index i = 0; i < run.size; ++i) {
        const Floats weight = exp(kept[i] - highest);
        kept[i] =
            mask.active() ? weight * dropout_factors(mask, run.edge(i), strip.head()) : weight;
        run_weights += weight;
        if constexpr (kTraining) {
          run_slopes += weight * sloped[i];
          sloped[i] *= kept[i];
        }
      }
      ValuesOf<S> sums[kTraining ? 2 : 1];
      run.weighted_sums(strip, args.values, factors, sums);
      const Floats shrink = run.first ? Floats{} : exp(before - highest);
      const auto add = [&](ValuesOf<S>& total, const ValuesOf<S>& sum) CUGAT_INLINED {
        total = run.first ? sum : sum + total * strip.spread(shrink);
      };
      weights = weights * shrink + run_weights;
      slopes = slopes * shrink + run_slopes;
      add(values, sums[0]);
      if constexpr (kTraining) add(sloped_values, sums[1]);
    });
    return {highest, weights, slopes, values, sloped_values};
  }

  template <class S>
  CUGAT_PORTABLE void finish(const S& strip, Index row, const SoftmaxSums<S>& sums) const {
    const auto& [highest, weights, slopes, values, sloped_values] = sums;
    const Floats normalizer = normalizer_of(weights);
    const ValuesOf<S> output = values * strip.spread(normalizer);
    if (args.output != nullptr) strip.store(args.output, row, output);
    if constexpr (kTraining) {
      strip.store(saved.sensitivity, row,
                  (sloped_values + output * strip.spread(-slopes)) * strip.spread(normalizer));
      strip.store_heads(saved.highest, row, highest);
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
    for_each_piece<Strips::wide>(context, row.rows, shape.heads, shape.width, row);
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
