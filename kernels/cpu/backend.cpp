#include "kernels/cpu/backend.h"

#include <omp.h>
#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <fstream>

#include "kernels/base/fail.h"
#include "kernels/base/limits.h"
#include "kernels/cpu/half.h"
#include "kernels/cpu/workspace.h"

namespace cugat {
namespace cpu {
namespace {

constexpr int kMaxThreads = 1024;

class HostMemory final : public std::pmr::memory_resource {
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    // A gather over a large graph misses the TLB at nearly every edge unless pages are huge.
    constexpr std::size_t kHugePage = std::size_t{2} << 20;
    const bool huge = bytes >= 2 * kHugePage;
    void* block = nullptr;
    if (posix_memalign(&block, huge ? kHugePage : alignment, bytes) != 0) {
      fail("not enough memory: the system could not give ",
           describe_bytes(static_cast<double>(bytes)));
    }
    if (huge) madvise(block, bytes, MADV_HUGEPAGE);
    return block;
  }
  void do_deallocate(void* block, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    std::free(block);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

/// The kernels are fp32. A 16-bit operation runs on wide copies of its arrays in the workspace,
/// which costs a pass over the nodes, not the edges.
class Widened {
 public:
  Widened(const Context& context, const GraphView& graph, const Shape& shape)
      : context_(context),
        precision_(shape.precision),
        columns_(std::int64_t{shape.heads} * shape.width),
        arena_(context.workspace) {
    arena_.take<float>(graph.targets * kTargetTerms, shape.heads);
  }

  static std::size_t bytes(const GraphView& graph, const Shape& shape) {
    Widened layout({}, graph, shape);
    if (shape.precision != Precision::fp32) {
      for (const Index rows : {graph.sources, graph.sources, graph.targets, graph.targets}) {
        layout.arena_.take<float>(rows, layout.columns_);
      }
    }
    return layout.arena_.bytes();
  }

  /// Points `array` at a wide copy of it.
  template <class Void>
  void read(Void*& array, Index rows) {
    if (precision_ == Precision::fp32) return;
    float* wide = arena_.take<float>(rows, columns_);
    widen(context_, precision_, array, wide, rows * columns_);
    array = wide;
  }

  /// Runs `kernel` with `array` pointing at wide memory, and narrows what it wrote there.
  void write(void*& array, Index rows, const auto& kernel) {
    if (precision_ == Precision::fp32) return kernel();
    float* wide = arena_.take<float>(rows, columns_);
    void* result = std::exchange(array, wide);
    kernel();
    narrow(context_, precision_, wide, result, rows * columns_);
  }

 private:
  Context context_;
  Precision precision_;
  std::int64_t columns_;
  Arena arena_;
};

}  // namespace

Memory host_memory() { return std::make_shared<HostMemory>(); }

CpuBackend::CpuBackend(const CpuOptions& options)
    : DeviceBackend(options.memory ? options.memory : host_memory()),
      threads_(options.threads == 0 ? omp_get_max_threads() : options.threads),
      instruction_set_(choose_instruction_set()) {
  if (options.threads < 0 || options.threads > kMaxThreads) {
    fail("the number of threads must be from 0 to ", kMaxThreads, ", not ", options.threads);
  }
}

std::string CpuBackend::name() const {
  std::ifstream file("/proc/cpuinfo");
  std::string line;
  while (std::getline(file, line) && !line.starts_with("model name")) {
  }
  return text(file ? line.substr(line.find(':') + 2) : "CPU", " (", instruction_set_.name, ", ",
              threads_, threads_ == 1 ? " thread)" : " threads)");
}

void CpuBackend::copy_to_device(void* device, const void* host, std::size_t bytes) {
  copy_on_device(device, host, bytes);
}

void CpuBackend::copy_to_host(void* host, const void* device, std::size_t bytes) {
  copy_on_device(host, device, bytes);
}

void CpuBackend::copy_on_device(void* to, const void* from, std::size_t bytes) {
  if (bytes > 0) std::memcpy(to, from, bytes);
}

std::size_t CpuBackend::workspace_bytes(const GraphPlan& graph, const Shape& shape) const {
  check_shape(shape);
  return Widened::bytes(graph.data().view, shape);
}

std::size_t CpuBackend::saved_bytes(Index targets, const Shape& shape) const {
  check_shape(shape);
  return Saved(nullptr, targets, shape).bytes;
}

void CpuBackend::enqueue(const GraphView& graph, const GraphOp& original, std::byte* workspace) {
  const Context context{threads_, workspace};
  GraphOp op = original;
  const auto kernel = [&] { instruction_set_.run_on_graph(context, graph, op); };
  const auto forward = [&](auto& args) {
    Widened wide(context, graph, args.shape);
    wide.read(args.values, graph.sources);
    wide.write(args.output, graph.targets, kernel);
  };
  const auto backward = [&](auto& args, bool reads_output) {
    Widened wide(context, graph, args.forward.shape);
    wide.read(args.forward.values, graph.sources);
    if (reads_output) wide.read(args.forward.output, graph.targets);
    wide.read(args.grad_output, graph.targets);
    wide.write(args.grad_values, graph.sources, kernel);
  };
  if (auto* attend = std::get_if<Attend>(&op)) return forward(attend->args);
  if (auto* attend = std::get_if<AttendBackward>(&op)) return backward(attend->args, true);
  if (auto* aggregate = std::get_if<AggregateForward>(&op)) return forward(*aggregate);
  if (auto* aggregate = std::get_if<AggregateBackward>(&op)) return backward(*aggregate, false);
  kernel();
}

std::size_t CpuBackend::free_bytes() const { return free_host_bytes(); }

}  // namespace cpu

std::unique_ptr<Backend> cpu_backend(const CpuOptions& options) {
  return std::make_unique<cpu::CpuBackend>(options);
}

}  // namespace cugat
