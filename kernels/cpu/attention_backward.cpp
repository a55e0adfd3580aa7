// Fused attention, backward. The gather sums weight x slope x mask x gradient as a vector, so a row
// takes one dot product with its values, not one for each edge.
#include "kernels/cpu/epilogue.h"
#include "kernels/cpu/rows.h"
#include "kernels/cpu/widened.h"
#include "kernels/cpu/workspace.h"

namespace cugat::cpu::CUGAT_ISA {
namespace {

/// The rows of the target terms, which lie side by side for the gather.
enum Term { kScore, kHighest, kNormalizer, kBaseline };

CUGAT_PORTABLE std::int64_t term_row(Index target, Term term) {
  return target * kTargetTerms + term;
}

struct PrepareTarget {
  AttentionBackward args;
  Epilogue epilogue;
  Saved saved;
  float* terms;
  DropoutMask next_mask{epilogue.dropout};

  template <class S>
  CUGAT_PORTABLE void operator()(const S& strip, Index target) const {
    const ValuesOf<S> gradient = epilogue.activated != nullptr
                                     ? undo_epilogue(epilogue, next_mask, strip, target)
                                     : strip.load(args.grad_output, target);
    const auto copy = [&](Term term, const float* from) {
      strip.store_heads(terms, term_row(target, term), strip.load_heads(from, target));
    };
    copy(kScore, args.forward.scores.target);
    copy(kHighest, saved.highest);
    copy(kNormalizer, saved.normalizer);
    strip.sum_into(terms, term_row(target, kBaseline),
                   strip.head_sums(gradient * strip.load(args.forward.output, target)));
    strip.sum_into(args.grad_scores.target, target,
                   strip.head_sums(gradient * strip.load(saved.sensitivity, target)));
  }
};

template <class S>
struct GradientSums {
  Floats baselines;
  ValuesOf<S> gradients;
  ValuesOf<S> sloped_gradients;

  CUGAT_PORTABLE void operator+=(const GradientSums& other) {
    baselines += other.baselines;
    gradients += other.gradients;
    sloped_gradients += other.sloped_gradients;
  }
};

struct GatherSource {
  AttentionBackward args;
  Rows rows;
  const float* terms;
  DropoutMask mask{args.forward.dropout};

  template <class S>
  CUGAT_PORTABLE void operator()(const S& strip, const WorkItem& item) const {
    const Scores& scores = args.forward.scores;
    const Floats own = strip.load_heads(scores.source, item.row);
    const auto dot_values = [&](const ValuesOf<S>& block) CUGAT_INLINED {
      return strip.head_sums(block * strip.load(args.forward.values, item.row));
    };

    const auto sums =
        sum_entries<GradientSums<S>>(item, [&](GradientSums<S>& sum, Index entry) CUGAT_INLINED {
          const Index next = upcoming(rows, entry);
          strip.prefetch(args.grad_output, next);
          __builtin_prefetch(terms + term_row(next, kScore) * strip.heads() + strip.head());
          __builtin_prefetch(terms + term_row(next, kBaseline) * strip.heads() + strip.head());
          const Index target = rows.neighbours[entry];
          const auto term = [&](Term which) CUGAT_INLINED {
            return strip.load_heads(terms, term_row(target, which));
          };
          const Floats score = edge_score(strip, own, term(kScore), scores, rows, entry);
          const Floats slope = leaky_slope(score, scores.negative_slope);
          const Floats weight =
              exp(leaky_relu(score, scores.negative_slope) - term(kHighest)) * term(kNormalizer);
          const Floats kept = mask.active()
                                  ? weight * dropout_factors(mask, rows.edge(entry), strip.head())
                                  : weight;
          const ValuesOf<S> gradient = strip.load(args.grad_output, target);
          const Floats baseline = weight * slope * term(kBaseline);
          sum.baselines += baseline;
          sum.gradients += gradient * strip.spread(kept);
          sum.sloped_gradients += gradient * strip.spread(kept * slope);
          if (scores.edge != nullptr) {
            strip.sum_into(args.grad_scores.edge, rows.edge(entry),
                           kept * slope * dot_values(gradient), -baseline);
          }
        });

    strip.store(args.grad_values, item.row, sums.gradients);
    strip.sum_into(args.grad_scores.source, item.row, dot_values(sums.sloped_gradients),
                   -sums.baselines);
  }
};

}  // namespace

template <>
void run(const Context& context, const OnGraph<AttendBackward>& op) {
  const GraphView& graph = op.graph;
  auto [args, epilogue] = op.args;
  const Shape& shape = args.forward.shape;
  Widened wide(context, graph, shape);
  args.forward.values = wide.read(args.forward.values, graph.sources);
  args.forward.output = wide.read(args.forward.output, graph.targets);
  args.grad_output = wide.read(args.grad_output, graph.targets);
  args.grad_values = wide.write(args.grad_values, graph.sources);
  const Saved saved(args.forward.saved, graph.targets, shape);
  auto* terms = reinterpret_cast<float*>(context.workspace);
  map_rows<Strips::wide>(context, graph.targets, shape.heads, shape.width,
                         PrepareTarget{args, epilogue, saved, terms});
  for_each_row<Strips::wide>(context, graph.outgoing, shape.heads, shape.width,
                             GatherSource{args, graph.outgoing, terms});
  wide.finish();
}

}  // namespace cugat::cpu::CUGAT_ISA
