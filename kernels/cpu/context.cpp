#include "kernels/cpu/context.h"

#include <algorithm>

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

}  // namespace

void sort(float* keys, Index count) { std::sort(keys, keys + count); }

void run_tasks(int threads, Index tasks, void (*function)(const void*, Index),
               const void* closure) {
  if (threads == 1 || tasks <= 1) {
    [[maybe_unused]] const FlushSubnormals flush;
    for (Index task = 0; task < tasks; ++task) function(closure, task);
    return;
  }
  // With few tasks a thread keeps the same rows from one kernel to the next, and so their cache
  // lines. With many, whichever thread is free takes the next.
  const bool few = tasks <= 32 * threads;
#pragma omp parallel num_threads(threads)
  {
    [[maybe_unused]] const FlushSubnormals flush;
    if (few) {  // NOLINT(bugprone-branch-clone): the schedules differ.
#pragma omp for schedule(static) nowait
      for (Index task = 0; task < tasks; ++task) function(closure, task);
    } else {
#pragma omp for schedule(dynamic) nowait
      for (Index task = 0; task < tasks; ++task) function(closure, task);
    }
  }
}

}  // namespace cugat::cpu
