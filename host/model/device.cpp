#include "host/model/device.h"

#include <future>
#include <thread>

#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/variants.h"

namespace cugat {
namespace {

/// Throws Error, before any work is done, if the system cannot start this many threads.
void require_threads(int count) {
  if (count <= static_cast<int>(std::thread::hardware_concurrency())) return;
  std::vector<std::jthread> threads;
  std::promise<void> release;  // Destroyed first, which lets the threads end.
  try {
    const std::shared_future<void> released = release.get_future();
    while (std::ssize(threads) + 1 < count) threads.emplace_back([released] { released.wait(); });
  } catch (const std::system_error&) {
    fail("cannot start ", count, " threads, only ", threads.size() + 1,
         "; ask for fewer with --threads");
  }
}

}  // namespace

std::unique_ptr<Engine> open_engine(const Execution& execution, DeviceInfo& info) {
  asked_tuning(execution.variants);  // A mistake in the list is no reason to turn to the CPU.
  std::unique_ptr<Engine> engine;
  if (execution.device != Device::cpu) {
    try {
      engine = cuda_engine(execution);
    } catch (const Error& error) {
      if (execution.device == Device::cuda) throw;
      info.fallback_reason = error.what();
    }
  }
  info.kind = engine ? "cuda" : "cpu";
  if (engine) info.variants = variant_list(engine->tuning());
  if (!engine) {
    engine = cpu_engine(execution);
    require_threads(execution.threads);
  }
  info.name = engine->name();
  return engine;
}

}  // namespace cugat
