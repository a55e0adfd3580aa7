// CUB's radix sort. Unlike Thrust's it takes its scratch from the caller, so it can be captured.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>

#include "cugat/graph.h"

namespace cugat::cuda {

std::size_t sort_bytes(Index count);
/// `scratch` holds sort_bytes(count).
void sort(cudaStream_t stream, const float* keys, float* sorted, Index count, std::byte* scratch);

}  // namespace cugat::cuda
