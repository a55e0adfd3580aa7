// What differs between nvcc and the emulated device of the tests: launching a kernel and declaring
// shared memory. thrust.cuh and instructions.cuh have the rest.
#pragma once

#include <cuda_runtime.h>

#include "kernels/cuda/runtime/launch_order.h"

#ifdef CUGAT_EMULATED
#include "tests/emulator/device.h"
#else

/// Declares `name` as `count` uninitialised objects of `Type` in the block's shared memory.
#define CUGAT_SHARED(Type, name, count)                                        \
  __shared__ alignas(Type) unsigned char name##_bytes[sizeof(Type) * (count)]; \
  Type* const name = reinterpret_cast<Type*>(name##_bytes)

namespace cugat::cuda {

template <class... Parameters, class... Arguments>
cudaError_t launch_kernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, LaunchOrder order,
                          const Arguments&... arguments) {
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{grid, block, 0, order.stream, &early, order.dependent ? 1U : 0U};
  cudaLaunchKernelEx(&config, kernel, arguments...);
  return cudaGetLastError();
}

}  // namespace cugat::cuda
#endif
