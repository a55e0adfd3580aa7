#pragma once

#include <cstdint>
#include <memory>

#include "cugat/arrow.h"
#include "host/io/table.h"

namespace cugat {

/// The line of a table's first row, as in a file with a header.
inline constexpr std::int64_t kLineOfFirstRow = 2;

/// Reads a table in memory as its CSV file would be read. Throws Error, with the names of the
/// column and the type, for one that is not a number, a boolean, text, a date, a time or a
/// duration, a dictionary of those, or a fixed-size list of numbers.
std::unique_ptr<Table> open_table(const SharedTable& table);

}  // namespace cugat
