// The choices that depend on the GPU at hand. The defaults are the plain path; `cugat autotune`
// checks and times the others on the user's card. The CPU ignores them all.
#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "cugat/graph.h"

namespace cugat {

/// How a plan divides rows among blocks.
struct LaunchShape {
  Index max_edges;     ///< The shape serves graphs of up to this many edges.
  int block_threads;   ///< 32, 64, 128 or 256.
  Index packed_edges;  ///< A row of up to this many edges takes one lane group; a longer, a block.
  Index chunk_edges;   ///< A row longer than this is split into blocks of at most this many.

  /// The most edges that one block is given, when a row takes `group_lanes` lanes.
  constexpr std::int64_t block_edges(int group_lanes) const {
    const std::int64_t packed = std::int64_t{block_threads / group_lanes} * packed_edges;
    return packed > chunk_edges ? packed : chunk_edges;
  }
  bool operator==(const LaunchShape&) const = default;
};

using LaunchShapes = std::array<LaunchShape, 2>;

inline constexpr LaunchShapes kLaunchShapes{{
    // A small graph should wait on its longest chain of loads, so long rows soon get a whole block.
    // A split costs a second launch, so it comes late.
    {1 << 18, 256, 32, 2048},
    // A large graph should fill the GPU anyway, and a lane group needs no merge.
    {std::numeric_limits<Index>::max(), 256, 128, 2048},
}};

constexpr const LaunchShape& launch_shape(const LaunchShapes& shapes, Index edges) {
  return edges <= shapes.front().max_edges ? shapes.front() : shapes.back();
}

/// A variant that the card lacks is the plain path there.
struct Tuning {
  // These change only when and where work is done, so results keep their bits.
  bool dependent_launch = false;  ///< A kernel starts while the one before it ends. From sm_90.
  bool async_gathers = false;     ///< Attention gathers rows by cp.async. From sm_80.
  bool streaming_stores = false;  ///< Attention's outputs are marked to leave L2 first.
  bool persisting_hubs = false;   ///< The rows of hubs are marked to leave L2 last. From sm_80.
  bool tight_registers = false;   ///< Attention is bounded to fit one more block on an SM.
  bool forked_validation = true;  ///< Validation runs beside the next epoch's training step.

  // These change the order of sums, or how their terms are rounded.
  bool tensor_tiles = false;     ///< Our tiles do TF32 and bf16 products, not cuBLAS. From sm_80.
  bool cublas_products = false;  ///< cuBLAS does the small fp32 products too.
  LaunchShapes shapes = kLaunchShapes;

  bool operator==(const Tuning&) const = default;
};

}  // namespace cugat
