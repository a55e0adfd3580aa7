#include "host/report/console.h"

#include <fmt/format.h>
#include <algorithm>

#include "host/io/strings.h"
#include "host/report/wording.h"

namespace cugat {
namespace {

/// The bytes of the control character that `rest` starts with, or 0.
std::size_t control_bytes(std::string_view rest) {
  const auto within = [rest](std::string_view first, std::string_view last) {
    const std::string_view start = rest.substr(0, first.size());
    return start >= first && start <= last;
  };
  if (static_cast<unsigned char>(rest.front()) < ' ' || rest.front() == '\x7F') return 1;
  if (within("\xC2\x80", "\xC2\x9F")) return 2;
  // Line and paragraph separators, and the marks that set the direction of what follows.
  // NOLINTNEXTLINE(misc-misleading-bidirectional): they are looked for here, not shown.
  return within("\xE2\x80\xA8", "\xE2\x80\xAE") || within("\xE2\x81\xA6", "\xE2\x81\xA9") ? 3 : 0;
}

}  // namespace

std::string printable(std::string_view value) {
  std::string clean(value);
  if (!is_utf8(clean)) {
    std::ranges::replace_if(clean, [](unsigned char byte) { return byte >= 0x80; }, '?');
  }
  std::string shown;
  for (std::string_view rest = clean; !rest.empty();) {
    const std::size_t control = control_bytes(rest);
    shown += control == 0 ? rest.front() : '?';
    rest.remove_prefix(std::max<std::size_t>(control, 1));
  }
  return shown;
}

bool Console::send(Event::Kind kind, std::string_view topic, std::string_view line,
                   const Progress& state) {
  return !listener_ || listener_({kind, std::string(topic), printable(line), state});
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
  return !rate || progress(fmt::format("{} {} {:.2g}%/s, {}", activity, progress_bar(done, total),
                                       std::min(100 * *rate / static_cast<double>(total), 99.0),
                                       time_left(done, total, *rate)));
}

}  // namespace cugat
