// The three things that differ between nvcc and the emulated device of the tests: launching a
// kernel, declaring shared memory, and (in thrust.cuh) Thrust's execution policy.
#pragma once

#include <cuda_runtime.h>

#ifdef CUGAT_EMULATED
#include "tests/emulator/device.h"
#else

/// Declares `name` as `count` uninitialised objects of `Type` in the block's shared memory.
#define CUGAT_SHARED(Type, name, count)                                        \
  __shared__ alignas(Type) unsigned char name##_bytes[sizeof(Type) * (count)]; \
  Type* const name = reinterpret_cast<Type*>(name##_bytes)

namespace cugat::cuda {

template <class... Parameters, class... Arguments>
cudaError_t launch_kernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, cudaStream_t stream,
                          const Arguments&... arguments) {
  kernel<<<grid, block, 0, stream>>>(arguments...);
  return cudaGetLastError();
}

}  // namespace cugat::cuda
#endif
