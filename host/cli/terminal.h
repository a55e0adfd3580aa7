#pragma once

#include <chrono>
#include <string_view>

#include "cugat/fit.h"

namespace cugat::cli {

/// Shows events: results on standard output; progress, notes and errors on standard error.
class Terminal {
 public:
  Terminal();

  /// Returns whether to go on.
  bool show(const Event& event);
  void error(std::string_view message);

 private:
  using Clock = std::chrono::steady_clock;

  /// A terminal shows one line that keeps changing; a log gets a line now and then.
  void show_progress(const std::string& line);
  void end_progress();

  bool terminal_;
  bool printed_json_ = false;  ///< Standard output then takes no more results.
  bool progress_shown_ = false;
  Clock::time_point last_progress_ = Clock::now();
};

/// Each line that is not empty, made printable and ended.
std::string printable_lines(std::string_view lines);

}  // namespace cugat::cli
