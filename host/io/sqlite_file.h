// The tables of an SQLite database, which is only read. The caller adds the name to errors.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/table.h"

struct sqlite3;

namespace cugat {

inline constexpr std::string_view kSqliteHeader{"SQLite format 3\0", 16};

/// Whether `path` is a plain file that starts as such a database does.
bool is_sqlite_file(const std::filesystem::path& path);

/// A declared foreign key.
struct SqliteReference {
  Names columns;
  std::string table;
  Names referred;  ///< The columns of that table, or none for its primary key.
};

class SqliteFile {
 public:
  /// All that is read is of one moment, whatever another program writes.
  explicit SqliteFile(const std::filesystem::path& path);

  /// Views, virtual tables and SQLite's own are left out.
  Names tables() const;
  Names primary_key(const std::string& table) const;
  std::vector<SqliteReference> foreign_keys(const std::string& table) const;
  /// Reads a table as its CSV file would be read. A blob that is not passed over is an Error.
  std::unique_ptr<Table> open(const std::string& table) const;

 private:
  std::shared_ptr<sqlite3> connection_;
};

}  // namespace cugat
