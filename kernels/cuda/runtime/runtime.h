// Errors and ownership for the CUDA runtime and its libraries.
#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <type_traits>

namespace cugat::cuda {

/// Throws an Error that names `what` unless `status` is success.
void check(cudaError_t status, const char* what);

template <auto destroy>
struct Destroy {
  void operator()(auto* handle) const { destroy(handle); }
};

/// Owns a handle, as in Owned<cudaStream_t, cudaStreamDestroy>.
template <class Handle, auto destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy<destroy>>;

}  // namespace cugat::cuda
