// The launch of an Elementwise operation: see kernels/base/runtime/extent.h.
#pragma once

#include "kernels/cuda/runtime/launch.cuh"

namespace cugat::cuda {

template <class Op>
inline constexpr int kVisitors = 1;
template <class Op>
  requires requires { Op::kThreads; }
inline constexpr int kVisitors<Op> = Op::kThreads;

template <Elementwise Op>
__global__ void __launch_bounds__(kMaxBlockThreads)
    for_each_kernel(bool dependent, const __grid_constant__ Op op) {
  await_turn(dependent);
  const std::int64_t thread = element_index();
  if constexpr (requires { op.once(); }) {
    if (thread == 0) op.once();
  }
  const Extent extent = op.extent();
  if (thread / kVisitors<Op> >= extent.capacity) return;
  const auto index = static_cast<Index>(thread / kVisitors<Op>);
  if (index >= extent.live()) {
    if constexpr (requires { op.pad(index); }) op.pad(index);
  } else if constexpr (kVisitors<Op> > 1) {
    op.visit(index, {static_cast<Index>(thread % kVisitors<Op>), kVisitors<Op>});
  } else {
    op.visit(index);
  }
}

template <Elementwise Op>
void for_each(const Context& context, const Op& op) {
  const std::int64_t threads = std::int64_t{op.extent().capacity} * kVisitors<Op>;
  launch_elements(for_each_kernel<Op>, larger<std::int64_t>(threads, 1), context, op);
}

}  // namespace cugat::cuda
