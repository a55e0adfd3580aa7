#include "kernels/cuda/runtime/engine.h"

#include <algorithm>

#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/limits.h"
#include "kernels/base/runtime/variants.h"
#include "kernels/cuda/dense/multiplier.h"
#include "kernels/cuda/runtime/capture.h"
#include "kernels/cuda/runtime/card.h"
#include "kernels/cuda/runtime/fusion.h"
#include "kernels/cuda/runtime/nvtx.h"

namespace cugat {
namespace cuda {
namespace {

/// merge_grid takes a ticket for each 128 columns, and the widest layer has 2^20.
constexpr std::size_t kTickets = 1 << 13;

template <class Op>
std::size_t any_workspace_bytes([[maybe_unused]] const Op& op) {
  if constexpr (WalksGraph<Op>) return workspace_bytes(op.graph, shape_of(op.args));
  if constexpr (UsesWorkspace<Op>) return workspace_bytes(op);
  return 0;
}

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
      throw OutOfMemory(text("not enough memory: the GPU could not give ",
                             describe_bytes(static_cast<double>(bytes)), "; ",
                             describe_bytes(static_cast<double>(free_device_bytes())), " is free"));
    }
    check(status, "cudaMalloc");
    return block;
  }
  void do_deallocate(void* block, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    const auto lock = lock_out_captures();
    cudaFree(block);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

/// With unified addressing, which every 64-bit platform has, kernels take these pointers as they
/// are.
class PinnedMemory final : public std::pmr::memory_resource {
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    require_memory("pinned host memory", static_cast<double>(bytes), free_host_bytes());
    const auto lock = lock_out_captures();
    void* block = nullptr;
    check(cudaHostAlloc(&block, bytes, cudaHostAllocMapped), "cudaHostAlloc");
    return block;
  }
  void do_deallocate(void* block, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    const auto lock = lock_out_captures();
    cudaFreeHost(block);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

/// The oldest that runs this build. In CUDA 12 that is set by a kernel's arguments of over 4 KB.
constexpr const char* kOldestDriver = CUDART_VERSION < 13000   ? "driver R530 or later"
                                      : CUDART_VERSION < 14000 ? "driver R580 or later"
                                                               : "a newer driver";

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
         ", and this build needs ", CUDART_VERSION / 1000, '.', CUDART_VERSION % 1000 / 10,
         "; install ", kOldestDriver);
  }
  fail("no usable GPU: ", cudaGetErrorString(status == cudaSuccess ? cudaErrorNoDevice : status));
}

}  // namespace

void check(cudaError_t status, const char* what) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would report it again.
  fail(what, " failed: ", cudaGetErrorString(status), " (", cudaGetErrorName(status), ")");
}

Tuning Context::tuning() const { return engine->tuning(); }

void dispatch(const Context& context, const Operation& op) {
  std::visit([&](const auto& each) { run(context, each); }, op);
}

Memory device_memory() { return std::make_shared<DeviceMemory>(); }

CudaEngine::CudaEngine(const CudaOptions& options, const Tuning& tuning, const Execution& execution)
    : Engine(options.memory ? options.memory : device_memory()),
      tuning_(tuning),
      execution_(execution),
      stream_(options.stream) {
  require_device();
  keep_usable_variants();
  if (options.use_stream) return;
  check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "cudaStreamCreate");
  own_stream_.reset(stream_);
}

std::string CudaEngine::name() const {
  int device = 0;
  cudaDeviceProp properties{};
  check(cudaGetDevice(&device), "cudaGetDevice");
  check(cudaGetDeviceProperties(&properties, device), "cudaGetDeviceProperties");
  return properties.name;
}

void CudaEngine::synchronize() { check(cudaStreamSynchronize(stream_), "work on the GPU"); }

void CudaEngine::copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, kind, stream_), "cudaMemcpyAsync");
  synchronize();
}

void CudaEngine::copy_to_device(void* device, const void* host, std::size_t bytes) {
  copy(device, host, bytes, cudaMemcpyHostToDevice);
}

void CudaEngine::copy_to_host(void* host, const void* device, std::size_t bytes) {
  copy(host, device, bytes, cudaMemcpyDeviceToHost);
}

