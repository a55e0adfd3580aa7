// Dense projections. A large one goes to cuBLAS. A small one is bound by launches, so one of ours
// does the LayerNorm before it, both its products and its scores.
#include "kernels/cuda/dense/normalize.cuh"
#include "kernels/cuda/dense/scores.cuh"
#include "kernels/cuda/dense/tile.cuh"
#include "kernels/cuda/runtime/fusion.h"

namespace cugat::cuda {
namespace {

template <class Products>
struct ProjectTiles {
  using Score = ScoreRow<ProjectDense>;

  Grid grid;
  ProjectDense op;
  Lanes lanes;
  typename Products::Options options;
  Normalize before;  ///< With no rows if there is none.
  Lanes before_lanes;

  __device__ __forceinline__ void operator()(unsigned block) const {
    const Index rows = op.output.rows.computed(), side_rows = op.side.rows.computed();
    if (static_cast<Index>(block) * tile_rows(lanes) >= rows) return;
    if (before.rows > 0) normalize_inputs(block, rows);
    HeadSums<Score> scores[kTileRows];
    for (int slice = 0; slice < lanes.slices; ++slice) {
      const Lane lane = lanes.lane(slice);
      Tile<Products> side(lanes, lane, block, options);
      side.template add<false>(op.input, side_rows, op.inputs, op.side.weight);
      side.store(op.side.product, side_rows);

      Tile<Products> tile(lanes, lane, block, options);
      tile.template add<false>(op.input, rows, op.inputs, op.weight);
#pragma unroll
      for (int i = 0; i < kTileRows; ++i) {
        Score score(op, tile.row(i), lane);
        if (tile.row(i) < rows && lane.active) scores[i].finish(score, tile.sums[i]);
        if (slice == lanes.slices - 1) scores[i].close(op, tile.row(i), lanes, tile.row(i) < rows);
      }
    }
  }

  __device__ __forceinline__ void normalize_inputs(unsigned block, Index rows) const {
    const Index first = static_cast<Index>(block) * tile_rows(lanes);
    const Index end = smaller(first + tile_rows(lanes), rows);
    for (Index start = first; start < end; start += before_lanes.groups()) {
      const Index row = start + before_lanes.group();
      normalize_row(before, before_lanes, row, row < end);
    }
    __syncthreads();
  }
};

/// The scores and values, once `projected` is filled.
struct ScoreStoredRow : ScoreRow<ProjectDense> {
  using ScoreRow::ScoreRow;
  static constexpr bool kServesMany = false;

  __device__ __forceinline__ Pack<2> finish() const {
    return score(Float4::load(op_.output.projected, lane_.element(row_)));
  }
};

bool projects_directly(const Context& context, const ProjectDense& op) {
  return multiplier_of(*context.engine, op) != Multiplier::cublas;
}

}  // namespace

bool takes_whole_rows(const Context& context, const ProjectDense& op) {
  return projects_directly(context, op) && tile_lanes(op.output.heads, op.output.width).tiles == 1;
}

void project(const Context& context, const Normalize* before, const ProjectDense& op) {
  const Lanes lanes = tile_lanes(op.output.heads, op.output.width);
  with_products(multiplier_of(*context.engine, op), [&]<class Products>(Products, auto options) {
    ProjectTiles<Products> kernel{Grid::of(op.output.rows, tile_rows(lanes), lanes.tiles), op,
                                  lanes, options};
    if (before != nullptr) {
      kernel.before = *before;
      kernel.before_lanes = whole_row_lanes(*before);
    }
    launch(context, kernel);
  });
}

template <>
void run(const Context& context, const ScoreProjection& op) {
  const Projected& output = op.output;
  if (output.is_plain()) return;
  map_rows<ScoreStoredRow>(context, output.rows, output.heads, output.width,
                           ProjectDense{.output = output});
}

template <>
void run(const Context& context, const ProjectDense& op) {
  if (projects_directly(context, op)) return project(context, nullptr, op);
  if (op.side.rows > 0) multiply(context, side_product(op), op.side.rows);
  multiply(context, forward_product(op), op.output.rows);
  run(context, ScoreProjection{op.output});
}

}  // namespace cugat::cuda
