#pragma once

#include <cuda_runtime.h>

namespace cugat::emulator {

/// Drains `stream`, then lets this thread touch device memory until it is destroyed: how Thrust's
/// host algorithms stand in for its device ones. Throws Error during a capture.
class HostAccess {
 public:
  explicit HostAccess(cudaStream_t stream);
  HostAccess(const HostAccess&) = delete;
  HostAccess& operator=(const HostAccess&) = delete;
  ~HostAccess();
};

}  // namespace cugat::emulator
