// The CUDA runtime: errors, the device, and kernel launches.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <utility>

#include "kernels/cuda/runtime/launch_order.h"
#include "tests/emulator/device.h"
#include "tests/emulator/instructions.h"
#include "tests/emulator/machine.h"
#include "tests/emulator/shared_memory.h"

namespace cugat::emulator {
namespace {

constexpr int kMaxThreads = 1024;
constexpr int kMultiprocessors = 4;

thread_local cudaError_t last_error = cudaSuccess;

struct ErrorText {
  cudaError_t error;
  const char* name;
  const char* description;
};

#define ERROR_TEXT(error, description) {error, #error, description}
constexpr ErrorText kErrorTexts[] = {
    ERROR_TEXT(cudaSuccess, "no error"),
    ERROR_TEXT(cudaErrorInvalidValue, "invalid argument"),
    ERROR_TEXT(cudaErrorMemoryAllocation, "out of memory"),
    ERROR_TEXT(cudaErrorInvalidConfiguration, "invalid configuration argument"),
    ERROR_TEXT(cudaErrorInsufficientDriver, "the driver is too old for the runtime"),
    ERROR_TEXT(cudaErrorCallRequiresNewerDriver, "the call needs a newer driver"),
    ERROR_TEXT(cudaErrorInvalidDevice, "invalid device ordinal"),
    ERROR_TEXT(cudaErrorNoKernelImageForDevice, "no kernel image is available for the device"),
    ERROR_TEXT(cudaErrorInvalidResourceHandle, "invalid resource handle"),
    ERROR_TEXT(cudaErrorIllegalState, "not possible in the present state"),
    ERROR_TEXT(cudaErrorNotReady, "device not ready"),
    ERROR_TEXT(cudaErrorIllegalAddress, "illegal memory access"),
    ERROR_TEXT(cudaErrorLaunchFailure, "launch failure"),
    ERROR_TEXT(cudaErrorStreamCaptureUnsupported, "not permitted during a capture"),
    ERROR_TEXT(cudaErrorStreamCaptureInvalidated, "an earlier error spoiled the capture"),
    ERROR_TEXT(cudaErrorStreamCaptureUnmatched, "the capture began on another stream"),
    ERROR_TEXT(cudaErrorStreamCaptureUnjoined, "the capture has unjoined work"),
    ERROR_TEXT(cudaErrorStreamCaptureIsolation, "a dependency crosses the capture's boundary"),
    ERROR_TEXT(cudaErrorStreamCaptureImplicit, "the null stream was used during a capture"),
    ERROR_TEXT(cudaErrorCapturedEvent, "the event was recorded in a capture"),
    ERROR_TEXT(cudaErrorStreamCaptureWrongThread, "the capture began on another thread"),
};
#undef ERROR_TEXT

ErrorText error_text(cudaError_t error) {
  const auto* const found = std::ranges::find(kErrorTexts, error, &ErrorText::error);
  if (found != std::end(kErrorTexts)) return *found;
  return {error, "unrecognized error code", "unrecognized error code"};
}

void require_first_device(int device) {
  if (device != 0) violate(cudaErrorInvalidDevice, "device ", device, " of 1");
}

/// A null pointer plus an offset is neither device nor host memory, and may go unused.
bool is_pageable_host_memory(const Machine& self, const void* pointer) {
  if (self.arena.contains(pointer) || holds(self.pinned, pointer, 0)) return false;
  const std::size_t into_page = reinterpret_cast<std::uintptr_t>(pointer) % getpagesize();
  unsigned char resident = 0;
  return mincore(const_cast<char*>(static_cast<const char*>(pointer)) - into_page, 1, &resident) ==
         0;
}

bool within(dim3 size, dim3 most) {
  return std::min({size.x, size.y, size.z}) > 0 && size.x <= most.x && size.y <= most.y &&
         size.z <= most.z;
}

}  // namespace

cudaError_t runtime_call(const std::function<void(Machine&)>& call) {
  const cudaError_t error = guarded(call);
  if (error != cudaSuccess) last_error = error;
  return error;
}

cudaError_t launch(dim3 grid, dim3 block, cuda::LaunchOrder order, std::function<void()> kernel,
                   const std::vector<const void*>& pointers) {
  runtime_call([&](Machine& self) {
    self.require_kernel_image();
    if (!within(grid, dim3(INT_MAX, 65535, 65535)) ||
        !within(block, dim3(kMaxThreads, kMaxThreads, 64)) ||
        block.x * block.y * block.z > kMaxThreads) {
      violate(cudaErrorInvalidConfiguration, "cannot launch ", grid.x, " x ", grid.y, " x ", grid.z,
              " blocks of ", block.x, " x ", block.y, " x ", block.z, " threads");
    }
    for (std::size_t i = 0; i < pointers.size() && !self.settings.unified_memory; ++i) {
      require(pointers[i] == nullptr || !is_pageable_host_memory(self, pointers[i]), "pointer ",
              i + 1, " of the ", pointers.size(), " in a kernel's arguments is to host memory");
    }
    const bool dependent = order.dependent;
    if (dependent && self.stream(order.stream).capture && self.driver_version() < 12030)
      violate(cudaErrorCallRequiresNewerDriver, "capturing a dependent launch needs driver 12030");
    self.submit(order.stream, cudaGraphNodeTypeKernel, [=, &self, body = std::move(kernel)] {
      if (dependent) self.arena.lock();
      self.counters.dependent_launches += dependent ? 1 : 0;
      run_grid(
          grid, block, [&] { run_thread(body, dependent); }, self.settings.schedule, self.random());
      self.arena.check_gaps();
    });
  });
  // As after <<<>>>, this may be an earlier call's error that nobody cleared.
  return cudaGetLastError();
}

void count_streaming_store() { ++machine().counters.streaming_stores; }

}  // namespace cugat::emulator

