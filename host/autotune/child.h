// Work in a child process, so that a crash, a hang or a spoiled CUDA context ends only that.
#pragma once

#include <functional>
#include <string>

namespace cugat::autotune {

/// How a child process ended.
struct ChildResult {
  enum class Kind { returned, threw, crashed, timed_out };

  Kind kind;
  std::string text;  ///< What the work returned, or else what went wrong.
};

/// Forks, and waits up to `seconds`, which may be infinite. The child never outlives the call or
/// the process. The caller must have no other thread, and must not have used CUDA or OpenMP, as
/// neither survives a fork.
ChildResult in_child(const std::function<std::string()>& work, double seconds);

}  // namespace cugat::autotune
