// A file with a row for each node, edge or graph, any cell of which may be empty.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "host/data/formats/plain_files.h"

namespace cugat {

struct ItemRowSink {
  /// Called before the first row. It may be called again, to begin anew.
  std::function<void()> start;
  /// All rows since `start` are as wide. An Error that it throws gets the line.
  std::function<void(std::span<const std::string_view> cells, std::int64_t line)> add;
};

/// A line with no value is a row of missing values if the count needs it, and is otherwise passed
/// over. Returns the width.
Index read_item_rows(const PlainFile& file, const RowCount& count, EmptyEnd end,
                     const ItemRowSink& sink);

/// For a file whose own rows say how many there are, given that there are `least` or more. Throws
/// Error if an empty line leaves that in doubt.
std::int64_t count_item_rows(const PlainFile& file, std::int64_t least);

}  // namespace cugat
