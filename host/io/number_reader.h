#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace cugat {

/// Reads the numbers of one file, which may have a decimal point or a decimal comma.
class NumberReader {
 public:
  /// `true` and `false` are 1 and 0. The result may be infinite or NaN.
  std::optional<double> read(std::string_view cell, std::int64_t line);

  /// Throws Error if the file has both marks, or if each of its commas could group thousands.
  void check_marks() const;

 private:
  struct Sighting {
    std::string cell;
    std::int64_t line = 0;
  };

  std::optional<Sighting> point_, comma_;
  bool comma_is_decimal_ = false;
};

}  // namespace cugat
