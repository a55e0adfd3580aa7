// The losses of the ranker of links. The formulas are in kernels/base/links/ranking_loss.h.
//
// cuBLAS scores a tile of softmax rows against the shared negatives. One kernel turns the tile into
// its gradient in place, while it is still in L2, and two more products take that back to the
// vectors.
#include "kernels/cuda/runtime/lanes.cuh"
#include "kernels/cuda/runtime/launch.cuh"
#include "kernels/cuda/training/sum_visits.cuh"

namespace cugat::cuda {
namespace {

constexpr int kVectorLanes = 16;

/// The lanes that take one vector of UnitVectors. Those past the last vector stay for the shuffles.
class VectorLanes {
 public:
  __device__ __forceinline__ explicit VectorLanes(const UnitVectors& op)
      : vector(element_index() / kVectorLanes),
        width_(vector < std::int64_t{op.rows.computed()} * op.heads ? op.width : 0) {}

  /// Calls visit(offset) for each of this lane's packs.
  template <class Visit>
  __device__ __forceinline__ void for_each_pack(const Visit& visit) const {
    for (auto column = static_cast<Index>(threadIdx.x % kVectorLanes) * 4; column < width_;
         column += 4 * kVectorLanes) {
      visit(vector * width_ + column);
    }
  }

  __device__ __forceinline__ float dot(const float* one, const float* other) const {
    Pack<1> sum{};
    for_each_pack(
        [&](std::int64_t at) { sum[0] += Float4::load(one, at).dot(Float4::load(other, at)); });
    return sum_lanes(sum, kVectorLanes)[0];
  }

  __device__ __forceinline__ bool leads() const {
    return width_ > 0 && threadIdx.x % kVectorLanes == 0;
  }

  std::int64_t vector;

 private:
  Index width_;
};

__global__ void __launch_bounds__(kMaxBlockThreads)
    unit_vectors_kernel(bool dependent, const __grid_constant__ UnitVectors op) {
  await_turn(dependent);
  const VectorLanes lanes(op);
  const float factor = 1.0F / sqrtf(lanes.dot(op.input, op.input) + UnitVectors::kEpsilon);
  lanes.for_each_pack(
      [&](std::int64_t at) { Float4::store(op.unit, at, Float4::load(op.input, at) * factor); });
  if (lanes.leads()) op.inverse_lengths[lanes.vector] = factor;
}

__global__ void __launch_bounds__(kMaxBlockThreads)
    unit_vectors_backward_kernel(bool dependent, const __grid_constant__ UnitVectorsBackward op) {
  await_turn(dependent);
  const VectorLanes lanes(op.forward);
  const float along = lanes.dot(op.grad_unit, op.forward.unit);
  lanes.for_each_pack([&](std::int64_t at) {
    Pack<4> across = Float4::load(op.grad_unit, at);
    across.add(Float4::load(op.forward.unit, at), -along);
    Float4::store(op.grad_input, at, across * op.forward.inverse_lengths[lanes.vector]);
  });
}

/// A warp takes a row. It takes each exp twice, which costs less than storing it in between.
__global__ void __launch_bounds__(kMaxBlockThreads)
    softmax_tile_kernel(bool dependent, const __grid_constant__ SoftmaxTile op) {
  await_turn(dependent);
  if (element_index() / kWarpThreads >= op.rows) return;
  const auto row = static_cast<Index>(element_index() / kWarpThreads);
  const auto lane = static_cast<Index>(threadIdx.x % kWarpThreads);
  const float share = op.loss.row_share(op.first + row);
  if (share > 0) op.strike(row, {lane, kWarpThreads});
  __syncwarp();
  float* cosines = op.cosines(row);
  Pack<1> sum{};
  for (Index column = lane; share > 0 && column < op.columns(); column += kWarpThreads)
    sum[0] += expf(SoftmaxTile::exponent(cosines[column]));
  const float factor = op.finish(row, share, sum_lanes(sum, kWarpThreads)[0], lane == 0);
  for (Index column = lane; column < op.columns(); column += kWarpThreads)
    cosines[column] = factor * expf(SoftmaxTile::exponent(cosines[column]));
}

std::int64_t threads_of(const UnitVectors& op) {
  return std::int64_t{op.rows.capacity} * op.heads * kVectorLanes;
}

}  // namespace

template <>
void run(const Context& context, const UnitVectors& op) {
  launch_elements(unit_vectors_kernel, threads_of(op), context, op);
}

template <>
void run(const Context& context, const UnitVectorsBackward& op) {
  launch_elements(unit_vectors_backward_kernel, threads_of(op.forward), context, op);
}

template <>
void run(const Context& context, const SoftmaxTile& op) {
  launch_elements(softmax_tile_kernel, std::int64_t{op.rows} * kWarpThreads, context, op);
}

template <>
std::size_t workspace_bytes(const SoftmaxEdges& /*op*/) {
  return kSumVisitsBytes<SoftmaxEdges>;
}

template <>
void run(const Context& context, const SoftmaxEdges& op) {
  sum_visits</*kServesMany=*/false>(context, op);
}

template <>
std::size_t workspace_bytes(const ScorerLoss& /*op*/) {
  return kSumVisitsBytes<ScorerLoss>;
}

template <>
void run(const Context& context, const ScorerLoss& op) {
  sum_visits</*kServesMany=*/false>(context, op);
}

}  // namespace cugat::cuda
