// The CUDA runtime: allocation, copies and fills.
#include <cstring>
#include <new>
#include <vector>

#include "tests/emulator/machine.h"
#include "tests/emulator/poison.h"

using namespace cugat::emulator;

namespace {

constexpr std::align_val_t kPinnedAlignment{256};

/// Checks one end of a copy, and returns whether it is pageable host memory.
bool check_end(const Machine& self, std::string_view what, const void* data, std::size_t bytes,
               bool on_device) {
  if (on_device) {
    self.require_device(what, data, bytes);
    return false;
  }
  require(data != nullptr && !self.arena.contains(data), what, " is not host memory");
  return !holds(self.pinned, data, bytes);
}

}  // namespace

cudaError_t cudaMalloc(void** data, std::size_t bytes) {
  return runtime_call([&](Machine& self) {
    self.refuse_unsafe("cudaMalloc");
    ++self.counters.allocations;
    *data = bytes == 0 || bytes > self.free_bytes() ? nullptr : self.arena.allocate(bytes);
    if (bytes != 0 && *data == nullptr)
      violate(cudaErrorMemoryAllocation, "");  // No rule is broken.
  });
}

cudaError_t cudaFree(void* data) {
  return runtime_call([&](Machine& self) {
    if (data == nullptr) return;
    self.refuse_device_wide("cudaFree");
    self.drain_all();
    require(self.arena.release(data), "cudaFree of what cudaMalloc did not give");
  });
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return runtime_call([&](Machine& self) {
    *free = self.free_bytes();
    *total = self.settings.total_memory;
  });
}

cudaError_t cudaHostAlloc(void** data, std::size_t bytes, unsigned /*flags*/) {
  return runtime_call([&](Machine& self) {
    self.refuse_unsafe("cudaMallocHost");
    ++self.counters.allocations;
    *data = operator new(bytes, kPinnedAlignment, std::nothrow);
    if (*data == nullptr) violate(cudaErrorMemoryAllocation, "");
    poison(*data, bytes);
    self.pinned.emplace(static_cast<std::byte*>(*data), bytes);
  });
}

cudaError_t cudaMallocHost(void** data, std::size_t bytes) {
  return cudaHostAlloc(data, bytes, cudaHostAllocDefault);
}

cudaError_t cudaFreeHost(void* data) {
  return runtime_call([&](Machine& self) {
    if (data == nullptr) return;
    self.refuse_device_wide("cudaFreeHost");
    self.drain_all();
    require(self.pinned.erase(static_cast<std::byte*>(data)) == 1,
            "cudaFreeHost of what cudaMallocHost did not give");
    operator delete(data, kPinnedAlignment);
  });
}

// A pageable source is read before the call returns. Every destination is written only when the
// stream is drained, since CUDA promises no more.
cudaError_t cudaMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from,
                              std::size_t from_pitch, std::size_t width, std::size_t height,
                              cudaMemcpyKind kind, cudaStream_t stream) {
  return runtime_call([&](Machine& self) {
    if (width == 0 || height == 0) return;
    require(width <= to_pitch && width <= from_pitch, "a copy's rows are longer than their pitch");
    const auto on_device = [&](const void* data, cudaMemcpyKind one_way) {
      return kind == cudaMemcpyDefault ? self.arena.contains(data)
                                       : kind == one_way || kind == cudaMemcpyDeviceToDevice;
    };
    const std::size_t from_bytes = (height - 1) * from_pitch + width;
    const bool pageable_from = check_end(self, "a copy's source", from, from_bytes,
                                         on_device(from, cudaMemcpyDeviceToHost));
    const bool pageable_to =
        check_end(self, "a copy's destination", to, (height - 1) * to_pitch + width,
                  on_device(to, cudaMemcpyHostToDevice));
    if (pageable_from || pageable_to) {
      self.refuse_in_capture("a copy with pageable memory", self.stream(stream));
    }
    const auto* const source = static_cast<const std::byte*>(from);
    std::vector<std::byte> staging(source, source + (pageable_from ? from_bytes : 0));
    self.submit(stream, cudaGraphNodeTypeMemcpy, [=, staged = std::move(staging)] {
      for (std::size_t row = 0; row < height; ++row) {
        std::memcpy(static_cast<std::byte*>(to) + row * to_pitch,
                    (pageable_from ? staged.data() : source) + row * from_pitch, width);
      }
    });
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}

cudaError_t cudaMemsetAsync(void* data, int value, std::size_t bytes, cudaStream_t stream) {
  return runtime_call([&](Machine& self) {
    if (bytes == 0) return;
    self.require_device("cudaMemsetAsync's destination", data, bytes);
    self.submit(stream, cudaGraphNodeTypeMemset, [=] { std::memset(data, value, bytes); });
  });
}
