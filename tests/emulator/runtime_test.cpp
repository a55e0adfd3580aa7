// Misuse of memory, streams and capture is caught.
#include <thread>

#include "tests/emulator/device.h"
#include "tests/emulator/fixture.h"
#include "tests/emulator/host_access.h"
#include "tests/support/files.h"

namespace cugat::emulator {
namespace {

using ::testing::ElementsAre;

__global__ void append_digit(int* number, int digit) { *number = *number * 10 + digit; }

class Runtime : public EmulatorTest {
 protected:
  Runtime() {
    cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
    cudaEventCreate(&event);
  }
  ~Runtime() override {
    cudaEventDestroy(event);
    cudaStreamDestroy(side);
    if (executable != nullptr) cudaGraphExecDestroy(executable);
  }

  cudaError_t append(int digit, cudaStream_t where) const {
    return cuda::launch_kernel(append_digit, 1, 1, where, number, digit);
  }
  int result() { return download(number, 1)[0]; }

  cudaError_t order(cudaStream_t first, cudaStream_t second) const {
    cudaEventRecord(event, first);
    return cudaStreamWaitEvent(second, event);
  }

  cudaError_t end_capture() {
    cudaGraph_t graph = nullptr;
    if (const cudaError_t error = cudaStreamEndCapture(stream, &graph)) return error;
    cudaGraphInstantiate(&executable, graph);
    return cudaGraphDestroy(graph);
  }

