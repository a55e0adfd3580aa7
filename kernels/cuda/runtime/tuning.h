// The sizes that kernels are compiled with. Each value here is a guess, with its reason beside it;
// none comes from a measurement. What `cugat autotune` can choose is in
// kernels/base/runtime/tuning.h.
#pragma once

#include <cstdint>

#include "kernels/base/runtime/tuning.h"

namespace cugat::cuda {

inline constexpr int kWarpThreads = 32;
inline constexpr int kMaxBlockThreads = 256;

/// With up to this many edges, sources and targets, sorting on the host should take less time than
/// waiting for the launches that plan a graph on the device.
inline constexpr Index kMaxHostPlanned = 1 << 15;

/// Short rows are sorted by length only within windows of this many, so that rows which run
/// together have near numbers, and in a well-numbered graph find their neighbours in L2.
inline constexpr Index kWindowRows = 1 << 12;
/// With more rows than this, long rows and their pieces go by windows too: they can hold half of a
/// graph's edges. A smaller graph fits in L2, and ends sooner if its longest rows start first.
inline constexpr Index kMaxCachedRows = 1 << 16;

/// Neighbours whose loads a lane has in flight together.
inline constexpr int kLoadsInFlight = 4;

/// A short row prefetches for the one this far down the work list. An H100 runs about 6,000 at
/// once, so that one starts soon after it ends.
inline constexpr Index kPrefetchedRows = 1 << 13;

/// The bytes of hubs' rows that are marked to stay in L2: a fifth of an A100's.
inline constexpr std::int64_t kMaxPersistingBytes = 8 << 20;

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
