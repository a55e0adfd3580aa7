#include "host/io/number_reader.h"

#include "host/io/strings.h"
#include "kernels/base/fail.h"

namespace cugat {

std::optional<double> NumberReader::read(std::string_view cell, std::int64_t line) {
  if (const std::optional<double> number = parse_number(cell)) {
    if (!point_ && cell.find('.') != std::string_view::npos) point_ = {std::string(cell), line};
    return number;
  }
  if (const std::optional<double> number = parse_number(cell, ',')) {
    if (!comma_) comma_ = {std::string(cell), line};
    comma_is_decimal_ = comma_is_decimal_ || !could_group_thousands(cell, ',');
    return number;
  }
  const std::string word = lower(cell);
  if (word == "true" || word == "false") return word == "true" ? 1.0 : 0.0;
  return std::nullopt;
}

void NumberReader::check_marks() const {
  if (!comma_) return;
  if (point_) {
    fail("line ", comma_->line, ": ", quote(comma_->cell), " has a comma, but ",
         quote(point_->cell), " on line ", point_->line,
         " has a point; use one decimal mark and no thousands separator");
  }
  if (!comma_is_decimal_) {
    fail("line ", comma_->line, ": the comma in ", quote(comma_->cell),
         " could mark decimals or thousands; use a decimal point and no thousands separator");
  }
}

}  // namespace cugat
