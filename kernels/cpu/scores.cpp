// The backward pass of the scores. Each slab of rows sums the small parameters' gradients for
// itself, and the slabs are then added in order.
#include "kernels/cpu/rows.h"
#include "kernels/cpu/workspace.h"

namespace cugat::cpu::CUGAT_ISA {
namespace {

/// A slab holds five sums, each at most a row long.
constexpr std::int64_t kScoreSums = 5;

template <class S>
struct ParameterSums {
  ValuesOf<S> source;
  ValuesOf<S> target;
  ValuesOf<S> bias;
  Floats source_bias;
  Floats target_bias;

  CUGAT_PORTABLE void store(const S& strip, const ScoreParameters& scores,
                            float* layer_bias) const {
    strip.store(layer_bias, 0, bias);
    if (scores.source == nullptr) return;
    strip.store(scores.source, 0, source);
    strip.store(scores.target, 0, target);
    strip.store_heads(scores.source_bias, 0, source_bias);
    strip.store_heads(scores.target_bias, 0, target_bias);
  }

  CUGAT_PORTABLE void add(const S& strip, const ScoreParameters& scores, const float* layer_bias) {
    bias += strip.load(layer_bias);
    source += strip.load(scores.source);
    target += strip.load(scores.target);
    source_bias += strip.load_heads(scores.source_bias);
    target_bias += strip.load_heads(scores.target_bias);
  }
};

struct Slab {
  ScoreParameters scores;
  float* bias;

  CUGAT_PORTABLE Slab(const Context& context, Index slab, std::int64_t columns) {
    bias = reinterpret_cast<float*>(context.workspace) + slab * kScoreSums * columns;
    scores = {bias + columns, bias + 2 * columns, bias + 3 * columns, bias + 4 * columns};
  }
};

template <class S>
CUGAT_PORTABLE ParameterSums<S> sum_rows(const ScoresBackward op, const S& strip, Index begin,
                                         Index end) {
  const Projected& forward = op.forward;
  const DropoutMask mask(forward.dropout);
  ParameterSums<S> sums{};
  if (forward.parameters.source == nullptr &&
      !mask.active()) {  // The gradient is already the projection's.
    for (Index row = begin; row < smaller(end, op.targets.capacity); ++row)
      sums.bias += strip.load(op.grad_output, row);
    return sums;
  }
  for (Index row = begin; row < end; ++row) {
    const bool is_target = row < op.targets;
    ValuesOf<S> gradient = strip.dropped(strip.load(op.gradient, row), mask, row);
    if (is_target) sums.bias += strip.load(op.grad_output, row);
    if (forward.parameters.source != nullptr) {
      const Floats grad_source = strip.load_heads(op.grad_source_scores, row);
      const Floats grad_target =
          is_target ? strip.load_heads(op.grad_target_scores, row) : Floats{};
      const ValuesOf<S> projected = strip.load(forward.projected, row);
      gradient += strip.load(forward.parameters.source) * strip.spread(grad_source);
      gradient += strip.load(forward.parameters.target) * strip.spread(grad_target);
      sums.source += projected * strip.spread(grad_source);
      sums.target += projected * strip.spread(grad_target);
      sums.source_bias += grad_source;
      sums.target_bias += grad_target;
    }
    strip.store(op.gradient, row, gradient);
  }
  return sums;
}

}  // namespace

template <>
std::size_t workspace_bytes(const ScoresBackward& op) {
  return slab_count(op.forward.rows) * kScoreSums * op.forward.columns() * sizeof(float);
}

template <>
void run(const Context& context, const ScoresBackward& op) {
  const Projected& forward = op.forward;
  const Index grain = slab_rows(forward.rows);
  for_each_range(context, forward.rows.capacity, grain, [&](Index begin, Index end) {
    const Slab slab(context, begin / grain, forward.columns());
    for_each_wide_strip(forward.heads, forward.width, [&](const auto& strip) {
      sum_rows(op, strip, begin, end).store(strip, slab.scores, slab.bias);
    });
  });
  for_each_wide_strip(forward.heads, forward.width, [&]<class S>(const S& strip) {
    ParameterSums<S> total{};
    for (Index index = 0; index < ceil_div(forward.rows.capacity, grain); ++index) {
      const Slab slab(context, index, forward.columns());
      total.add(strip, slab.scores, slab.bias);
    }
    total.store(strip, op.grad_parameters, op.grad_bias);
  });
}

}  // namespace cugat::cpu::CUGAT_ISA
