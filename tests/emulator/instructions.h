// kernels/cuda/runtime/instructions.cuh for the emulated device, with each instruction's rules.
#pragma once

#include <cuda_runtime.h>

#include "tests/emulator/scheduler.h"

namespace cugat::cuda {

/// In a dependent launch, device memory is closed until this is called, and every thread must call.
void wait_for_previous_kernel();

void prefetch(const void* global);
void evict_last(const void* line);
void evict_normally(const void* line);

/// The destination is poison until the copy has been waited for, which a thread must do.
void copy_async(uint4* shared, const uint4* global);
void commit_copies();
void complete_copies(int pending);
template <int kPending>
void wait_for_copies() {
  complete_copies(kPending);
}

unsigned round_to_tf32(float value);
void mma_tf32(float (&c)[4], uint4 a, uint2 b, emulator::Site site = emulator::Site::current());
void mma_bf16(float (&c)[4], uint4 a, uint2 b, emulator::Site site = emulator::Site::current());

}  // namespace cugat::cuda

namespace cugat::emulator {

/// Runs a thread's `body`, and then checks what it has left undone.
void run_thread(const std::function<void()>& body, bool dependent);

}  // namespace cugat::emulator
