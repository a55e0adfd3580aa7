// Fused attention, forward. A first look at a row's scores finds its highest logit, which is
// cheaper here than rescaling four vectors of sums at every edge.
#include "kernels/cpu/epilogue.h"
#include "kernels/cpu/rows.h"
#include "kernels/cpu/widened.h"
#include "kernels/cpu/workspace.h"

namespace cugat::cpu::CUGAT_ISA {
namespace {

/// Each is a sum of exp(logit - highest) times something.
template <class S>
struct Sums {
  Floats weights;
  Floats slopes;
  ValuesOf<S> values;
  ValuesOf<S> sloped_values;

  CUGAT_PORTABLE void operator+=(const Sums& other) {
    weights += other.weights;
    slopes += other.slopes;
    values += other.values;
    sloped_values += other.sloped_values;
  }
};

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
    const auto score_at = [&](Index entry) CUGAT_INLINED {
      return edge_score(strip, own, strip.load_heads(scores.source, rows.neighbours[entry]), scores,
                        rows, entry);
    };
    Floats highest = Floats{} + kLowestLogit;
    for (Index entry = item.begin; entry < item.end; ++entry) {
      highest = larger(highest, leaky_relu(score_at(entry), scores.negative_slope));
    }

    const auto sums = sum_entries<Sums<S>>(item, [&](Sums<S>& sum, Index entry) CUGAT_INLINED {
      strip.prefetch(args.values, upcoming(rows, entry));
      const Floats score = score_at(entry);
      const Floats weight = exp(leaky_relu(score, scores.negative_slope) - highest);
      const Floats kept =
          mask.active() ? weight * dropout_factors(mask, rows.edge(entry), strip.head()) : weight;
      const ValuesOf<S> values = strip.load(args.values, rows.neighbours[entry]);
      sum.weights += weight;
      sum.values += values * strip.spread(kept);
      if constexpr (kTraining) {
        const Floats slope = leaky_slope(score, scores.negative_slope);
        sum.slopes += weight * slope;
        sum.sloped_values += values * strip.spread(kept * slope);
      }
    });

    const Floats normalizer = normalizer_of(sums.weights);
    const ValuesOf<S> output = sums.values * strip.spread(normalizer);
    if (args.output != nullptr) strip.store(args.output, item.row, output);
    if constexpr (kTraining) {
      strip.store(
          saved.sensitivity, item.row,
          (sums.sloped_values + output * strip.spread(-sums.slopes)) * strip.spread(normalizer));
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
