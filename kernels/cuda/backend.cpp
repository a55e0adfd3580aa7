#include "kernels/cuda/backend.h"

#include "kernels/base/fail.h"
#include "kernels/base/limits.h"
#include "kernels/cuda/launchers.h"

namespace cugat {
namespace cuda {
namespace {

std::size_t free_device_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  return free;
}

class DeviceMemory final : public std::pmr::memory_resource {
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    void* block = nullptr;
    const cudaError_t status = cudaMalloc(&block, bytes);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();  // Or the next launch would report it again.
      fail("not enough memory: the GPU could not give ", describe_bytes(static_cast<double>(bytes)),
           "; ", describe_bytes(static_cast<double>(free_device_bytes())), " is free");
    }
    check(status, "cudaMalloc");
    return block;
  }
  void do_deallocate(void* block, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    cudaFree(block);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

/// With no driver at all the runtime reports one that is too old, so ask for its version.
void require_device() {
  int devices = 0;
  const cudaError_t status = cudaGetDeviceCount(&devices);
  if (status == cudaSuccess && devices > 0) return;
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) fail("no usable GPU: no NVIDIA driver is installed");
  if (status == cudaErrorInsufficientDriver) {
    fail("no usable GPU: the driver supports CUDA ", driver / 1000, '.', driver % 1000 / 10,
         ", and this build needs ", CUDART_VERSION / 1000, '.', CUDART_VERSION % 1000 / 10);
  }
  fail("no usable GPU: ", cudaGetErrorString(status == cudaSuccess ? cudaErrorNoDevice : status));
}

}  // namespace

void check(cudaError_t status, const char* what) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would report it again.
  fail(what, " failed: ", cudaGetErrorString(status), " (", cudaGetErrorName(status), ")");
}

Memory device_memory() { return std::make_shared<DeviceMemory>(); }

CudaBackend::CudaBackend(const CudaOptions& options, const Tuning& tuning)
    : DeviceBackend(options.memory ? options.memory : device_memory()),
      tuning_(tuning),
      stream_(options.stream) {
  require_device();
  if (options.use_stream) return;
  check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "cudaStreamCreate");
  own_stream_.reset(stream_);
}

std::string CudaBackend::name() const {
  int device = 0;
  cudaDeviceProp properties{};
  check(cudaGetDevice(&device), "cudaGetDevice");
  check(cudaGetDeviceProperties(&properties, device), "cudaGetDeviceProperties");
  return properties.name;
}

void CudaBackend::synchronize() { check(cudaStreamSynchronize(stream_), "work on the GPU"); }

void CudaBackend::copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, kind, stream_), "cudaMemcpyAsync");
  synchronize();
}

void CudaBackend::copy_to_device(void* device, const void* host, std::size_t bytes) {
  copy(device, host, bytes, cudaMemcpyHostToDevice);
}

void CudaBackend::copy_to_host(void* host, const void* device, std::size_t bytes) {
  copy(host, device, bytes, cudaMemcpyDeviceToHost);
}

void CudaBackend::copy_on_device(void* to, const void* from, std::size_t bytes) {
  copy(to, from, bytes, cudaMemcpyDeviceToDevice);
}

std::size_t CudaBackend::workspace_bytes(const GraphPlan& graph, const Shape& shape) const {
  check_shape(shape);
  return cuda::workspace_bytes(graph.data().view, shape);
}

std::size_t CudaBackend::saved_bytes(Index targets, const Shape& shape) const {
  check_shape(shape);
  return cuda::saved_bytes(targets, shape);
}

void CudaBackend::enqueue(const GraphView& graph, const GraphOp& op, std::byte* workspace) {
  std::visit([&](const auto& args) { cuda::run(Context{stream_, workspace}, graph, args); }, op);
}

std::size_t CudaBackend::free_bytes() const { return free_device_bytes(); }

}  // namespace cuda

std::unique_ptr<Backend> cuda_backend(const CudaOptions& options) {
  return std::make_unique<cuda::CudaBackend>(options);
}

}  // namespace cugat
