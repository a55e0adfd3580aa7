// Recognising and reading a column of times, of the edges or of a related table.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "host/data/sets.h"
#include "host/io/date_reader.h"

namespace cugat {

/// What a sample of a column's cells holds, leaving out those that are missing.
struct TimeSample {
  Index cells = 0;  ///< With those that are missing.
  Index filled = 0, numbers = 0, dates = 0;
  Index unix_times = 0, compact_dates = 0;  ///< Among the numbers. The second are such as 20240131.
  Index clocks = 0;                         ///< Times of day, and durations such as 1:26.572.

  TimeSample(const RowSet& table, const Column& column);

  /// Whether nearly all are such as 20240131, or are Unix times, of any unit, over an hour or more.
  bool has_numbered_dates() const;

 private:
  void add_number(double number);

  std::vector<double> unix_seconds_;
};

/// Whether the name has a word such as "date" or "at".
bool speaks_of_time(const std::string& name);

/// Whether the cells are dates, or are numbers under a name that makes them times.
bool holds_times(const Column& column, const TimeSample& sample);

/// Completes `encoding`, which says whether the cells are dates. They decide how they are written.
/// Where they leave a doubt, an option does, then the model's training data, then another table.
void settle_time_notation(RowSet& table, const Column& column, const TimeEncoding& earlier,
                          const TableEncoding& other, TimeEncoding& encoding);

/// Since 1970.
double seconds_of(const Moment& moment);

/// A date in seconds since 1970, or a number as it is.
std::optional<double> time_in(std::string_view cell, const TimeEncoding& encoding);

}  // namespace cugat
