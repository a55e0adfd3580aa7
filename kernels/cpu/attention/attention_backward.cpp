// Fused attention, backward. The gather sums weight x slope x mask x gradient as a vector, so a row
// takes one dot product with its values, not one for each edge.
#include "kernels/cpu/attention/edge_runs.h"
#include "kernels/cpu/attention/epilogue.h"
#include "kernels/cpu/attention/pieces.h"
#include "kernels/cpu/dense/tiles.h"
#include "kernels/cpu/dense/widened.h"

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

struct GatherSource {
  AttentionBackward args;
  Rows rows;
  const float* terms;
  Summed grad_values;
  Summed grad_scores;
  DropoutMask mask{args.forward.dropout};

  template <class S>
  CUGAT_PORTABLE void operator()(const S& strip, const WorkItem& item) const {
    const Scores& scores = args.forward.scores;
    const Floats own = strip.load_heads(scores.source, item.row);
    const auto dot_values = [&](const ValuesOf<S>& block) CUGAT_INLINED {
      return strip.head_sums(block * strip.load(args.forward.values, item.row));
    };

    Floats grad_score{};
    for_each_run(rows, item, [&](const EdgeRun& run) CUGAT_INLINED {
      Floats factors[2][kRunEdges];
      auto& [kept, sloped] = factors;
      const auto term = [&](Index i, Term which) CUGAT_INLINED {
        return strip.load_heads(terms, term_row(run.from(i).target, which));
      };
      for (Index i = 0; i < run.size; ++i) {
        prefetch_heads(strip, terms, term_row(run.ahead[i], kScore));
        prefetch_heads(strip, terms, term_row(run.ahead[i], kBaseline));
        const Floats score = edge_score(strip, own, term(i, kScore), scores, rows, run.begin + i);
        kept[i] = leaky_relu(score, scores.negative_slope) - term(i, kHighest);
        sloped[i] = leaky_slope(score, scores.negative_slope);
      }
      Floats baselines{};
      for (Index i = 0; i < run.size; ++i) {
        const Floats weight = exp(kept[i]) * term(i, kNormalizer);
        const Floats baseline = weight * sloped[i] * term(i, kBaseline);
        baselines += baseline;
        kept[i] =
            mask.active() ? weight * dropout_factors(mask, run.edge(i), strip.head()) : weight;
        sloped[i] *= kept[i];
        if (scores.edge != nullptr) {
          const Floats along = dot_values(strip.load(args.grad_output, run.from(i).target));
          strip.sum_into(args.grad_scores.edge, run.edge(i), sloped[i] * along, -baseline);
        }
      }
      ValuesOf<S> sums[2];
      run.weighted_sums(strip, args.grad_output, factors, sums);
      run.add_to(strip, grad_values.of(item), sums[0]);
      grad_score += dot_values(sums[1]);
      if (strip.first_slice()) grad_score -= baselines;
    });
    strip.sum_into(grad_scores.of(item), 0, grad_score);
  }
};

}  // namespace

__attribute__((noinline, flatten)) void prepare_tile(const OnGraph<AttendBackward>& op,
                                                     std::byte* workspace, Range targets) {
  const auto& [args, epilogue] = op.args;
  const Shape& shape = args.forward.shape;
  const PrepareTarget prepare{args, epilogue, Saved(args.forward.saved, op.graph.targets, shape),
                              reinterpret_cast<float*>(workspace)};
  for_each_wide_strip(shape.heads, shape.width, [&](const auto& strip) CUGAT_INLINED {
    for (Index target = targets.begin; target < targets.end; ++target) prepare(strip, target);
  });
}

void gather_sources(const Context& context, const OnGraph<AttendBackward>& op) {
  const AttentionBackward& args = op.args.args;
  const Shape& shape = args.forward.shape;
  const Partials partials(context.workspace, op.graph, shape);
  const GatherSource gather{args,
                            op.graph.outgoing,
                            reinterpret_cast<float*>(context.workspace),
                            {args.grad_values, partials.sums[0], shape},
                            {args.grad_scores.source, partials.head_sums[0], {shape.heads}}};
  for_each_piece<Strips::wide>(context, gather.rows, shape.heads, shape.width, gather);
  gather.grad_values.add_pieces(context, gather.rows);
  gather.grad_scores.add_pieces(context, gather.rows);
}

template <>
void run(const Context& context, const OnGraph<AttendBackward>& op) {
  const GraphView& graph = op.graph;
  OnGraph<AttendBackward> widened = op;
  AttentionBackward& args = widened.args.args;
  const Shape& shape = args.forward.shape;
  Widened wide(context, graph, shape);
  args.forward.values = wide.read(args.forward.values, graph.sources);
  args.grad_output = wide.read(args.grad_output, graph.targets);
  args.grad_values = wide.write(args.grad_values, graph.sources);
  if (shape.precision != Precision::fp32)
    args.forward.output = Saved(args.forward.saved, graph.targets, shape).unrounded_output;
  for_each_range(
      context, graph.targets, map_grain(shape.heads, shape.width),
      [&](Index begin, Index end) { prepare_tile(widened, context.workspace, {begin, end}); });
  gather_sources(context, widened);
  wide.finish();
}

}  // namespace cugat::cpu::CUGAT_ISA
