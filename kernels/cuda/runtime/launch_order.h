#pragma once

#include <cuda_runtime.h>

namespace cugat::cuda {

/// Where a kernel is launched. A dependent one may start before the stream's previous kernel ends.
struct LaunchOrder {
  cudaStream_t stream;
  bool dependent;

  LaunchOrder(cudaStream_t on, bool early = false) : stream(on), dependent(early) {}
};

}  // namespace cugat::cuda
