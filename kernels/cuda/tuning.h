// Every launch shape that is a matter of tuning. Each value here is a guess, with its reason beside
// it; none comes from a measurement. `cugat-bench --tune` sweeps the table on the GPU at hand, and
// prints a measured one to paste in its place.
#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "cugat/graph.h"

namespace cugat::cuda {

inline constexpr int kWarpThreads = 32;
inline constexpr int kMaxBlockThreads = 256;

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
};

using Tuning = std::array<LaunchShape, 2>;

inline constexpr Tuning kTuning{{
    // A small graph should wait on its longest chain of loads, so long rows soon get a whole block.
    // A split costs a second launch, so it comes late.
    {1 << 18, 256, 32, 2048},
    // A large graph should fill the GPU anyway, and a lane group needs no merge.
    {std::numeric_limits<Index>::max(), 256, 128, 2048},
}};

constexpr const LaunchShape& launch_shape(const Tuning& tuning, Index edges) {
  return edges <= tuning.front().max_edges ? tuning.front() : tuning.back();
}

/// With up to this many edges, sources and targets, sorting on the host should take less time than
/// waiting for the launches that plan a graph on the device.
inline constexpr Index kMaxHostPlanned = 1 << 15;

/// Short rows are sorted by length only within windows of this many, so that rows which run
/// together have near numbers, and in a well-numbered graph find their neighbours in L2.
inline constexpr Index kWindowRows = 1 << 12;

/// Neighbours whose loads a lane has in flight together.
inline constexpr int kLoadsInFlight = 4;

/// Blocks in a sum over all rows: about four for each SM of an H100.
inline constexpr int kMaxSummingBlocks = 512;

/// A gather from host memory waits on the bus, which few blocks should keep full. More would hold
/// the SMs that the step beside it needs.
inline constexpr std::int64_t kHostGatherBlocks = 64;

/// The edges for which a lane group keeps gradients in shared memory, before its block adds them to
/// the gradient of the edge features' weight. With 16-bit rows that is 32 KiB a block.
inline constexpr int kStagedEdges = 4;

/// Each block has copies of that gradient, so a vast one gets fewer blocks: 64 MiB in all.
inline constexpr std::int64_t kMaxPartialFloats = 1 << 24;

/// Up to these sizes a dense projection should take little longer than the launches of cuBLAS and
/// of the kernels around it. One launch of ours then does the work of them all.
inline constexpr Index kMaxDirectRows = 1 << 16;
inline constexpr Index kMaxDirectWeights = 1 << 14;
inline constexpr std::int64_t kMaxDirectProducts = 1 << 28;  ///< Rows x weights.

/// The rows that a lane group of that launch multiplies together. More would read the weights less
/// often, and leave fewer blocks for a small graph.
inline constexpr int kTileRows = 2;

/// With more rows than this, a block of a weight's gradient takes 16 inputs and not 4, so that the
/// rows are read from L2 a quarter as often.
inline constexpr Index kMaxNarrowTileRows = 1 << 12;

/// Up to this many nodes, one launch that compares all pairs should beat a sort for ROC-AUC.
inline constexpr Index kMaxComparedNodes = 1 << 12;

}  // namespace cugat::cuda
