// Dense projections. Most go to cuBLAS. A small one, such as Cora's second layer, takes one launch
// of ours each way: its weights fit in L1, and its time goes to launch latency, not arithmetic.
#include "kernels/cuda/engine.h"
#include "kernels/cuda/scores.cuh"

namespace cugat::cuda {
namespace {

struct ProjectDenseRow : ScoreRow<ProjectDense> {
  using ScoreRow::ScoreRow;

  __device__ __forceinline__ Pack<2> finish() const {
    Pack<4> sum{};
#pragma unroll 4
    for (Index input = 0; input < op_.inputs; input += 4) {
      const Pack<4> features = Float4::load(op_.input, std::int64_t{row_} * op_.inputs + input);
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        sum.add(Float4::load(op_.weight, lane_.element(input + i)), features[i]);
      }
    }
    return store_and_score(sum);
  }
};

/// The scores and values, once cuBLAS has filled `projected`.
struct ScoreStoredRow : ScoreRow<ProjectDense> {
  using ScoreRow::ScoreRow;

  __device__ __forceinline__ Pack<2> finish() const {
    return score(Float4::load(op_.output.projected, lane_.element(row_)));
  }
};

/// grad weight_k = sum_j input_jk grad z_j, by a block whose lane groups stride through the rows.
__device__ __forceinline__ void sum_weight_gradient(const ProjectDenseBackward& op,
                                                    const Lanes& lanes, Index input) {
  for (int slice = 0; slice < lanes.slices; ++slice) {
    const Lane lane = lanes.lane(slice);
    Pack<4> sum{};
#pragma unroll 4
    for (Index row = lanes.group(); row < op.rows; row += lanes.groups()) {
      sum.add(Float4::load(op.grad_projected, lane.element(row)),
              op.input[offset_of(row, op.inputs, input)]);
    }
    merge_block(sum, lanes.group_lanes());
    if (lanes.group() == 0 && lane.active) Float4::store(op.grad_weight, lane.element(input), sum);
  }
}

/// grad input_jk = grad z_j . weight_k, by one thread.
__device__ __forceinline__ void write_input_gradient(const ProjectDenseBackward& op,
                                                     Index element) {
  const std::int64_t row = element / op.inputs;
  const std::int64_t input = element % op.inputs;
  if (row >= op.rows) return;
  float sum = 0.0F;
#pragma unroll 2
  for (Index column = 0; column < op.columns; column += 4) {
    sum += Float4::load(op.grad_projected, row * op.columns + column)
               .dot(Float4::load(op.weight, input * op.columns + column));
  }
  op.grad_input[element] = sum;
}

/// The first `inputs` blocks give the weight's gradient, and the rest the input's.
__global__ void __launch_bounds__(kMaxBlockThreads)
    project_dense_backward_kernel(const ProjectDenseBackward op, const Lanes lanes) {
  const auto block = static_cast<Index>(blockIdx.x);
  if (block < op.inputs) {
    sum_weight_gradient(op, lanes, block);
  } else {
    write_input_gradient(op,
                         (block - op.inputs) * kMaxBlockThreads + static_cast<Index>(threadIdx.x));
  }
}

static_assert(std::int64_t{kMaxDirectOutputs} * kMaxDirectWeights < 1LL << 31,
              "elements of the input are counted in 32 bits");

bool is_direct(const Context& context, Index rows, Index inputs, Index columns) {
  return context.engine->execution().projection != Projection::cublas &&
         std::int64_t{rows} * columns <= kMaxDirectOutputs &&
         std::int64_t{inputs} * columns <= kMaxDirectWeights;
}

}  // namespace

// The engine holds cuBLAS's workspace, and the direct kernels need none.
template <>
std::size_t workspace_bytes(const Multiply& /*op*/) {
  return 0;
}
template <>
std::size_t workspace_bytes(const ProjectDenseBackward& /*op*/) {
  return 0;
}

template <>
void run(const Context& context, const Multiply& op) {
  context.engine->multiply(op);
}

template <>
void run(const Context& context, const ProjectDense& op) {
  const Projected& output = op.output;
  if (is_direct(context, output.rows, op.inputs, output.columns())) {
    return map_rows<ProjectDenseRow>(context, output.rows, output.heads, output.width, op);
  }
  context.engine->multiply(forward_product(op));
  if (output.is_plain()) return;
  map_rows<ScoreStoredRow>(context, output.rows, output.heads, output.width, op);
}

template <>
void run(const Context& context, const ProjectDenseBackward& op) {
  if (!is_direct(context, op.rows, op.inputs, op.columns)) {
    context.engine->multiply(weight_product(op));
    if (op.grad_input != nullptr) context.engine->multiply(input_product(op));
    return;
  }
  const Index elements = op.grad_input != nullptr ? op.rows * op.inputs : 0;
  launch(project_dense_backward_kernel, op.inputs + ceil_div(elements, kMaxBlockThreads), 1,
         kMaxBlockThreads, context, op, Lanes(1, op.columns, 4));
}

}  // namespace cugat::cuda
