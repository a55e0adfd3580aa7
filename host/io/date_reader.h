// Dates and times as people and databases write them.
#pragma once

#include <optional>
#include <string_view>

#include "cugat/dataset.h"

namespace cugat {

struct Moment {
  double days = 0;             ///< Since 1970 began, in UTC if a zone is given.
  unsigned month = 0;          ///< From 1.
  unsigned weekday = 0;        ///< 1 for Monday.
  std::optional<double> hour;  ///< As written, with its fraction.
};

/// Reads the whole of `cell`: a date, and perhaps a time and a zone. `order` settles 01/02/2024 and
/// 01-02-2024; with points, the day is first.
std::optional<Moment> read_date(std::string_view cell, DateOrder order);

/// The hours since midnight, for a cell such as 18:45, 18:45:12.5 or 6:45 PM.
std::optional<double> read_time(std::string_view cell);

/// The seconds, for minutes and seconds such as 1:26.572, for those after hours as in 25:10:00, or
/// for pandas' 0 days 00:01:26.572.
std::optional<double> read_duration(std::string_view cell);

/// Whether the cell is a duration that cannot be a time of day, as 1:26.572 and 75:30 are.
bool is_plainly_duration(std::string_view cell);

}  // namespace cugat
