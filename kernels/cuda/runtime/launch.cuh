#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/cuda/runtime/context.h"
#include "kernels/cuda/runtime/instructions.cuh"
#include "kernels/cuda/runtime/runtime.h"
#include "kernels/cuda/runtime/tuning.h"

namespace cugat::cuda {

/// Launches a grid of `blocks` by `tiles`, unless it is empty. The kernel's first argument says
/// whether the launch is dependent, and it must begin with await_turn.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(bool, Parameters...), std::int64_t blocks, int tiles, int threads,
            const Context& context, const Arguments&... arguments) {
  if (blocks == 0) return;
  const dim3 grid(static_cast<unsigned>(blocks), static_cast<unsigned>(tiles));
  context.submit([=, order = context.order()] {
    check(launch_kernel(kernel, grid, dim3(threads), order, order.dependent, arguments...),
          "kernel launch");
  });
}

__device__ __forceinline__ void await_turn(bool dependent) {
  if (dependent) wait_for_previous_kernel();
}

/// Launches a thread for each of `count` elements, which it finds by element_index().
template <class... Parameters, class... Arguments>
void launch_elements(void (*kernel)(bool, Parameters...), std::int64_t count,
                     const Context& context, const Arguments&... arguments) {
  launch(kernel, ceil_div<std::int64_t>(count, kMaxBlockThreads), 1, kMaxBlockThreads, context,
         arguments...);
}

/// Calls `function` with std::true_type or std::false_type.
template <class Function>
void with_flag(bool flag, Function function) {
  flag ? function(std::true_type{}) : function(std::false_type{});
}

__device__ __forceinline__ std::int64_t element_index(unsigned block = blockIdx.x) {
  return std::int64_t{block} * blockDim.x + threadIdx.x;
}

}  // namespace cugat::cuda