void CudaEngine::copy_on_device(void* to, const void* from, std::size_t bytes) {
  copy(to, from, bytes, cudaMemcpyDeviceToDevice);
}

unsigned* CudaEngine::tickets(std::size_t model) {
  while (tickets_.size() <= model) tickets_.push_back(upload(std::vector<unsigned>(kTickets)));
  return tickets_[model].data();
}

std::size_t CudaEngine::workspace_bytes(const Operation& op) const {
  return std::visit([](const auto& each) { return any_workspace_bytes(each); }, op);
}

std::size_t CudaEngine::saved_bytes(Index targets, const Shape& shape) const {
  check_shape(shape);
  return cuda::saved_bytes(targets, shape);
}

std::size_t CudaEngine::workspace_bytes(const Sequence& sequence) const {
  std::size_t most = 0;
  for (std::span<const Step> left = sequence; !left.empty(); left = left.subspan(1)) {
    Arena together;
    for (const Step& step : fused_with_first(left)) together.take_bytes(workspace_bytes(step.op));
    most = std::max(most, together.bytes());
  }
  return most;
}

void CudaEngine::enqueue(const Operation& op, std::byte* workspace) {
  dispatch({stream_, workspace, this}, op);
}

void CudaEngine::enqueue(std::span<const Sequence* const> sequences) {
  if (sequences.size() > kMaxModels)
    fail("a launch serves ", kMaxModels, " models, not ", sequences.size());
  std::vector<Queue> queues(sequences.size());
  for (std::size_t model = 0; model < sequences.size(); ++model) {
    run_fused({stream_, nullptr, this, &queues[model], model}, *sequences[model]);
  }
  issue({stream_, tuning_.dependent_launch}, queues);
}

bool CudaEngine::can_share(const Sequence& sequence) {
  Queue queue;
  run_fused({stream_, nullptr, this, &queue}, sequence);
  return std::ranges::all_of(queue.launches, &Launch::serves_many);
}

bool CudaEngine::needs_budget(const Sequence& sequence) const {
  return std::ranges::any_of(sequence, [&](const Step& step) {
    const auto* dense = std::get_if<ProjectDense>(&step.op);
    return dense != nullptr && multiplier_of(*this, *dense) == Multiplier::cublas;
  });
}

std::function<void()> CudaEngine::capture(std::function<void()> work) {
  const auto graph = std::make_shared<CapturedGraph>(stream_, work);
  std::erase_if(captured_, [](const auto& each) { return each.expired(); });
  captured_.push_back(graph);
  return [graph] { graph->launch(); };
}

std::vector<GraphSize> CudaEngine::captured() const {
  std::vector<GraphSize> sizes;
  for (const auto& each : captured_) {
    if (const auto graph = each.lock()) sizes.push_back(graph->size());
  }
  return sizes;
}

void CudaEngine::annotate(const char* name, const std::function<void()>& work) {
  const NvtxRange range(name);
  work();
}

void CudaEngine::follow(Engine& other) {
  if (!followed_) {
    cudaEvent_t created = nullptr;
    check(cudaEventCreateWithFlags(&created, cudaEventDisableTiming), "cudaEventCreate");
    followed_.reset(created);
  }
  check(cudaEventRecord(followed_.get(), dynamic_cast<CudaEngine&>(other).stream_),
        "cudaEventRecord");
  check(cudaStreamWaitEvent(stream_, followed_.get()), "cudaStreamWaitEvent");
}

std::size_t CudaEngine::free_bytes() const { return free_device_bytes(); }

Buffer<std::byte> CudaEngine::allocate_on_host(std::size_t bytes) const {
  return {std::make_shared<PinnedMemory>(), bytes};
}

}  // namespace cuda

std::unique_ptr<Backend> cuda_backend(const CudaOptions& options) {
  return std::make_unique<cuda::CudaEngine>(options, cuda::default_tuning());
}

std::unique_ptr<Engine> cuda_engine(const Execution& execution, const Memory& memory) {
  const Tuning tuning =
      execution.variants ? parse_variants(*execution.variants) : cuda::default_tuning();
  auto engine =
      std::make_unique<cuda::CudaEngine>(CudaOptions{.memory = memory}, tuning, execution);
  engine->probe();  // Here, so that Device::automatic can still turn to the CPU.
  return engine;
}

}  // namespace cugat
