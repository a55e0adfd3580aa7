// What a command says, as events for a terminal, for Python or for a C++ caller to show.
#pragma once

#include <string_view>

#include "cugat/fit.h"
#include "host/report/progress_line.h"

namespace cugat {

class Console {
 public:
  /// `listener` may be empty.
  explicit Console(std::function<bool(const Event&)> listener) : listener_(std::move(listener)) {}

  void say(std::string_view topic, std::string_view line) {
    send(Event::Kind::remark, topic, line);
  }
  void notes(const std::vector<std::string>& lines);
  void device(const DeviceInfo& info);

  void result(std::string_view topic, std::string_view line) { send(results_, topic, line); }
  /// Makes the results remarks, to leave standard output to a file that is written there.
  void divert_results() { results_ = Event::Kind::remark; }
  void json(std::string_view object) { send(Event::Kind::json, "", object); }

  // The functions that return a bool give false if the listener asks to stop.
  bool progress(std::string_view line, const Progress& state = {}) {
    return send(Event::Kind::progress, "", line, state);
  }
  void end_progress() { progress(""); }
  void download(const std::string& file, std::int64_t received, std::int64_t total);
  void reading(const std::string& file, std::int64_t bytes, std::int64_t total);
  /// `activity` is such as "predicting".
  bool working(std::string_view activity, std::int64_t done, std::int64_t total);
  bool begin_training() { return send(Event::Kind::training, "", ""); }

 private:
  bool send(Event::Kind kind, std::string_view topic, std::string_view line,
            const Progress& state = {});

  std::function<bool(const Event&)> listener_;
  Event::Kind results_ = Event::Kind::result;
  Pace pace_;
};

/// `value` as valid UTF-8 with '?' for each character that would steer a terminal or reorder text.
std::string printable(std::string_view value);

}  // namespace cugat
