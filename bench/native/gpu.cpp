#include "bench/native/gpu.h"

#include "kernels/base/runtime/fail.h"
#include "kernels/cuda/runtime/engine.h"

namespace cugat::bench::gpu {
namespace {

using cuda::check;

cudaStream_t stream_of(Engine& backend) { return static_cast<cuda::CudaEngine&>(backend).stream(); }

auto make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event), "cudaEventCreate");
  return cuda::Owned<cudaEvent_t, cudaEventDestroy>(event);
}

std::string dotted(int version) { return text(version / 1000, '.', version % 1000 / 10); }

}  // namespace

Memory memory() { return cuda::device_memory(); }

std::map<std::string, std::string> describe() {
  int device = 0;
  int driver = 0;
  cudaDeviceProp properties{};
  check(cudaGetDevice(&device), "cudaGetDevice");
  check(cudaGetDeviceProperties(&properties, device), "cudaGetDeviceProperties");
  check(cudaDriverGetVersion(&driver), "cudaDriverGetVersion");
  return {{"architecture", text("sm_", properties.major, properties.minor)},
          {"multiprocessors", text(properties.multiProcessorCount)},
          {"driver_cuda", dotted(driver)},
          {"toolkit", dotted(CUDART_VERSION)}};
}

double seconds(Engine& backend, const Action& action) {
  const auto start = make_event();
  const auto end = make_event();
  check(cudaEventRecord(start.get(), stream_of(backend)), "cudaEventRecord");
  action();
  check(cudaEventRecord(end.get(), stream_of(backend)), "cudaEventRecord");
  check(cudaEventSynchronize(end.get()), "work on the GPU");
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()), "cudaEventElapsedTime");
  return milliseconds / 1e3;
}

void enqueue_copy(Engine& backend, void* to, const void* from, std::size_t bytes) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream_of(backend)),
        "cudaMemcpyAsync");
}

GraphPlan plan(const std::shared_ptr<const Topology>& topology, const LaunchShape& shape) {
  cuda::CudaEngine planner({}, {.shapes = {shape, shape}});
  return planner.plan_prefix(topology, topology->incoming.rows(), topology->incoming.columns);
}

}  // namespace cugat::bench::gpu
