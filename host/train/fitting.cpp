#include "host/train/fitting.h"

#include "host/train/session.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

/// Far more than cuBLAS's workspace and handle, the kernels' code and a captured graph should take.
constexpr std::size_t kAmpleSpareBytes = std::size_t{1} << 30;

/// Does once each thing that training does on the device.
void rehearse(const Job& job) {
  Session session(job);
  session.start(0);
  session.enqueue_steps(1);
  session.state();
}

}  // namespace

// No call says what the libraries will take, and code is loaded only when it first runs. A reserve
// that was safe on every card would refuse runs that fit, so a close case is tried.
void require_fit(const Job& job) {
  const std::size_t bytes = job.run_bytes, free = job.engine->free_bytes();
  require_memory("training", static_cast<double>(bytes), free);
  if (job.engine->on_cpu() || free - bytes >= kAmpleSpareBytes) return;
  try {
    rehearse(job);
  } catch (const Error& error) {  // cuBLAS reports a lack of memory under several names.
    throw OutOfMemory(text("not enough memory: training needs ",
                           describe_bytes(static_cast<double>(bytes)), " of the ",
                           describe_bytes(static_cast<double>(free)),
                           " that is free, and could not start in the rest (", error.what(), ")"));
  }
}

}  // namespace cugat
