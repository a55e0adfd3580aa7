// Runs a grid on the host: one block at a time, each thread on a fiber, switching only where a
// thread must wait for others.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <source_location>

#include "tests/emulator/emulator.h"

// Those of the thread that is running.
extern uint3 threadIdx;
extern uint3 blockIdx;
extern dim3 blockDim;
extern dim3 gridDim;

namespace cugat::emulator {

constexpr int kWarpSize = 32;
using Site = std::source_location;

/// Calls `kernel` for every thread. Throws Violation if one breaks a rule.
void run_grid(dim3 grid, dim3 block, const std::function<void()>& kernel, Schedule schedule,
              std::uint32_t seed);

// ---- For the running thread ----

int lane_index();

/// Waits until every lane of `mask` is at `site` with that mask. Returns the `value` that
/// `source_lane` gave, or poison if it is not in the mask. For kVotes it returns a bit from each.
constexpr int kVotes = -1;
std::uint64_t exchange(unsigned mask, std::uint64_t value, int source_lane, Site site);

/// Waits until every thread of the block is at `site`.
void block_barrier(Site site);

/// The block's shared array that `key` stands for.
void* shared_array(const void* key, std::size_t bytes, std::size_t alignment);

/// Ends the kernel with a fault.
[[noreturn]] void trap(const char* reason, Site site);

}  // namespace cugat::emulator
