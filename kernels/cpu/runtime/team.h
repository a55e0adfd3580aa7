// Threads for kernels that last microseconds, on cores that other programs also use.
//
// OpenMP ends a loop at a barrier, so every kernel waits for each thread to be given a core, and
// its threads spin meanwhile on the cores that the others need. Here the caller waits only for
// tasks that have been begun: it does itself whatever an absent helper has left. A helper with
// nothing to do offers its core to others, and soon sleeps.
#pragma once

#include <memory>

#include "cugat/graph.h"

namespace cugat::cpu {

struct Tasks {
  Index count = 0;
  /// Runs tasks [begin, end). It may not throw.
  void (*run)(const void* closure, Index begin, Index end) = nullptr;
  const void* closure = nullptr;
};

class Team {
 public:
  /// `size` counts the caller. Throws Error if the system will not start that many.
  explicit Team(int size);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  int size() const;
  /// Each member starts on the same share of the tasks every time, so that it finds its rows in its
  /// cache from one kernel to the next. It then takes from the ends of the others' shares.
  void run(const Tasks& tasks);

 private:
  struct Board;
  /// The helpers are never joined, so that a child of fork, which has none, works and ends too.
  std::shared_ptr<Board> board_;
};

}  // namespace cugat::cpu
