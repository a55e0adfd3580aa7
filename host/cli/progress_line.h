// The line that says how far training has come.
#pragma once

#include <map>
#include <string>

#include "cugat/trainer.h"
#include "host/cli/goal.h"
#include "host/cli/pace.h"

namespace cugat::cli {

class ProgressLine {
 public:
  explicit ProgressLine(Goal goal) : goal_(goal) {}

  /// The latest epoch's figures, or within a slow epoch its steps and the time that it has left.
  std::string describe(const Progress& progress, Selection select);

 private:
  std::string describe_steps(const Progress& progress);

  struct Epoch {
    int number = 0;
    Pace pace;
  };

  Goal goal_;
  std::map<std::uint64_t, Epoch> epochs_;  ///< By seed, as runs take turns to report.
};

}  // namespace cugat::cli
