// The residual and LayerNorm. A row is a long chain of dependent sums, so each loop takes one link
// of it for all of a tile's rows, which the processor can then overlap.
#include "kernels/cpu/dense/chains.h"
#include "kernels/cpu/dense/tiles.h"
#include "kernels/cpu/runtime/simd.h"

namespace cugat::cpu::CUGAT_ISA {
namespace {

/// Calls visit(part, column) for each vector of a row.
template <class Visit>
CUGAT_PORTABLE void for_each_vector(std::int64_t columns, Visit visit) {
  constexpr std::int64_t kUnrolled = std::int64_t{4} * kLanes;
  std::int64_t column = 0;
  for (; column + kUnrolled <= columns; column += kUnrolled) {
#pragma GCC unroll 4
    for (std::int64_t at = 0; at < kUnrolled; at += kLanes) visit(Part(kLanes), column + at);
  }
  for (; column < columns; column += kLanes)
    visit(Part(static_cast<Index>(columns - column)), column);
}

CUGAT_PORTABLE float lane_sum(Floats vector) { return sum_runs(vector, kLanes)[0]; }

}  // namespace

__attribute__((noinline, flatten)) void normalize_tile(const Normalize& shared, Range rows) {
  const Normalize op = shared;  // A store cannot alias this copy, so it stays in registers.
  const std::int64_t columns = op.columns;
  for (Index row = rows.begin; row < rows.end; ++row) {
    const std::int64_t start = row * columns;
    Floats sums{};
    for_each_vector(columns, [&](const Part& part, std::int64_t column) {
      Floats vector = part.load(op.branch + start + column);
      if (op.earlier != nullptr) vector += part.load(op.earlier + start + column);
      part.store(op.stream + start + column, vector);
      sums += vector;
    });
    op.statistics[row].mean = lane_sum(sums) / static_cast<float>(op.features);
  }
  for (Index row = rows.begin; row < rows.end; ++row) {
    const float mean = op.statistics[row].mean;
    Floats squares{};
    for_each_vector(columns, [&](const Part& part, std::int64_t column) {
      const Floats centred = part.keep(part.load(op.stream + row * columns + column) - mean);
      squares += centred * centred;
    });
    op.statistics[row] = op.statistics_of(mean, lane_sum(squares));
  }
  for (Index row = rows.begin; row < rows.end; ++row) {
    const std::int64_t start = row * columns;
    const RowStatistics statistics = op.statistics[row];
    for_each_vector(columns, [&](const Part& part, std::int64_t column) {
      const Floats unit =
          (part.load(op.stream + start + column) - statistics.mean) * statistics.inverse_deviation;
      part.store(op.normalized + start + column,
                 unit * part.load(op.weight + column) + part.load(op.bias + column));
    });
  }
}

__attribute__((noinline, flatten)) void normalize_tile_backward(const NormalizeBackward& shared,
                                                                Range rows) {
  const NormalizeBackward op = shared;
  const Normalize& forward = op.forward;
  const std::int64_t columns = forward.columns;
  const auto unit_of = [&](const Part& part, std::int64_t at, const RowStatistics& statistics) {
    return (part.load(forward.stream + at) - statistics.mean) * statistics.inverse_deviation;
  };
  float scaled_means[kTileRows], product_means[kTileRows];
  for (Index row = rows.begin; row < rows.end; ++row) {
    const RowStatistics statistics = forward.statistics[row];
    Floats scaled_sums{}, product_sums{};
    for_each_vector(columns, [&](const Part& part, std::int64_t column) {
      const std::int64_t at = row * columns + column;
      const Floats scaled = part.load(op.grad_normalized + at) * part.load(forward.weight + column);
      scaled_sums += scaled;
      product_sums += scaled * unit_of(part, at, statistics);
    });
    scaled_means[row - rows.begin] = lane_sum(scaled_sums) / static_cast<float>(forward.features);
    product_means[row - rows.begin] = lane_sum(product_sums) / static_cast<float>(forward.features);
  }
  for (Index row = rows.begin; row < rows.end; ++row) {
    const RowStatistics statistics = forward.statistics[row];
    const float scaled_mean = scaled_means[row - rows.begin];
    const float product_mean = product_means[row - rows.begin];
    for_each_vector(columns, [&](const Part& part, std::int64_t column) {
      const std::int64_t at = row * columns + column;
      const Floats incoming = part.load(op.grad_normalized + at);
      const Floats unit = unit_of(part, at, statistics);
      Floats gradient =
          (incoming * part.load(forward.weight + column) - scaled_mean - unit * product_mean) *
          statistics.inverse_deviation;
      if (row < op.carried_rows) gradient += part.load(op.grad_stream + at);
      part.store(op.grad_stream + at, gradient);
      part.store(op.grad_branch + at, gradient);
      part.store(op.grad_weight + column, part.load(op.grad_weight + column) + incoming * unit);
      part.store(op.grad_bias + column, part.load(op.grad_bias + column) + incoming);
    });
  }
}

template <>
void run(const Context& context, const Normalize& op) {
  run_chain(context, ForwardChain{.rows = op.rows, .norm = &op});
}

template <>
std::size_t workspace_bytes(const NormalizeBackward& op) {
  return chain_bytes({.rows = op.forward.rows, .norm = &op});
}

template <>
void run(const Context& context, const NormalizeBackward& op) {
  run_chain(context, BackwardChain{.rows = op.forward.rows, .norm = &op});
}

}  // namespace cugat::cpu::CUGAT_ISA
