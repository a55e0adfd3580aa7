// Where related tables come from: a folder, an SQLite file, or memory.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "host/data/encoding.h"
#include "host/data/source.h"
#include "host/io/table.h"

namespace cugat {

struct TableSource {
  std::string name;
  std::string shown;  ///< Its name in errors.
  std::function<std::unique_ptr<Table>()> open;
  /// What the source says of its keys. More foreign keys may be found beside these.
  TableKeys declared;
  Names unusable_keys;  ///< Why each other declared key cannot be followed.
};

std::vector<TableSource> list_table_sources(const Source& source, const LoadOptions& options);

/// The CSV and TSV files of a folder, which may be compressed.
std::vector<std::filesystem::path> table_files_in(const std::filesystem::path& folder);

/// The files that hold the tables, or may. An earlier output of `cugat predict` is none.
std::vector<std::filesystem::path> files_of_database(const Source& source);

/// Finds a header of any names, below any title. Returns whether there is one.
bool find_any_header(Table& table);

/// The position of the first column that `cugat predict` could have added to those before it, or
/// the header's size. It is 0 if no column could be the user's own.
std::size_t first_predicted_column(const Names& header);
/// Whether a file with this header is an output of `cugat predict`.
bool is_prediction_header(const Names& header);

}  // namespace cugat
