// A cell of dates as it was written, and the first and last instants that it may mean.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "host/data/encoding.h"

namespace cugat {

struct WrittenTime {
  enum class Clock : std::uint8_t { unix_time, plain, zoned };

  double seconds = 0;  ///< Since 1970: in UTC, or as the clock read if it names no zone.
  std::int16_t minutes_east = 0;
  std::int16_t days = 0;  ///< The length of the day, month or year that it stands for, if any.
  Clock clock = Clock::unix_time;

  /// The earliest that a question may have been asked, and the latest that a row may have come
  /// about, on a line of time that is UTC if `zoned`, and else that of the plain dates.
  double earliest(bool zoned) const;
  double latest(bool zoned) const;

  /// Whether it is the day from which some program counts, and which it writes for "no date".
  bool is_epoch() const;
};

/// Reads a date, a month, a year or a Unix time, whatever the column's other cells are. With
/// `monthly`, the first day of a month stands for all of it.
std::optional<WrittenTime> read_written_time(std::string_view cell, const TimeEncoding& encoding,
                                             bool monthly);

}  // namespace cugat
