#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cugat/trainer.h"
#include "host/cli/pace.h"

namespace cugat::cli {

/// What a command says, apart from where it appears: on a terminal, or in Python. Every line for
/// people passes through `printable`.
class Console {
 public:
  virtual ~Console() = default;

  void result(std::string_view topic, std::string_view line);
  /// Writes `text` for a program to read, as it is. Standard output then takes no more results.
  virtual void print(std::string_view text) = 0;
  /// Leaves standard output to a file that is written there.
  virtual void divert_results() {}

  void say(std::string_view topic, std::string_view line);
  void notes(const std::vector<std::string>& lines);
  void device(const DeviceInfo& info);

  virtual void progress(std::string_view line) = 0;
  void download(const std::string& file, std::int64_t received, std::int64_t total);
  void reading(const std::string& file, std::int64_t bytes, std::int64_t total);
  /// `activity` is such as "predicting". Returns whether to go on.
  bool working(std::string_view activity, std::int64_t done, std::int64_t total);
  virtual void end_progress() {}

  /// From here on Ctrl-C asks the training to stop, and no longer ends the command.
  virtual void begin_training() = 0;
  /// Shows `line` as progress. Returns whether to go on training.
  virtual bool epoch(const Progress& state, std::string_view line) = 0;

 protected:
  virtual void write_result(std::string_view line) = 0;
  virtual void write_remark(std::string_view line) = 0;

 private:
  Pace pace_;
};

/// Results go to standard output; progress, notes and errors to standard error.
class Terminal final : public Console {
 public:
  Terminal();

  void print(std::string_view text) override;
  void divert_results() override { diverted_ = true; }
  void error(std::string_view message);

  /// A terminal shows one line that keeps changing; a log gets a line now and then.
  void progress(std::string_view line) override;
  void end_progress() override;

  void begin_training() override;
  bool epoch(const Progress& state, std::string_view line) override;

 private:
  using Clock = std::chrono::steady_clock;

  void write_result(std::string_view line) override;
  void write_remark(std::string_view line) override;

  bool terminal_;
  bool printed_ = false;
  bool diverted_ = false;
  bool progress_shown_ = false;
  Clock::time_point last_progress_ = Clock::now();
};

}  // namespace cugat::cli
