// The scores of a dense projection, and the backward pass of any projection's.
#include "kernels/cpu/dense/scores.h"

#include "kernels/cpu/dense/chains.h"
#include "kernels/cpu/dense/tiles.h"

namespace cugat::cpu::CUGAT_ISA {
namespace {

/// Adds rows to a parameter's gradient. One sum at a time stays in the registers.
template <class S, class Term>
CUGAT_PORTABLE void add_rows(const S& strip, float* gradient, Range rows, Term term) {
  ValuesOf<S> sum = strip.load(gradient);
  for (Index row = rows.begin; row < rows.end; ++row) sum += term(row);
  strip.store(gradient, 0, sum);
}

template <class S>
CUGAT_PORTABLE void score_strip_backward(const ScoresBackward& op, const S& strip, Range rows) {
  const Projected& forward = op.forward;
  const Range targets = rows.below(op.targets);
  add_rows(strip, op.grad_bias, targets,
           [&](Index row) CUGAT_INLINED { return strip.load(op.grad_output, row); });
  if (!op.changes_gradient()) return;

  const bool scored = forward.parameters.source != nullptr;
  const DropoutMask mask(forward.dropout);
  for (Index row = rows.begin; row < rows.end; ++row) {
    ValuesOf<S> gradient = strip.dropped(strip.load(op.gradient, row), mask, row);
    if (scored) {
      gradient += strip.load(forward.parameters.source) *
                  strip.spread(strip.load_heads(op.grad_source_scores, row));
    }
    if (scored && row < op.targets) {
      gradient += strip.load(forward.parameters.target) *
                  strip.spread(strip.load_heads(op.grad_target_scores, row));
    }
    strip.store(op.gradient, row, gradient);
  }
  if (!scored) return;

  const auto add_side = [&](const float* grad_scores, Range of, float* grad_vector,
                            float* grad_bias) CUGAT_INLINED {
    Floats bias = strip.load_heads(grad_bias);
    add_rows(strip, grad_vector, of, [&](Index row) CUGAT_INLINED {
      const Floats grad_score = strip.load_heads(grad_scores, row);
      bias += grad_score;
      return strip.load(forward.projected, row) * strip.spread(grad_score);
    });
    if (strip.first_slice()) strip.store_heads(grad_bias, 0, bias);
  };
  const ScoreParameters& grad = op.grad_parameters;
  add_side(op.grad_source_scores, rows, grad.source, grad.source_bias);
  add_side(op.grad_target_scores, targets, grad.target, grad.target_bias);
}

}  // namespace

__attribute__((noinline, flatten)) void score_tile(const Projected& output, Range rows) {
  const ScoreRow score{output};
  for_each_wide_strip(output.heads, output.width, [&](const auto& strip) CUGAT_INLINED {
    for (Index row = rows.begin; row < rows.end; ++row)
      score(strip, row, strip.load(score.output.projected, row));
  });
}

__attribute__((noinline, flatten)) void score_tile_backward(const ScoresBackward& op, Range rows) {
  const ScoresBackward local = op;  // A store cannot alias this copy, so it stays in registers.
  for_each_wide_strip(op.forward.heads, op.forward.width, [&](const auto& strip) CUGAT_INLINED {
    score_strip_backward(local, strip, rows);
  });
}

template <>
void run(const Context& context, const ScoreProjection& op) {
  for_each_range<Index>(context, op.output.rows, kTileRows,
                        [&](Index begin, Index end) { score_tile(op.output, {begin, end}); });
}

template <>
std::size_t workspace_bytes(const ScoresBackward& op) {
  return chain_bytes({.rows = op.forward.rows, .scores = &op});
}

template <>
void run(const Context& context, const ScoresBackward& op) {
  run_chain(context, BackwardChain{.rows = op.forward.rows, .scores = &op});
}

}  // namespace cugat::cpu::CUGAT_ISA
