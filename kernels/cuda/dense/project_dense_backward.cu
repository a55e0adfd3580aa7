// The gradients of a dense projection z = input weight:
//
//   grad input = grad z weight^T        grad weight = input^T grad z
//
// For a small projection one launch does both, with those of the side product, and with the work of
// its neighbours that fusion.cpp gives it. A large one goes to cuBLAS.
#include "kernels/cuda/attention/prepare_target.cuh"
#include "kernels/cuda/dense/scores_backward.cuh"
#include "kernels/cuda/dense/tile.cuh"
#include "kernels/cuda/runtime/fusion.h"

namespace cugat::cuda {
namespace {

template <class Products>
struct InputGradient {
  /// One of the two products that are summed.
  struct Term {
    RowCount rows;
    const float* gradient;
    const float* weight;
  };

  Grid grid;
  Term main, side;
  Index columns;
  bool accumulate;
  typename Products::Options options;
  float* grad_input;
  Lanes lanes;

  static InputGradient of(const ProjectDenseBackward& op, typename Products::Options options) {
    const Lanes lanes = tile_lanes(1, op.inputs);
    return {Grid::of(op.grad_input != nullptr ? op.rows.capacity : 0, tile_rows(lanes)),
            {op.rows, op.grad_projected, op.weight},
            {op.side.rows, op.side.grad_product, op.side.weight},
            op.columns,
            op.accumulate,
            options,
            op.grad_input,
            lanes};
  }

  __device__ __forceinline__ void operator()(unsigned block) const {
    const Index rows = main.rows.computed(), side_rows = side.rows.computed();
    for (int slice = 0; slice < lanes.slices; ++slice) {
      const Lane lane = lanes.lane(slice);
      Tile<Products> tile(lanes, lane, block, options);
#pragma unroll
      for (int i = 0; i < kTileRows; ++i) {
        if (accumulate && tile.row(i) < rows && lane.active) {
          tile.sums[i] = Float4::load(grad_input, lane.element(tile.row(i)));
        }
      }
      tile.template add<true>(main.gradient, rows, columns, main.weight);
      tile.template add<true>(side.gradient, side_rows, columns, side.weight);
      tile.store(grad_input, rows);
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
/// rows to a group. The teams of many blocks stride through the input's rows. Then each run of
/// `run_blocks` blocks merges, and then the runs do, so that no block has much to merge.
struct WeightGradient {
  static constexpr int kTeamRows = 8;  ///< That a team loads together.
  static constexpr int kMaxRunBlocks = 32;
  static constexpr int kLeastTurns = 4;  ///< Of each team, if there is a second round of merging.

  Grid grid;
  RowCount count;
  Index inputs;
  int team_groups;
  const float* input_rows;
  const float* grad_projected;
  float* grad_weight;
  Lanes lanes;
  std::uint16_t run_blocks, runs;
  GridSum<Patch> run_sums, sum;

  static WeightGradient of(const ProjectDenseBackward& op, SumSpace& space) {
    if (op.rows == 0) return {};
    const Lanes lanes(1, op.columns, 4);
    const int team_groups = op.rows <= kMaxNarrowTileRows ? 1 : 4;
    const int team_lanes = team_groups * lanes.group_lanes();
    const int pieces = ceil_div(op.inputs, 4 * team_groups) * lanes.slices;
    const int turns = op.rows / (kMaxBlockThreads / team_lanes * kTeamRows);
    const int run_blocks =
        std::clamp(turns, 1, std::min(kMaxRunBlocks, ceil_div(kMaxSummingBlocks / 2, pieces)));
    const int runs = std::clamp(turns / (run_blocks * kLeastTurns), 1,
                                std::max(kMaxSummingBlocks / (pieces * run_blocks), 1));
    return {Grid::of(op.grad_weight != nullptr ? pieces * runs * run_blocks : 0, 1),
            op.rows,
            op.inputs,
            team_groups,
            op.input,
            op.grad_projected,
            op.grad_weight,
            lanes,
            static_cast<std::uint16_t>(run_blocks),
            static_cast<std::uint16_t>(runs),
            space.take<Patch>(std::int64_t{pieces} * runs, run_blocks, team_lanes),
            space.take<Patch>(runs > 1 ? pieces : 0, runs, team_lanes)};
  }

  __device__ __forceinline__ void operator()(unsigned block) const {
    const Index rows = count.computed();
    const unsigned slabs = run_blocks * runs;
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
        features[k] = Float4::load(input_rows, offset_of(row, inputs, input));
        gradients[k] = Float4::load(grad_projected, lane.element(row));
      }
      asm volatile("" ::: "memory");
#pragma unroll
      for (int k = 0; k < kTeamRows; ++k) {
        const Pack<4> gradient = first + k * stride < rows ? gradients[k] : Pack<4>{};
#pragma unroll
        for (int i = 0; i < 4; ++i) patch.rows[i].add(gradient, features[k][i]);
      }
    }
    const int team_lanes = team_groups * lanes.group_lanes();
    const bool first_team = static_cast<int>(threadIdx.x) < team_lanes;
    if (!merge_blocks(patch, team_lanes, run_sums, block % run_blocks, run_blocks,
                      block / run_blocks))
      return;
    if (runs > 1) {
      if (!first_team) patch = {};
      if (!merge_blocks(patch, team_lanes, sum, slab / run_blocks, runs, piece)) return;
    }
    if (!first_team || !holds) return;
#pragma unroll
    for (int i = 0; i < 4; ++i) Float4::store(grad_weight, lane.element(input + i), patch.rows[i]);
  }
};

auto weight_gradients(const ProjectDenseBackward& op, SumSpace& space) {
  const WeightGradient main = WeightGradient::of(op, space);
  return beside(main, WeightGradient::of(side_backward(op), space));
}

}  // namespace

bool is_direct(const Context& context, const ProjectDenseBackward& op) {
  return multiplier_of(*context.engine, op) != Multiplier::cublas;
}

void project_backward(const Context& context, const ScoresBackward* scores,
                      const ProjectDenseBackward& op, const OnGraph<AttendBackward>* next) {
  SumSpace space = space_beside(context, next);
  const auto weights = weight_gradients(op, space);
  const auto sums = beside(weights, SumScores<false>::of(scores, space));
  with_products(multiplier_of(*context.engine, op), [&]<class Products>(Products, auto options) {
    using Input = InputGradient<Products>;
    const Input input = Input::of(op, options);
    launch(context,
           beside(sums, ThenPrepare<Input>::of(context, input, tile_rows(input.lanes), next)));
  });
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
  for (const ProjectDenseBackward& part : {op, side_backward(op)}) {
    if (part.rows == 0) continue;
    if (part.grad_weight != nullptr) multiply(context, weight_product(part), part.rows);
    if (part.grad_input != nullptr) multiply(context, input_product(part), part.rows);
  }
}

}  // namespace cugat::cuda
