#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>
#include "cugat/arrow.h"

namespace cugat {

/// Reads the cells of Arrow arrays of one type.
class ArrowColumn {
 public:
  /// Throws Error, with the type's name, for one that open_table does not take.
  explicit ArrowColumn(const ArrowSchema& schema);

  bool is_matrix() const { return kind_ == Kind::matrix; }
  /// Adds the numbers of the rows [first, end), with NaN for a null. Returns false for a column of
  /// anything else, and for a whole number that a double would round.
  bool append_numbers(const ArrowArray& array, std::int64_t first, std::int64_t end,
                      std::vector<double>& numbers) const;
  /// A cell's text, which lies in the array or in `buffer`. A null and a matrix have none.
  std::string_view text_at(const ArrowArray& array, std::int64_t row, std::string& buffer) const;

 private:
  enum class Kind {
    null,
    number,
    boolean,
    text,
    text_view,
    date,
    moment,
    time,
    duration,
    matrix,
    dictionary
  };

  std::string_view spell_moment(std::int64_t ticks, std::string& buffer) const;

  Kind kind_ = Kind::number;
  char storage_;                         ///< The format of the values, the offsets or the indices.
  std::int64_t ticks_ = 1;               ///< In a second, or for a date in a day.
  std::int64_t width_ = 0;               ///< Of a matrix.
  std::unique_ptr<ArrowColumn> values_;  ///< Of a matrix or a dictionary.
};

}  // namespace cugat
