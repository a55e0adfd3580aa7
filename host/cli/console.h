// Results go to standard output; progress, notes and errors to standard error.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cugat/trainer.h"

namespace cugat::cli {

/// Every line for people passes through `printable`.
class Console {
 public:
  Console();

  void result(std::string_view topic, std::string_view line);
  /// Writes `text` to standard output as it is.
  void print(std::string_view text);
  /// Leaves standard output to a file that is written there.
  void divert_results() { diverted_ = true; }

  void say(std::string_view topic, std::string_view line);
  void notes(const std::vector<std::string>& lines);
  void device(const DeviceInfo& info);
  void error(std::string_view message);

  /// A terminal shows one line that keeps changing; a log gets a line now and then.
  void progress(std::string_view line);
  void download(const std::string& file, std::int64_t received, std::int64_t total);
  void end_progress();

  /// From here on Ctrl-C asks the training to stop, and no longer ends the process.
  void begin_training();
  /// Shows `line` as progress. Returns whether to go on training.
  bool epoch(const Progress& state, std::string_view line);

 private:
  using Clock = std::chrono::steady_clock;

  bool terminal_;
  bool diverted_ = false;
  bool progress_shown_ = false;
  Clock::time_point last_progress_ = Clock::now();
};

}  // namespace cugat::cli
