#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/limits.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {

/// Walks JSON without storing it, and throws Error if it is malformed or nests past the limit.
class JsonScanner : public nlohmann::json::json_sax_t {
 public:
  void scan(std::string_view json) {
    nlohmann::json::sax_parse(json, static_cast<json_sax*>(this));
  }

  std::int64_t values() const { return values_; }

 protected:
  /// For each open object, its latest key; for each open list, an empty string.
  const std::vector<std::string>& path() const { return path_; }

  /// Called for each value that is no object or list. False and true are 0 and 1.
  virtual void on_scalar(std::optional<std::int64_t> /*integer*/) {}
  virtual void on_object_end() {}

 private:
  bool scalar(std::optional<std::int64_t> integer = std::nullopt) {
    ++values_;
    on_scalar(integer);
    return true;
  }
  bool open() {
    if (path_.size() == kMaxJsonDepth) {
      fail("the JSON nests deeper than ", kMaxJsonDepth, " levels");
    }
    ++values_;
    path_.emplace_back();
    return true;
  }

  bool null() final { return scalar(); }
  bool boolean(bool value) final { return scalar(value ? 1 : 0); }
  bool number_integer(std::int64_t value) final { return scalar(value); }
  bool number_unsigned(std::uint64_t value) final {
    return scalar(static_cast<std::int64_t>(value));
  }
  bool number_float(double, const std::string&) final { return scalar(); }
  bool string(std::string&) final { return scalar(); }
  bool binary(binary_t&) final { return scalar(); }
  bool start_object(std::size_t) final { return open(); }
  bool start_array(std::size_t) final { return open(); }
  bool key(std::string& name) final {
    path_.back() = name;
    return true;
  }
  bool end_object() final {
    on_object_end();
    return end_array();
  }
  bool end_array() final {
    path_.pop_back();
    return true;
  }
  bool parse_error(std::size_t byte, const std::string&, const nlohmann::json::exception&) final {
    fail("the JSON is malformed or truncated at byte ", byte);
  }

  std::vector<std::string> path_;
  std::int64_t values_ = 0;
};

}  // namespace cugat
