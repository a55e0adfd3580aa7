#include "host/cli/terminal.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <cstdlib>
#include <iostream>
#include <sstream>
#include <utility>

#include "host/cli/interrupt.h"
#include "host/data/database/schema_yaml.h"
#include "host/report/console.h"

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
  return fmt::format("{:<9} {}\n", topic, line);
}

}  // namespace

std::string printable_lines(std::string_view lines) {
  std::string shown;
  std::istringstream stream{std::string(lines)};
  for (std::string line; std::getline(stream, line);) {
    if (!line.empty()) shown += printable(line) + '\n';
  }
  return shown;
}

Terminal::Terminal() : terminal_(is_terminal()) {}

bool Terminal::show(const Event& event) {
  using enum Event::Kind;
  if (event.kind == progress && !event.text.empty()) {
    show_progress(event.text);
  } else {
    end_progress();
  }
  if (event.kind == training) catch_interrupts();
  if (event.kind == remark) std::cerr << labelled(event.topic, event.text);
  if (event.kind == result && !printed_json_) std::cout << labelled(event.topic, event.text);
  if (event.kind == json) std::cout << event.text + '\n';
  printed_json_ |= event.kind == json;
  return event.kind == training || caught_signal() == 0;
}

void Terminal::error(std::string_view message) {
  end_progress();
  const std::string_view first = message.substr(0, message.find(kSchemaInError));
  std::cerr << "cugat: error: " + printable(first) + '\n' +
                   printable_lines(message.substr(first.size()));
}

void Terminal::show_progress(const std::string& line) {
  const Clock::time_point now = Clock::now();
  const bool first_on_terminal = terminal_ && !progress_shown_;
  if (!first_on_terminal && now - last_progress_ < (terminal_ ? kTerminalInterval : kLogInterval))
    return;
  last_progress_ = now;
  // A line that wrapped could not be redrawn.
  std::cerr << (terminal_
                    ? std::string(kClearLine) + printable(line.substr(0, terminal_columns() - 1))
                    : labelled("progress", line));
  progress_shown_ = terminal_;
}

void Terminal::end_progress() {
  if (std::exchange(progress_shown_, false)) std::cerr << kClearLine;
}

}  // namespace cugat::cli
