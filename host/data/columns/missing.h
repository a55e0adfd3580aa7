// What tables write where there is no value.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cugat {

/// Whether a cell is empty, or holds what R, pandas, a database or a spreadsheet writes for no
/// value.
bool is_missing(std::string_view cell);

/// The same, but a mark that is a word counts only as those programs spell it: Na is sodium.
bool is_missing_text(std::string_view cell);

/// Whether a cell is such as `None` or `-`: no value among numbers, but perhaps one among text.
bool may_be_missing(std::string_view cell);

class MissingMarks {
 public:
  /// `listed` is LoadOptions::missing_marks, and `old_cells` as in Encoding.
  explicit MissingMarks(std::optional<std::vector<std::string>> listed, bool old_cells = false);

  bool has_list() const { return listed_.has_value(); }

  /// The listed marks if there is a list, and otherwise the usual ones.
  bool among_text(std::string_view cell) const;

  /// The listed marks and all the usual ones, which cannot be a number or a date.
  bool among_numbers(std::string_view cell) const;
  bool among_numbers(double number) const {
    return std::isnan(number) || std::ranges::find(numbers_, number) != numbers_.end();
  }

 private:
  bool is_listed(std::string_view cell) const;

  std::optional<std::vector<std::string>> listed_;
  bool old_cells_;
  std::vector<double> numbers_;  ///< So that -999 also stands for -999.0.
};

}  // namespace cugat
