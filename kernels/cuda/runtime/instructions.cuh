// The PTX instructions that CUDA C++ has no function for. The emulated device has its own, which
// check each one's rules. Built for a GPU that lacks one it is a trap, which CudaEngine keeps from
// being reached.
#pragma once

#include "kernels/cuda/runtime/platform.cuh"

#ifdef CUGAT_EMULATED
#include "tests/emulator/instructions.h"
#else

#if __CUDA_ARCH__ >= 800
#define CUGAT_FROM_SM_80(...) asm volatile(__VA_ARGS__)
#else
#define CUGAT_FROM_SM_80(...) __trap()
#endif

namespace cugat::cuda {

/// In a dependent launch, waits until the kernel before has ended, and lets the one after start.
/// A thread must call it before it touches global memory.
__device__ __forceinline__ void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#else
  __trap();
#endif
}

__device__ __forceinline__ void prefetch(const void* global) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(global)));
}

// These two take the start of a 128-byte line.
__device__ __forceinline__ void evict_last([[maybe_unused]] const void* line) {
  CUGAT_FROM_SM_80("prefetch.global.L2::evict_last [%0];" ::"l"(__cvta_generic_to_global(line)));
}
__device__ __forceinline__ void evict_normally([[maybe_unused]] const void* line) {
  CUGAT_FROM_SM_80(
      "applypriority.global.L2::evict_normal [%0], 128;" ::"l"(__cvta_generic_to_global(line)));
}

/// The copy may be read once its group has been committed and waited for.
__device__ __forceinline__ void copy_async([[maybe_unused]] uint4* shared,
                                           [[maybe_unused]] const uint4* global) {
  CUGAT_FROM_SM_80("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                       static_cast<unsigned>(__cvta_generic_to_shared(shared))),
                   "l"(__cvta_generic_to_global(global)) : "memory");
}
__device__ __forceinline__ void commit_copies() {
  CUGAT_FROM_SM_80("cp.async.commit_group;" :: : "memory");
}
/// Waits for all of this thread's groups but the latest `kPending`.
template <int kPending>
__device__ __forceinline__ void wait_for_copies() {
  CUGAT_FROM_SM_80("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
}

__device__ __forceinline__ unsigned round_to_tf32([[maybe_unused]] float value) {
  unsigned bits = 0;
  CUGAT_FROM_SM_80("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
  return bits;
}

// A warp's c[16, 8] += a[16, k] b[k, 8], in PTX's layout of fragments. k is 8 in TF32, 16 in bf16.
#define CUGAT_MMA(shape, type)                                                               \
  CUGAT_FROM_SM_80(                                                                          \
      "mma.sync.aligned." shape ".row.col.f32." type "." type                                \
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" : "+f"(c[0]),   \
      "+f"(c[1]), "+f"(c[2]), "+f"(c[3]) : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), \
      "r"(b.y))
__device__ __forceinline__ void mma_tf32([[maybe_unused]] float (&c)[4], [[maybe_unused]] uint4 a,
                                         [[maybe_unused]] uint2 b) {
  CUGAT_MMA("m16n8k8", "tf32");
}
__device__ __forceinline__ void mma_bf16([[maybe_unused]] float (&c)[4], [[maybe_unused]] uint4 a,
                                         [[maybe_unused]] uint2 b) {
  CUGAT_MMA("m16n8k16", "bf16");
}

}  // namespace cugat::cuda

#undef CUGAT_MMA
#undef CUGAT_FROM_SM_80
#endif
