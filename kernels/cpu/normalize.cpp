// The residual and LayerNorm. Backward, each slab of rows sums the parameters' gradients for
// itself, and the slabs are then added in order.
#include "kernels/cpu/kernels.h"
#include "kernels/cpu/simd.h"
#include "kernels/cpu/workspace.h"

namespace cugat::cpu::CUGAT_ISA {
namespace {

/// Calls visit(part, column) for each vector of a row.
template <class Visit>
CUGAT_PORTABLE void for_each_vector(Index columns, Visit visit) {
  Index column = 0;
  for (; column + kLanes <= columns; column += kLanes) visit(Part(kLanes), column);
  if (column < columns) visit(Part(columns - column), column);
}

CUGAT_PORTABLE float lane_sum(Floats vector) {
  for (int distance = 1; distance < kLanes; distance *= 2) {
    vector += permute(vector, lane_numbers() ^ distance);
  }
  return vector[0];
}

CUGAT_PORTABLE void normalize_row(const Normalize& op, Index row) {
  const std::int64_t start = std::int64_t{row} * op.columns;
  float* stream = op.stream + start;
  Floats sums{};
  for_each_vector(op.columns, [&](const Part& part, Index column) {
    Floats vector = part.load(op.branch + start + column);
    if (op.earlier != nullptr) vector += part.load(op.earlier + start + column);
    part.store(stream + column, vector);
    sums += vector;
  });
  const float mean = lane_sum(sums) / static_cast<float>(op.features);

  Floats squares{};
  for_each_vector(op.columns, [&](const Part& part, Index column) {
    const Floats centred = part.load(stream + column) - mean;
    squares += lane_numbers() < op.columns - column ? centred * centred : Floats{};
  });
  const RowStatistics statistics = op.statistics[row] = op.statistics_of(mean, lane_sum(squares));

  for_each_vector(op.columns, [&](const Part& part, Index column) {
    const Floats unit = (part.load(stream + column) - mean) * statistics.inverse_deviation;
    part.store(op.normalized + start + column,
               unit * part.load(op.weight + column) + part.load(op.bias + column));
  });
}

/// Adds the row's share to `sums`: [2, columns], for the weight and then the bias.
CUGAT_PORTABLE void normalize_row_backward(const NormalizeBackward& op, Index row, float* sums) {
  const Normalize& forward = op.forward;
  const std::int64_t start = std::int64_t{row} * forward.columns;
  const RowStatistics statistics = forward.statistics[row];
  const auto unit_at = [&](const Part& part, Index column) {
    return (part.load(forward.stream + start + column) - statistics.mean) *
           statistics.inverse_deviation;
  };
  Floats scaled_sums{};
  Floats product_sums{};
  for_each_vector(forward.columns, [&](const Part& part, Index column) {
    const Floats scaled =
        part.load(op.grad_normalized + start + column) * part.load(forward.weight + column);
    scaled_sums += scaled;
    product_sums += scaled * unit_at(part, column);
  });
  const float scaled_mean = lane_sum(scaled_sums) / static_cast<float>(forward.features);
  const float product_mean = lane_sum(product_sums) / static_cast<float>(forward.features);

  for_each_vector(forward.columns, [&](const Part& part, Index column) {
    const Floats incoming = part.load(op.grad_normalized + start + column);
    const Floats unit = unit_at(part, column);
    Floats gradient =
        (incoming * part.load(forward.weight + column) - scaled_mean - unit * product_mean) *
        statistics.inverse_deviation;
    if (row < op.carried_rows) gradient += part.load(op.grad_stream + start + column);
    part.store(op.grad_stream + start + column, gradient);
    part.store(op.grad_branch + start + column, gradient);
    float* bias_sums = sums + forward.columns;
    part.store(sums + column, part.load(sums + column) + incoming * unit);
    part.store(bias_sums + column, part.load(bias_sums + column) + incoming);
  });
}

}  // namespace

template <>
void run(const Context& context, const Normalize& op) {
  for_each_range(context, op.rows.capacity, larger(8192 / op.columns, 1),
                 [&](Index begin, Index end) {
                   const Normalize local = op;
                   for (Index row = begin; row < end; ++row) normalize_row(local, row);
                 });
}

template <>
std::size_t workspace_bytes(const NormalizeBackward& op) {
  return 2 * sizeof(float) * op.forward.columns * slab_count(op.forward.rows);
}

template <>
void run(const Context& context, const NormalizeBackward& op) {
  const Index rows = op.forward.rows;
  const Index columns = op.forward.columns;
  const auto sums_of = [&](std::int64_t slab) {
    return reinterpret_cast<float*>(context.workspace) + slab * 2 * columns;
  };
  for_each_range(context, rows, slab_rows(rows), [&](Index begin, Index end) {
    const NormalizeBackward local = op;
    float* sums = sums_of(begin / slab_rows(rows));
    __builtin_memset(sums, 0, 2 * sizeof(float) * columns);
    for (Index row = begin; row < end; ++row) normalize_row_backward(local, row, sums);
  });
  for_each_vector(columns, [&](const Part& part, Index column) {
    Floats weight{};
    Floats bias{};
    for (Index slab = 0; slab < slab_count(rows); ++slab) {
      weight += part.load(sums_of(slab) + column);
      bias += part.load(sums_of(slab) + columns + column);
    }
    part.store(op.grad_weight + column, weight);
    part.store(op.grad_bias + column, bias);
  });
}

}  // namespace cugat::cpu::CUGAT_ISA
