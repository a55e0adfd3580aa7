// Kernels that are right give the right result; kernels with a planted fault are caught.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <numeric>
#include <span>

#include "tests/emulator/device.h"
#include "tests/emulator/fixture.h"

namespace cugat::emulator {
namespace {

using cuda::launch_kernel;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::IsNan;

constexpr unsigned kAllLanes = ~0U;
constexpr Schedule kSchedules[] = {Schedule::forward, Schedule::reversed, Schedule::random};

// ASan ends the process at the access itself; without it, the emulator finds the damage later.
#ifdef __SANITIZE_ADDRESS__
#define EXPECT_OVERRUN(launch, status, fragment) \
  EXPECT_DEATH(((launch), synchronize()), "use-after-poison")
#else
#define EXPECT_OVERRUN(launch, status, fragment) \
  EXPECT_FAULT(((launch), synchronize()), status, fragment)
#endif

class Kernels : public EmulatorTest {
 protected:
  cudaError_t run(void (*kernel)(), unsigned threads) {
    launch_kernel(kernel, 1, threads, stream);
    return synchronize();
  }

  /// Under how many schedules some thread's output is not 1.
  int wrong_schedules(void (*kernel)(float*, bool), bool synchronized, unsigned threads) {
    auto* const output = allocate<float>(std::size_t{2} * threads);
    return static_cast<int>(std::ranges::count_if(kSchedules, [&](Schedule schedule) {
      const ScopedSettings scope({.schedule = schedule});
      launch_kernel(kernel, 2, threads, stream, output, synchronized);
      return download(output, std::size_t{2} * threads) !=
             std::vector(std::size_t{2} * threads, 1.0F);
    }));
  }
};

__global__ void __launch_bounds__(64) shuffles(int* output) {
  const int lane = static_cast<int>(threadIdx.x % 32);
  int* const mine = output + std::size_t{4} * threadIdx.x;
  mine[0] = __shfl_sync(kAllLanes, lane, 11, 8);
  mine[1] = static_cast<int>(__shfl_xor_sync(kAllLanes, static_cast<double>(lane), 8, 8));
  mine[2] = static_cast<int>(__shfl_down_sync(kAllLanes, static_cast<float>(lane), 3, 16));
  mine[3] = lane;
  for (int step = 0; step <= lane / 16; ++step) {  // The halves make different numbers of calls.
    mine[3] += __shfl_xor_sync(0xFFFFU << (lane & 16), mine[3], 1);
  }
}

TEST_F(Kernels, ShufflesFollowTheProgrammingGuide) {
  int* const output = allocate<int>(256);
  for (const Schedule schedule : kSchedules) {
    const ScopedSettings scope({.schedule = schedule});
    launch_kernel(shuffles, 1, 64, stream, output);
    const std::vector<int> result = download(output, 256);
    for (std::size_t thread = 0; thread < 64; ++thread) {
      const int lane = static_cast<int>(thread % 32);
      EXPECT_THAT(std::span(&result[4 * thread], 4),
                  ElementsAre(lane / 8 * 8 + 3, lane & ~8, lane % 16 < 13 ? lane + 3 : lane,
                              (lane + (lane ^ 1)) * (1 + lane / 16)));
    }
  }
}

__global__ void take_turns(unsigned* counter, unsigned* turns) {
  turns[(blockIdx.y * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x] = atomicAdd(counter, 1);
}

TEST_F(Kernels, SchedulesOrderBlocksWarpsAndLanes) {
  const auto turns = [&](Settings settings) {
    const ScopedSettings scope(settings);
    auto* const output = allocate<unsigned>(210);
    launch_kernel(take_turns, dim3(1, 3), dim3(10, 7), stream, upload<unsigned>({0}), output);
    return download(output, 210);
  };
  std::vector<unsigned> rising(210);
  std::iota(rising.begin(), rising.end(), 0);
  EXPECT_EQ(turns({.schedule = Schedule::forward}), rising);
  EXPECT_EQ(turns({.schedule = Schedule::reversed}), std::vector(rising.rbegin(), rising.rend()));
  EXPECT_TRUE(std::ranges::is_permutation(turns({.seed = 1}), rising));
  EXPECT_EQ(turns({.seed = 1}), turns({.seed = 1}));
  EXPECT_NE(turns({.seed = 1}), turns({.seed = 2}));
}

__global__ void read_across_warps(float* output, bool synchronized) {
  CUGAT_SHARED(float, ones, 64);
  ones[threadIdx.x] = 1;
  if (synchronized) __syncthreads();
  output[blockIdx.x * 64 + threadIdx.x] = ones[threadIdx.x ^ 32];
}

TEST_F(Kernels, MissingBarrierShowsUnderEverySchedule) {
  EXPECT_EQ(wrong_schedules(read_across_warps, true, 64), 0);
  EXPECT_EQ(wrong_schedules(read_across_warps, false, 64), 3);
}

__global__ void read_earlier_lane(float* output, bool synchronized) {
  CUGAT_SHARED(float, ones, 32);
  ones[threadIdx.x] = 1;
  if (synchronized) __syncwarp();
  output[blockIdx.x * 32 + threadIdx.x] = ones[threadIdx.x / 2];
}

TEST_F(Kernels, MissingWarpBarrierShowsUnlessLanesRunForward) {
  EXPECT_EQ(wrong_schedules(read_earlier_lane, true, 32), 0);
  EXPECT_EQ(wrong_schedules(read_earlier_lane, false, 32), 2);
}

__global__ void read_unwritten(const float* global, float* output) {
  CUGAT_SHARED(float, shared, 1);
  float* const mine = output + std::size_t{5} * blockIdx.x;
  mine[0] = std::exchange(shared[0], 1.0F);
  mine[1] = __ldg(global);
  mine[2] = __half2float(*reinterpret_cast<const __half*>(global));
  mine[3] = __bfloat162float(*reinterpret_cast<const __nv_bfloat16*>(global));
  mine[4] = __shfl_xor_sync(1, 1.0F, 1);
}

TEST_F(Kernels, WhatWasNeverWrittenIsNan) {
  auto* const output = allocate<float>(15);
  launch_kernel(read_unwritten, 3, 1, stream, allocate<float>(1), output);
  EXPECT_THAT(download(output, 15), Each(IsNan()));
}

TEST_F(Kernels, WrongMasksAreCaught) {
  const auto early_exit = [] {
    if (threadIdx.x < 20) __shfl_xor_sync(kAllLanes, 1, 1);
  };
  EXPECT_FAULT(run(early_exit, 32), cudaErrorLaunchFailure, "lane 20, which has exited");
  EXPECT_FAULT(run([] { __syncwarp(); }, 8), cudaErrorLaunchFailure, "lane 8, which has exited");
  EXPECT_FAULT(run([] { __syncwarp(1); }, 2), cudaErrorLaunchFailure, "leaves out the calling");
  const auto two_masks = [] { __syncwarp(threadIdx.x == 0 ? 3 : 7); };
  EXPECT_FAULT(run(two_masks, 3), cudaErrorLaunchFailure, "with mask 0x7");
  const auto two_calls = [] {
    if (threadIdx.x == 0) __syncwarp();
    if (threadIdx.x != 0) __syncwarp();
  };
  EXPECT_FAULT(run(two_calls, 32), cudaErrorLaunchFailure, "lane 1, which is at ");
  const auto gone_ahead = [] {
    if (threadIdx.x == 0) __syncwarp();
    __syncthreads();
  };
  EXPECT_FAULT(run(gone_ahead, 32), cudaErrorLaunchFailure, "which is at the barrier");
  EXPECT_FAULT(run([] { __shfl_sync(1, 1, 0, 3); }, 1), cudaErrorLaunchFailure, "power of two");
}

TEST_F(Kernels, DivergentBarriersAreCaught) {
  const auto early_exit = [] {
    if (threadIdx.x < 40) __syncthreads();
  };
  EXPECT_FAULT(run(early_exit, 64), cudaErrorLaunchFailure, "thread (40,0,0), which has exited");
  const auto two_calls = [] {
    if (threadIdx.x < 32) __syncthreads();
    if (threadIdx.x >= 32) __syncthreads();
  };
  EXPECT_FAULT(run(two_calls, 64), cudaErrorLaunchFailure, "thread (32,0,0), which is at ");
  EXPECT_EQ(run([] { __syncthreads(); }, 1024), cudaSuccess);
}

__global__ void write_global(float* data, int index) { data[index] = 1; }

__global__ void write_shared(int index) {
  CUGAT_SHARED(float, shared, 5);
  shared[index] = 1;
}

TEST_F(Kernels, OverrunsAreCaught) {
  auto* const data = allocate<float>(5);
  EXPECT_OVERRUN(launch_kernel(write_global, 1, 1, stream, data, 5), cudaErrorIllegalAddress,
                 "past a device allocation of 20 bytes");
  EXPECT_OVERRUN(launch_kernel(write_global, 1, 1, stream, data, -1), cudaErrorIllegalAddress,
                 "before a device allocation of 20 bytes");
  EXPECT_OVERRUN(launch_kernel(write_shared, 1, 1, stream, 5), cudaErrorLaunchFailure,
                 "outside a shared array of 20 bytes");
}

__global__ void load_wide(const float* data) { __ldg(reinterpret_cast<const float4*>(data)); }

TEST_F(Kernels, MisalignedLoadIsCaughtAndEveryLaterCallFails) {
  launch_kernel(load_wide, 1, 1, stream, allocate<float>(8) + 2);
  EXPECT_EQ(synchronize(), cudaErrorLaunchFailure);
  EXPECT_FAULT(cudaSetDevice(0), cudaErrorLaunchFailure, "misaligned load");
}

TEST_F(Kernels, LimitsOfALaunchAreEnforced) {
  void (*const nothing)() = [] {};
  for (const auto& [grid, block] : std::vector<std::pair<dim3, dim3>>{
           {0, 1}, {{1, 65536}, 1}, {1, 1025}, {1, {64, 32}}, {1, {1, 1, 65}}}) {
    EXPECT_FAULT(launch_kernel(nothing, grid, block, stream), cudaErrorInvalidConfiguration,
                 "cannot launch");
  }
  const auto greedy = [] {
    CUGAT_SHARED(float, first, 12 << 10);
    CUGAT_SHARED(float, second, 1);
    first[0] = second[0];
  };
  EXPECT_FAULT(run(greedy, 1), cudaErrorLaunchFailure, "more than 49152 bytes of shared memory");
}

struct Nested {
  int size = 0;
  std::uintptr_t not_a_pointer = 0;
  struct {
    float scale = 1;
    const float* pointers[2];
  } inner;
};

TEST_F(Kernels, HostPointersAmongTheArgumentsAreCaught) {
  float host = 0;
  EXPECT_FAULT(launch_kernel(write_global, 1, 1, stream, &host, 0), cudaErrorInvalidValue,
               "host memory");
  void (*const nothing)(Nested) = [](Nested) {};
  Nested nested{.not_a_pointer = reinterpret_cast<std::uintptr_t>(&host),
                .inner = {.pointers = {allocate<float>(1), nullptr}}};
  EXPECT_EQ(launch_kernel(nothing, 1, 1, stream, nested), cudaSuccess);
  nested.inner.pointers[1] = &host;
  EXPECT_FAULT(launch_kernel(nothing, 1, 1, stream, nested), cudaErrorInvalidValue,
               "pointer 2 of the 2");

  const ScopedSettings scope({.unified_memory = true});
  launch_kernel(write_global, 1, 1, stream, &host, 0);
  EXPECT_EQ(host, 1);
}

}  // namespace
}  // namespace cugat::emulator