  int* number = upload<int>({0});
  cudaStream_t side = nullptr;
  cudaEvent_t event = nullptr;
  cudaGraphExec_t executable = nullptr;
};

TEST_F(Runtime, HostCannotTouchDeviceMemory) {
  append(7, stream);
  EXPECT_DEATH(*static_cast<volatile int*>(number) = 1, "");
  const HostAccess access(stream);
  EXPECT_EQ(*number, 7);
}

TEST_F(Runtime, MissingSynchronizationLeavesTheResultStale) {
  int host = -1;
  append(7, stream);
  cudaMemcpyAsync(&host, number, sizeof host, cudaMemcpyDeviceToHost, stream);
  cudaStreamSynchronize(side);
  cudaStreamSynchronize(nullptr);
  EXPECT_EQ(host, -1);
  synchronize();
  EXPECT_EQ(host, 7);
}

TEST_F(Runtime, PageableSourcesAreReadAtOnceAndPinnedOnesLater) {
  int pageable = 0;
  int* pinned = nullptr;
  cudaMallocHost(&pinned, sizeof(int));
  for (int* source : {&pageable, pinned}) {
    *source = 1;
    cudaMemcpyAsync(number, source, sizeof(int), cudaMemcpyHostToDevice, stream);
    *source = 2;
    EXPECT_EQ(result(), source == pinned ? 2 : 1);
  }
  cudaFreeHost(pinned);
}

TEST_F(Runtime, CopiesAreChecked) {
  int host[4] = {1, 2, 3, 4};
  EXPECT_FAULT(cudaMemcpyAsync(number, host, 8, cudaMemcpyHostToDevice, stream),
               cudaErrorInvalidValue, "destination is not 8 bytes of device memory");
  EXPECT_FAULT(cudaMemcpyAsync(number, number, 4, cudaMemcpyHostToDevice, stream),
               cudaErrorInvalidValue, "source is not host memory");
  EXPECT_FAULT(cudaMemsetAsync(host, 0, 4, stream), cudaErrorInvalidValue, "device memory");
  EXPECT_FAULT(cudaFree(host), cudaErrorInvalidValue, "cudaMalloc did not give");

  int* const padded = allocate<int>(5);
  cudaMemcpy2DAsync(padded, 12, host, 8, 8, 2, cudaMemcpyHostToDevice, stream);
  EXPECT_THAT(download(padded, 5), ElementsAre(1, 2, -1, 3, 4));
}

TEST_F(Runtime, MemoryRunsOutAndTheErrorStaysUntilItIsRead) {
  const ScopedSettings scope({.total_memory = 1000});
  std::size_t free = 0;
  std::size_t total = 0;
  cudaMemGetInfo(&free, &total);
  EXPECT_EQ(free, 996);
  void* data = nullptr;
  EXPECT_EQ(cudaMalloc(&data, 997), cudaErrorMemoryAllocation);
  EXPECT_EQ(append(1, stream), cudaErrorMemoryAllocation);
  EXPECT_NE(allocate<char>(996), nullptr);
}

TEST_F(Runtime, EventsAndTheNullStreamOrderWork) {
  cudaStream_t blocking = nullptr;
  cudaStreamCreateWithFlags(&blocking, cudaStreamDefault);
  order(stream, nullptr);
  append(1, nullptr);
  append(2, blocking);
  append(3, nullptr);
  order(nullptr, stream);
  float milliseconds = -1;
  EXPECT_FAULT(cudaEventElapsedTime(&milliseconds, event, event), cudaErrorNotReady, "before");
  EXPECT_EQ(result(), 123);
  cudaEventElapsedTime(&milliseconds, event, event);
  EXPECT_EQ(milliseconds, 0);
  cudaStreamDestroy(blocking);
}

TEST_F(Runtime, CapturedWorkRunsAndCountsAtEachLaunch) {
  const Counters before = counters();
  begin_capture();
  append(1, stream);
  append(2, stream);
  ASSERT_EQ(end_capture(), cudaSuccess);
  EXPECT_EQ(result(), 0);
  cudaGraphLaunch(executable, stream);
  cudaGraphLaunch(executable, stream);
  EXPECT_EQ(result(), 1212);
  EXPECT_EQ(counters().launches - before.launches, 4);
  EXPECT_EQ(counters().synchronizations - before.synchronizations, 2);
}

TEST_F(Runtime, WhatACaptureForbidsSpoilsIt) {
  void* data = nullptr;
  int host = 0;
  const std::pair<const char*, std::function<cudaError_t()>> misuses[] = {
      {"cudaMalloc", [&] { return cudaMalloc(&data, 4); }},
      {"cudaFree", [&] { return cudaFree(number); }},
      {"cudaMallocHost", [&] { return cudaMallocHost(&data, 4); }},
      {"cudaStreamSynchronize", [&] { return synchronize(); }},
      {"cudaDeviceSynchronize", cudaDeviceSynchronize},
      {"pageable", [&] { return cudaMemcpyAsync(number, &host, 4, cudaMemcpyDefault, stream); }},
      {"null stream", [&] { return append(1, nullptr); }},
      {"from outside", [&] { return order(side, stream); }},
      {"recorded in a capture",
       [&] { return cudaEventRecord(event, stream), cudaEventSynchronize(event); }},
  };
  for (const auto& [fragment, misuse] : misuses) {
    begin_capture();
    EXPECT_FAULT(misuse() >= cudaErrorStreamCaptureUnsupported, true, fragment);
    EXPECT_FAULT(append(1, stream), cudaErrorStreamCaptureInvalidated, "spoiled");
    expect_spoiled_capture();
  }
  begin_capture();
  EXPECT_ERROR(HostAccess{stream}, "during a capture");
  EXPECT_NE(take_fault(), "");
  expect_spoiled_capture();
}

TEST_F(Runtime, OnlyAGlobalCaptureBindsOtherThreads) {
  begin_capture();
  std::thread([&] { allocate<int>(1); }).join();
  EXPECT_EQ(end_capture(), cudaSuccess);

  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  std::thread([&] {
    EXPECT_FAULT(cudaMalloc(&number, 4), cudaErrorStreamCaptureUnsupported, "cudaMalloc");
  }).join();
  expect_spoiled_capture();
}

TEST_F(Runtime, FreeingOnAnotherThreadSpoilsAnyCapture) {
  begin_capture();
  std::thread([&] {
    EXPECT_FAULT(cudaFree(number), cudaErrorStreamCaptureUnsupported, "cudaFree");
  }).join();
  expect_spoiled_capture();
}

TEST_F(Runtime, ADeviceWithoutAKernelImageFailsOnlyAtALaunch) {
  const ScopedSettings scope({.has_kernel_image = false});
  EXPECT_EQ(download(upload<int>({7}), 1).front(), 7);
  EXPECT_EQ(append(1, stream), cudaErrorNoKernelImageForDevice);
  EXPECT_ERROR(HostAccess{stream}, "no kernel image");
}

TEST_F(Runtime, BranchesMustJoinAndRunInEitherOrder) {
  const auto capture = [&](bool join) {
    begin_capture();
    cudaMemsetAsync(number, 0, sizeof(int), stream);
    order(stream, side);
    append(1, stream);
    append(2, side);
    if (join) order(side, stream);
    append(3, stream);
    return end_capture();
  };
  EXPECT_FAULT(capture(false), cudaErrorStreamCaptureUnjoined, "did not join");
  ASSERT_EQ(capture(true), cudaSuccess);
  for (const Schedule schedule : {Schedule::forward, Schedule::reversed}) {
    const ScopedSettings scope({.schedule = schedule});
    cudaGraphLaunch(executable, stream);
    EXPECT_EQ(result(), schedule == Schedule::forward ? 123 : 213);
  }
}

__global__ void count_in_step(unsigned* count) {
  __syncthreads();
  atomicAdd(count, 1);
}

TEST_F(Runtime, HostThreadsShareTheDevice) {
  unsigned* const count = upload<unsigned>({0});
  synchronize();
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([count] {
      cudaStream_t own = nullptr;
      cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking);
      for (int i = 0; i < 100; ++i) {
        cuda::launch_kernel(count_in_step, 2, 50, own, count);
        cudaStreamSynchronize(own);
      }
      cudaStreamDestroy(own);
    });
  }
  threads.clear();
  EXPECT_THAT(download(count, 1), ElementsAre(40000));
}

}  // namespace
}  // namespace cugat::emulator
