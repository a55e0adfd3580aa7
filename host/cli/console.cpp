#include "host/cli/console.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <utility>

#include "host/cli/interrupt.h"
#include "host/cli/wording.h"

namespace cugat::cli {
namespace {

constexpr std::chrono::milliseconds kTerminalInterval(100);
constexpr std::chrono::milliseconds kLogInterval(10'000);
constexpr std::string_view kClearLine = "\r\x1b[K";

bool is_terminal() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string labelled(std::string_view topic, std::string_view line) {
  return printable(fmt::format("{:<9} {}", topic, line)) + '\n';
}

}  // namespace

void Console::result(std::string_view topic, std::string_view line) {
  write_result(labelled(topic, line));
}

void Console::say(std::string_view topic, std::string_view line) {
  write_remark(labelled(topic, line));
}

void Console::notes(const std::vector<std::string>& lines) {
  for (const std::string& line : lines) say("note", line);
}

void Console::device(const DeviceInfo& info) {
  const std::string& reason = info.fallback_reason;
  say("device", describe(info) + (reason.empty() ? "" : "; " + reason));
}

void Console::download(const std::string& file, std::int64_t received, std::int64_t total) {
  progress(fmt::format("downloading {} {}{} kB", file,
                       total > 0 ? progress_bar(received, total) + ' ' : "", received / 1000));
}

void Console::reading(const std::string& file, std::int64_t bytes, std::int64_t total) {
  const std::optional<double> rate = pace_.rate(bytes, total);
  if (!rate) return;
  const std::string speed = fmt::format("{:.1f} MB/s", *rate / 1e6);
  progress(fmt::format("reading {} {}", std::filesystem::path(file).filename().string(),
                       total > 0 ? fmt::format("{} {}, {}", progress_bar(bytes, total), speed,
                                               time_left(bytes, total, *rate))
                                 : fmt::format("{} MB, {}", bytes / 1'000'000, speed)));
}

bool Console::working(std::string_view activity, std::int64_t done, std::int64_t total) {
  const std::optional<double> rate = pace_.rate(done, total);
  return !rate || epoch({}, fmt::format("{} {} {:.2g}%/s, {}", activity, progress_bar(done, total),
                                        std::min(100 * *rate / static_cast<double>(total), 99.0),
                                        time_left(done, total, *rate)));
}

Terminal::Terminal() : terminal_(is_terminal()) {}

void Terminal::print(std::string_view text) {
  end_progress();
  std::cout << text;
  printed_ = true;
}

void Terminal::write_result(std::string_view line) {
  end_progress();
  if (!printed_) (diverted_ ? std::cerr : std::cout) << line;
}

void Terminal::write_remark(std::string_view line) {
  end_progress();
  std::cerr << line;
}

void Terminal::error(std::string_view message) {
  write_remark("cugat: error: " + printable(message) + '\n');
}

void Terminal::progress(std::string_view line) {
  const Clock::time_point now = Clock::now();
  const bool first_on_terminal = terminal_ && !progress_shown_;
  if (!first_on_terminal && now - last_progress_ < (terminal_ ? kTerminalInterval : kLogInterval)) {
    return;
  }
  last_progress_ = now;
  if (!terminal_) return say("progress", line);
  // A line that wrapped could not be redrawn.
  std::cerr << std::string(kClearLine) + printable(line.substr(0, terminal_columns() - 1));
  progress_shown_ = true;
}

void Terminal::end_progress() {
  if (std::exchange(progress_shown_, false)) std::cerr << kClearLine;
}

void Terminal::begin_training() { catch_interrupts(); }

bool Terminal::epoch(const Progress& /*state*/, std::string_view line) {
  progress(line);
  return caught_signal() == 0;
}

}  // namespace cugat::cli
