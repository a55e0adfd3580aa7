#pragma once

#include <cuda_runtime.h>

#include <string>

#include "kernels/base/runtime/fail.h"

namespace cugat::emulator {

/// A broken rule, on its way to the API call that reports it.
struct Violation {
  cudaError_t error;
  std::string message;  ///< Empty if there is nothing new to tell.
};

template <class... Parts>
[[noreturn]] void violate(cudaError_t error, const Parts&... parts) {
  throw Violation{error, text(parts...)};
}

/// A rule about a call's arguments or order.
template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) violate(cudaErrorInvalidValue, parts...);
}

}  // namespace cugat::emulator
