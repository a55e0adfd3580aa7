// What the emulator's own tests share.
#pragma once

#include <cuda_runtime.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <vector>

#include "tests/emulator/emulator.h"

/// Expects `call` to give `status`, and the emulator to name a rule with `fragment` in it.
#define EXPECT_FAULT(call, status, fragment)                 \
  EXPECT_EQ(call, status);                                   \
  EXPECT_THAT(take_fault(), ::testing::HasSubstr(fragment)); \
  cudaGetLastError()

namespace cugat::emulator {

class EmulatorTest : public ::testing::Test {
 protected:
  EmulatorTest() { cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking); }

  ~EmulatorTest() override {
    for (void* block : blocks_) cudaFree(block);
    cudaStreamDestroy(stream);
    EXPECT_EQ(take_fault(), "");
  }

  template <class T>
  T* allocate(std::size_t size) {
    T* data = nullptr;
    EXPECT_EQ(cudaMalloc(&data, size * sizeof(T)), cudaSuccess);
    blocks_.push_back(data);
    return data;
  }

  template <class T>
  T* upload(const std::vector<T>& host) {
    T* const data = allocate<T>(host.size());
    cudaMemcpyAsync(data, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice, stream);
    return data;
  }

  template <class T>
  std::vector<T> download(const T* data, std::size_t size) {
    std::vector<T> host(size);
    cudaMemcpyAsync(host.data(), data, size * sizeof(T), cudaMemcpyDeviceToHost, stream);
    EXPECT_EQ(synchronize(), cudaSuccess);
    return host;
  }

  cudaError_t synchronize() const { return cudaStreamSynchronize(stream); }
  void begin_capture() const { cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal); }

  void expect_spoiled_capture() const {
    cudaGraph_t graph = nullptr;
    EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);
    EXPECT_EQ(graph, nullptr);
    cudaGetLastError();
  }

  cudaStream_t stream = nullptr;

 private:
  std::vector<void*> blocks_;
};

}  // namespace cugat::emulator