using namespace cugat::emulator;

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
const char* cudaGetErrorName(cudaError_t error) { return error_text(error).name; }
const char* cudaGetErrorString(cudaError_t error) { return error_text(error).description; }

cudaError_t cudaDriverGetVersion(int* version) {
  const std::scoped_lock lock(machine().mutex);
  *version = machine().driver_version();
  return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

/// A runtime works with any driver of its own major version, or of a later one.
cudaError_t cudaGetDeviceCount(int* count) {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver / 1000 < CUDART_VERSION / 1000) return cudaErrorInsufficientDriver;
  *count = 1;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = 0;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  return runtime_call([&](Machine&) { require_first_device(device); });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return runtime_call([&](Machine& self) {
    require_first_device(device);
    *properties = {};
    std::strcpy(properties->name, "emulated device");
    properties->major = self.settings.architecture / 10;
    properties->minor = self.settings.architecture % 10;
    properties->totalGlobalMem = self.settings.total_memory;
    properties->sharedMemPerBlock = SharedMemory::kLimit;
    properties->warpSize = kWarpSize;
    properties->maxThreadsPerBlock = kMaxThreads;
    properties->maxThreadsPerMultiProcessor = 2 * kMaxThreads;
    properties->multiProcessorCount = kMultiprocessors;
    properties->l2CacheSize = 1 << 20;
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  cudaDeviceProp properties;
  if (const cudaError_t error = cudaGetDeviceProperties(&properties, device)) return error;
  const std::map<cudaDeviceAttr, int> values = {
      {cudaDevAttrComputeCapabilityMajor, properties.major},
      {cudaDevAttrComputeCapabilityMinor, properties.minor},
      {cudaDevAttrMaxSharedMemoryPerBlock, properties.sharedMemPerBlock},
      {cudaDevAttrWarpSize, properties.warpSize},
      {cudaDevAttrMaxThreadsPerBlock, properties.maxThreadsPerBlock},
      {cudaDevAttrMaxThreadsPerMultiProcessor, properties.maxThreadsPerMultiProcessor},
      {cudaDevAttrMultiProcessorCount, properties.multiProcessorCount},
      {cudaDevAttrL2CacheSize, properties.l2CacheSize},
  };
  return runtime_call([&](Machine&) {
    require(values.contains(attribute), "device attribute ", attribute, " is not emulated");
    *value = values.at(attribute);
  });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*kernel*/) {
  return runtime_call([&](Machine& self) {
    self.require_kernel_image();
    *attributes = {};
    attributes->ptxVersion = self.code_architecture();
    attributes->binaryVersion = self.settings.architecture;
  });
}

cudaError_t cudaDeviceSynchronize() {
  return runtime_call([](Machine& self) { self.synchronize_device("cudaDeviceSynchronize"); });
}
