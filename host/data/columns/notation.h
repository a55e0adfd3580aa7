// Working out how a table writes its numbers and dates. 1,250 and 01/02/2024 each have two
// readings, so the cells that have only one decide for the whole file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "cugat/dataset.h"
#include "host/data/read_options.h"

namespace cugat {

/// A cell and its line, for a message.
struct CellAt {
  std::string cell;
  std::int64_t line = 0;
};

/// The first cell seen that has only the first reading, only the second, and two different ones.
struct Evidence {
  std::optional<CellAt> first, second, ambiguous;

  void merge(const Evidence& other);
};

/// The cell's value under either decimal mark, or under `chosen` alone.
std::optional<double> see_number(std::string_view cell, std::int64_t line,
                                 std::optional<DecimalMark> chosen, Evidence& evidence);

/// Whether the cell is a date in either order, or in `chosen` alone.
bool see_date(std::string_view cell, std::int64_t line, std::optional<DateOrder> chosen,
              Evidence& evidence);

// These return nothing if it makes no difference. Where the file leaves a doubt, `earlier` settles
// it, and without that they throw Error. `if_in_doubt` settles only a cell with two readings.
std::optional<DecimalMark> settle_decimal_mark(const Evidence& evidence, char delimiter,
                                               std::optional<DecimalMark> earlier,
                                               std::optional<DecimalMark> if_in_doubt, Notes notes);
std::optional<DateOrder> settle_date_order(const Evidence& evidence,
                                           std::optional<DateOrder> earlier);

}  // namespace cugat
