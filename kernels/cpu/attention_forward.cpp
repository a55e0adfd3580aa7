// Fused attention, forward. The softmax is online from one run of edges to the next.
#include "kernels/cpu/epilogue.h"
#include "kernels/cpu/runs.h"
#include "kernels/cpu/widened.h"
#include "kernels/cpu/workspace.h"

namespace cugat::cpu::CUGAT_ISA {
namespace {

template <bool kTraining>
struct AttendRow {
  AttentionForward args;
  Epilogue epilogue;
  Rows rows;
  Saved saved;
  DropoutMask mask{args.dropout};
  DropoutMask next_mask{epilogue.dropout};

  template <class S>
  CUGAT_PORTABLE void operator()(const S& strip, const WorkItem& item) const {
    const Scores& scores = args.scores;
    const Floats own = strip.load_heads(scores.target, item.row);
    // Each sum is of exp(logit - highest) times something.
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

    const Floats normalizer = normalizer_of(weights);
    const ValuesOf<S> output = values * strip.spread(normalizer);
    if (args.output != nullptr) strip.store(args.output, item.row, output);
    if constexpr (kTraining) {
      strip.store(saved.sensitivity, item.row,
                  (sloped_values + output * strip.spread(-slopes)) * strip.spread(normalizer));
      strip.store_heads(saved.highest, item.row, highest);
      strip.store_heads(saved.normalizer, item.row, normalizer);
    }
    if (epilogue.activated != nullptr) apply_epilogue(epilogue, next_mask, strip, item.row, output);
  }
};

}  // namespace

template <>
void run(const Context& context, const OnGraph<Attend>& op) {
  const GraphView& graph = op.graph;
  auto [args, epilogue] = op.args;
  const Shape& shape = args.shape;
  Widened wide(context, graph, shape);
  args.values = wide.read(args.values, graph.sources);
  args.output = wide.write(args.output, graph.targets);
  const Saved saved(args.saved, graph.targets, shape);
  if (args.saved != nullptr) {
    for_each_row<Strips::wide>(context, graph.incoming, shape.heads, shape.width,
                               AttendRow<true>{args, epilogue, graph.incoming, saved});
  } else {
    for_each_row<Strips::wide>(context, graph.incoming, shape.heads, shape.width,
                               AttendRow<false>{args, epilogue, graph.incoming, saved});
  }
  wide.finish();
}

}  // namespace cugat::cpu::CUGAT_ISA
