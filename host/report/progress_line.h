// Lines that say how far long work has come, how fast it goes, and how long it has left.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include <map>
#include "cugat/trainer.h"

namespace cugat {

class PredictionTask;

class Pace {
 public:
  /// Takes note of the work done so far. Less than before, or another total, begins a new piece of
  /// work. Returns the work a second, once it has gone on for long enough to be worth showing.
  std::optional<double> rate(std::int64_t done, std::int64_t total);

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_;
  std::int64_t first_ = 0, latest_ = 0, total_ = -1;
};

/// Such as "40 s left" or "12 min left".
std::string time_left(std::int64_t done, std::int64_t total, double rate);

/// Such as "[######      ]  50%".
std::string progress_bar(std::int64_t done, std::int64_t total);

/// The line that says how far training has come.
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
