// What the CPU kernels are given, and their threads.
#pragma once

#include <cstddef>

#include "kernels/base/runtime/arena.h"
#include "kernels/base/runtime/operations.h"

namespace cugat::cpu {

/// Whose threads do the work.
enum class Threads {
  own,     ///< A Team for each calling thread.
  openmp,  ///< Those that the program has already, as PyTorch does.
};

struct Context {
  int threads = 1;
  std::byte* workspace = nullptr;
  Threads from = Threads::own;
};

void run_tasks(const Context& context, Index tasks, void (*function)(const void*, Index),
               const void* closure);

/// std::sort, compiled once for all instruction sets.
void sort(float* keys, Index count);

/// Calls function(0) to function(tasks - 1), on any thread and with subnormal numbers taken as
/// zero. How work is cut into tasks never depends on the threads, so results do not either.
template <class Function>
CUGAT_PORTABLE void for_each_task(const Context& context, Index tasks, const Function& function) {
  // Inlining all of a task keeps its vectors in registers.
  const auto call = [](const void* closure, Index task) __attribute__((flatten)) {
    (*static_cast<const Function*>(closure))(task);
  };
  run_tasks(context, tasks, call, &function);
}

/// Calls function(begin, end) on ranges of `grain` that cover [0, count).
template <class Count, class Function>
CUGAT_PORTABLE void for_each_range(const Context& context, Count count, Count grain,
                                   const Function& function) {
  for_each_task(context, static_cast<Index>(ceil_div(count, grain)), [&](Index task) {
    const Count begin = task * grain;
    function(begin, begin + smaller(grain, count - begin));
  });
}

}  // namespace cugat::cpu
