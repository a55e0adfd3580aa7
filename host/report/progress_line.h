// The line that says how far training has come.
#pragma once

#include <map>
#include <string>

#include "cugat/trainer.h"
#include "host/report/pace.h"
#include "host/tasks/prediction_task.h"

namespace cugat {

class ProgressLine {
 public:
  explicit ProgressLine(const PredictionTask& task) : task_(task) {}

  /// The latest epoch's figures, or within a slow epoch its steps and the time that it has left.
  std::string describe(const Progress& progress, Selection select);

 private:
  std::string describe_steps(const Progress& progress);

  struct Epoch {
    int number = 0;
    Pace pace;
  };

  const PredictionTask& task_;
  std::map<std::uint64_t, Epoch> epochs_;  ///< By seed, as runs take turns to report.
};

}  // namespace cugat
