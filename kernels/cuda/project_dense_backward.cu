// The gradients of a dense projection z = input weight:
//
//   grad input = grad z weight^T        grad weight = input^T grad z
//
// For a small projection one launch does both, with those of the side product, and with the work of
// its neighbours that fusion.cpp gives it. A large one goes to cuBLAS.
#include "kernels/cuda/fusion.h"
#include "kernels/cuda/prepare_target.cuh"
#include "kernels/cuda/scores_backward.cuh"
#include "kernels/cuda/tile.cuh"

namespace cugat::cuda {
namespace {

struct InputGradient {
  Grid grid;
  ProjectDenseBackward op;
  Lanes lanes;

  static InputGradient of(const ProjectDenseBackward& op) {
    const Lanes lanes = Tile::lanes_of(1, op.inputs);
    return {Grid::of(op.grad_input != nullptr ? op.rows : 0, Tile::block_rows(lanes)), op, lanes};
  }

  __device__ __forceinline__ void operator()(unsigned block) const {
    for (int slice = 0; slice < lanes.slices; ++slice) {
      const Lane lane = lanes.lane(slice);
      Tile tile(lanes, lane, block);
#pragma unroll
      for (int i = 0; i < kTileRows; ++i) {
        if (op.accumulate && tile.row(i) < op.rows && lane.active) {
          tile.sums[i] = Float4::load(op.grad_input, lane.element(tile.row(i)));
        }
      }
      tile.add<true>(op.grad_projected, op.rows, op.columns, op.weight);
      tile.add<true>(op.side.grad_product, op.side.rows, op.columns, op.side.weight);
      tile.store(op.grad_input, op.rows);
    }
  }
};

/// Four rows of a weight's gradient, in one lane's four columns.
struct alignas(16) Patch {
  Pack<4> rows[4]{};

  __device__ __forceinline__ void merge(const Patch& other) {
#pragma unroll
    for (int i = 0; i < 4; ++i) rows[i].add(other.rows[i]);
  }
};

/// A team of lane groups holds a piece of the gradient: one slice of its columns, and four of its
/// rows to a group. The teams of `slabs` blocks stride through the input's rows, and then merge.
struct WeightGradient {
  static constexpr int kTeamRows = 8;   ///< That a team loads together.
  static constexpr int kMaxSlabs = 32;  ///< One block merges them all.

  Grid grid;
  Multiply product;
  Lanes lanes;
  int team_groups;
  unsigned slabs;
  GridSum<Patch> sum;

  static WeightGradient of(const ProjectDenseBackward& op, SumSpace& space) {
    if (op.rows == 0) return {};
    const Lanes lanes(1, op.columns, 4);
    const int team_groups = op.rows <= kMaxNarrowTileRows ? 1 : 4;
    const int team_lanes = team_groups * lanes.group_lanes();
    const int pieces = ceil_div(op.inputs, 4 * team_groups) * lanes.slices;
    const int slabs = std::clamp(op.rows / (kMaxBlockThreads / team_lanes * kTeamRows), 1,
                                 std::min(kMaxSlabs, ceil_div(kMaxSummingBlocks / 2, pieces)));
    return {Grid::of(op.grad_weight != nullptr ? pieces * slabs : 0, 1),
            weight_product(op),
            lanes,
            team_groups,
            static_cast<unsigned>(slabs),
            space.take<Patch>(pieces, slabs, team_lanes)};
  }

  __device__ __forceinline__ void operator()(unsigned block) const {
    const Index inputs = product.rows, rows = product.depth;
    const auto piece = static_cast<int>(block / slabs), slab = static_cast<int>(block % slabs);
    const int teams = lanes.groups() / team_groups;
    const Index input = 4 * (piece / lanes.slices * team_groups + lanes.group() % team_groups);
    const Lane lane = lanes.lane(piece % lanes.slices);
    const bool holds = lane.active && input < inputs;

    Patch patch;
    const Index stride = static_cast<Index>(slabs) * teams;
#pragma unroll 1
    for (Index first = holds ? slab * teams + lanes.group() / team_groups : rows; first < rows;
         first += kTeamRows * stride) {
      Pack<4> features[kTeamRows], gradients[kTeamRows];
#pragma unroll
      for (int k = 0; k < kTeamRows; ++k) {
        const Index row = smaller(first + k * stride, rows - 1);  // No load waits behind a branch.
        features[k] = Float4::load(product.left, offset_of(row, inputs, input));
        gradients[k] = Float4::load(product.right, lane.element(row));
      }
      asm volatile("" ::: "memory");
#pragma unroll
      for (int k = 0; k < kTeamRows; ++k) {
        const Pack<4> gradient = first + k * stride < rows ? gradients[k] : Pack<4>{};
#pragma unroll
        for (int i = 0; i < 4; ++i) patch.rows[i].add(gradient, features[k][i]);
      }
    }
    if (!merge_grid(patch, team_groups * lanes.group_lanes(), sum, slab, slabs, piece) || !holds)
      return;
#pragma unroll
    for (int i = 0; i < 4; ++i)
      Float4::store(product.product, lane.element(input + i), patch.rows[i]);
  }
};

auto weight_gradients(const ProjectDenseBackward& op, SumSpace& space) {
  const WeightGradient main = WeightGradient::of(op, space);
  return beside(main, WeightGradient::of(side_backward(op), space));
}

}  // namespace

bool is_direct(const Context& context, const ProjectDenseBackward& op) {
  return uses_tiles(context, op.rows, op.inputs, op.columns, op.precision);
}

void project_backward(const Context& context, const ScoresBackward* scores,
                      const ProjectDenseBackward& op, const OnGraph<AttendBackward>* next) {
  SumSpace space = space_beside(context, next);
  const auto weights = weight_gradients(op, space);
  const InputGradient input = InputGradient::of(op);
  const auto rows =
      ThenPrepare<InputGradient>::of(context, input, Tile::block_rows(input.lanes), next);
  launch(context, beside(beside(weights, SumScores<false>::of(scores, space)), rows));
}

template <>
std::size_t workspace_bytes(const ProjectDenseBackward& op) {
  SumSpace space;
  if (fits_tiles(op.rows, op.inputs, op.columns)) weight_gradients(op, space);
  return space.bytes();
}

template <>
void run(const Context& context, const ProjectDenseBackward& op) {
  if (is_direct(context, op)) return project_backward(context, nullptr, op, nullptr);
  for_each_product(op, [&](const Multiply& product) { multiply(context, product); });
}

}  // namespace cugat::cuda
