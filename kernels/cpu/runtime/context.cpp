#include "kernels/cpu/runtime/context.h"

#include <algorithm>
#include <optional>

#include "kernels/cpu/runtime/team.h"

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

namespace cugat::cpu {
namespace {

/// Adam's moments decay through the subnormal range, where x86 is many times slower.
class FlushSubnormals {
#ifdef __x86_64__
 public:
  FlushSubnormals() { _mm_setcsr(saved_ | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON); }
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;
  ~FlushSubnormals() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#endif
};

struct EachTask {
  void (*function)(const void*, Index);
  const void* closure;

  static void run(const void* self, Index begin, Index end) {
    [[maybe_unused]] const FlushSubnormals flush;
    const auto [function, closure] = *static_cast<const EachTask*>(self);
    for (Index task = begin; task < end; ++task) function(closure, task);
  }
};

void run_on_openmp(int threads, Index tasks, const EachTask& each) {
  // With few tasks a thread keeps the same rows from one kernel to the next, and so their cache
  // lines. With many, whichever thread is free takes the next.
  const bool few = tasks <= 32 * threads;
#pragma omp parallel num_threads(threads)
  {
    [[maybe_unused]] const FlushSubnormals flush;
    if (few) {  // NOLINT(bugprone-branch-clone): the schedules differ.
#pragma omp for schedule(static) nowait
      for (Index task = 0; task < tasks; ++task) each.function(each.closure, task);
    } else {
#pragma omp for schedule(dynamic) nowait
      for (Index task = 0; task < tasks; ++task) each.function(each.closure, task);
    }
  }
}

}  // namespace

void sort(float* keys, Index count) { std::sort(keys, keys + count); }

void run_tasks(const Context& context, Index tasks, void (*function)(const void*, Index),
               const void* closure) {
  const EachTask each{function, closure};
  if (context.threads == 1 || tasks <= 1) return EachTask::run(&each, 0, tasks);
  if (context.from == Threads::openmp) return run_on_openmp(context.threads, tasks, each);
  thread_local std::optional<Team> team;
  if (!team || team->size() != context.threads) team.emplace(context.threads);
  team->run({tasks, EachTask::run, &each});
}

}  // namespace cugat::cpu
