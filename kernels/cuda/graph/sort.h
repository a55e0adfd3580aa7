// CUB's radix sort and scan. Unlike Thrust's they take their scratch from the caller, so they can
// be captured.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>

#include "cugat/graph.h"

namespace cugat::cuda {

std::size_t sort_bytes(Index count);
/// `scratch` holds sort_bytes(count).
void sort(cudaStream_t stream, const float* keys, float* sorted, Index count, std::byte* scratch);

std::size_t sort_pairs_bytes(Index count, int bits);
/// Stable, by keys that are not negative and have at most `bits` bits.
void sort_pairs(cudaStream_t stream, const Index* keys, Index* sorted_keys, const Index* values,
                Index* sorted_values, Index count, int bits, std::byte* scratch);

std::size_t scan_bytes(Index count);
/// The inclusive sum, in place.
void scan(cudaStream_t stream, Index* values, Index count, std::byte* scratch);

}  // namespace cugat::cuda
