#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "kernels/base/runtime/fail.h"

namespace cugat {

/// Takes bytes from the front of a binary file, and throws Error where it ends too soon.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) {
      fail("the file is truncated: expected ", count, " more bytes, but ", rest_.size(), " remain");
    }
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  /// A little-endian number of at most 8 bytes.
  std::uint64_t take_unsigned(std::uint64_t bytes) {
    std::uint64_t value = 0;
    std::ranges::copy(take(bytes), reinterpret_cast<char*>(&value));
    return value;
  }

  /// Bytes that follow their own count.
  std::string_view take_counted(std::uint64_t count_bytes) {
    return take(take_unsigned(count_bytes));
  }

  std::string_view take_line() {
    const std::string_view line = take(std::min(rest_.find('\n'), rest_.size()));
    take(1);
    return line;
  }

 private:
  std::string_view rest_;
};

}  // namespace cugat
