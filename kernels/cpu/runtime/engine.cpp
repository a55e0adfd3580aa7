#include "kernels/cpu/runtime/engine.h"

#include <omp.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/limits.h"
#include "kernels/cpu/runtime/workspace.h"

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

}  // namespace

Memory host_memory() { return std::make_shared<HostMemory>(); }

CpuEngine::CpuEngine(const CpuOptions& options, Threads from)
    : Engine(options.memory ? options.memory : host_memory()),
      threads_(options.threads == 0 ? omp_get_max_threads() : options.threads),
      from_(from),
      instruction_set_(choose_instruction_set()) {
  if (options.threads < 0 || options.threads > kMaxThreads) {
    fail("the number of threads must be from 0 to ", kMaxThreads, ", not ", options.threads);
  }
}

std::string CpuEngine::name() const {
  std::ifstream file("/proc/cpuinfo");
  std::string line;
  while (std::getline(file, line) && !line.starts_with("model name")) {
  }
  return text(file ? line.substr(line.find(':') + 2) : "CPU", " (", instruction_set_.name, ", ",
              threads_, threads_ == 1 ? " thread)" : " threads)");
}

void CpuEngine::copy_to_device(void* device, const void* host, std::size_t bytes) {
  copy_on_device(device, host, bytes);
}

void CpuEngine::copy_to_host(void* host, const void* device, std::size_t bytes) {
  copy_on_device(host, device, bytes);
}

void CpuEngine::copy_on_device(void* to, const void* from, std::size_t bytes) {
  if (bytes > 0) std::memcpy(to, from, bytes);
}

std::size_t CpuEngine::workspace_bytes(const Operation& op) const {
  return instruction_set_.workspace_bytes(op);
}

std::size_t CpuEngine::workspace_bytes(const Sequence& sequence) const {
  std::size_t most = Engine::workspace_bytes(sequence);
  for (const Step& step : sequence)
    most = std::max(most, instruction_set_.fused_bytes(&step, std::to_address(sequence.end())));
  return most;
}

std::size_t CpuEngine::saved_bytes(Index targets, const Shape& shape) const {
  check_shape(shape);
  return Saved(nullptr, targets, shape).bytes;
}

void CpuEngine::enqueue(const Operation& op, std::byte* workspace) {
  instruction_set_.run(context(workspace), op);
}

void CpuEngine::enqueue(std::span<const Sequence* const> sequences) {
  for (const Sequence* sequence : sequences) {
    const Step* const end = std::to_address(sequence->end());
    for (const Step* step = sequence->data(); step < end;) {
      const std::size_t fused = instruction_set_.run_fused(context(step->workspace), step, end);
      if (fused == 0) enqueue(step->op, step->workspace);
      step += std::max<std::size_t>(fused, 1);
    }
  }
}

std::size_t CpuEngine::free_bytes() const { return free_host_bytes(); }

}  // namespace cpu

std::unique_ptr<Backend> cpu_backend(const CpuOptions& options) {
  return std::make_unique<cpu::CpuEngine>(options);
}

std::unique_ptr<Engine> cpu_engine(const Execution& execution, const Memory& memory) {
  return std::make_unique<cpu::CpuEngine>(CpuOptions{execution.threads, memory});
}

}  // namespace cugat
