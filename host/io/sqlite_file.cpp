#include "host/io/sqlite_file.h"

#include <sqlite3.h>

#include <fstream>

#include "host/io/arrow_table.h"
#include "host/io/limits.h"
#include "host/io/strings.h"

namespace cugat {
namespace {

/// How long to wait for a program that is writing.
constexpr int kBusyMilliseconds = 5000;

class Statement {
 public:
  /// `parameter`, if any, is bound to ?1.
  Statement(std::shared_ptr<sqlite3> connection, const std::string& sql,
            const std::string* parameter = nullptr)
      : connection_(std::move(connection)) {
    sqlite3_stmt* prepared = nullptr;
    const int status = sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &prepared, nullptr);
    statement_.reset(prepared);
    if (status != SQLITE_OK) fail_now();
    if (parameter != nullptr &&
        sqlite3_bind_text(prepared, 1, parameter->c_str(), -1, SQLITE_STATIC) != SQLITE_OK)
      fail_now();
  }

  bool step() {
    const int status = sqlite3_step(get());
    if (status != SQLITE_ROW && status != SQLITE_DONE) fail_now();
    return status == SQLITE_ROW;
  }

  /// A cell of the present row, which lasts until the next.
  std::string_view text_at(int column) const {
    const auto* bytes = reinterpret_cast<const char*>(sqlite3_column_text(get(), column));
    if (bytes == nullptr) return {};
    return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(get(), column))};
  }

  Names first_column() {
    Names cells;
    while (step()) cells.emplace_back(text_at(0));
    return cells;
  }

  sqlite3_stmt* get() const { return statement_.get(); }

 private:
  [[noreturn]] void fail_now() const {
    const int code = sqlite3_errcode(connection_.get());
    fail(code == SQLITE_CORRUPT || code == SQLITE_NOTADB ? "it is damaged: " : "cannot read it: ",
         quote(sqlite3_errmsg(connection_.get())));
  }

  std::shared_ptr<sqlite3> connection_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_{nullptr, sqlite3_finalize};
};

std::string select_all_of(const std::string& table) {
  const std::unique_ptr<char, void (*)(void*)> sql(
      sqlite3_mprintf("SELECT * FROM main.\"%w\" NOT INDEXED", table.c_str()), sqlite3_free);
  if (!sql) throw std::bad_alloc();
  return sql.get();
}

class SqliteRows final : public Table {
 public:
  SqliteRows(const std::shared_ptr<sqlite3>& connection, const std::string& table)
      : rows_(connection, select_all_of(table)) {
    for (int column = 0; column < sqlite3_column_count(rows_.get()); ++column) {
      const char* name = sqlite3_column_name(rows_.get(), column);
      if (name == nullptr || !is_utf8(name)) fail("a column's name is not UTF-8 text");
      names_.emplace_back(trim(name));
      wanted_.push_back(column);
    }
    cells_.resize(names_.size());
    numbers_.resize(names_.size());
    row_line_ = kLineOfFirstRow - 1;
  }

  std::vector<Names> preview(std::size_t /*count*/) const override { return {names_}; }

  bool find_header(const std::function<bool(const Names&)>& test) override {
    if (!test(names_)) return false;
    header_ = names_;
    return true;
  }

  bool next() override {
    // Another step would begin again.
    if (ended_ = ended_ || !rows_.step(); ended_) return false;
    ++row_line_;
    for (const int column : wanted_) cells_[column] = cell_at(column);
    return true;
  }

  std::span<const std::string_view> row() override { return cells_; }
  bool has_names() const override { return true; }
  void pass_over(std::size_t column) override { std::erase(wanted_, static_cast<int>(column)); }

 private:
  std::string_view cell_at(int column) {
    const int type = sqlite3_column_type(rows_.get(), column);
    if (type == SQLITE_BLOB) {
      fail_here("the column ", quote(names_[column]),
                " holds a blob, which is not read; --ignore-column TABLE.COLUMN leaves it out");
    }
    // SQLite's own text of a number has only 15 digits.
    if (type == SQLITE_FLOAT)
      return numbers_[column] = spell_number(sqlite3_column_double(rows_.get(), column));
    const std::string_view cell = rows_.text_at(column);
    if (type == SQLITE_TEXT && (!is_utf8(cell) || cell.find('\0') != std::string_view::npos)) {
      fail_here("the column ", quote(names_[column]),
                " holds a null character, or is not UTF-8 text");
    }
    return trim(cell);
  }

  Statement rows_;
  Names names_, numbers_;
  std::vector<int> wanted_;  ///< The columns that are not passed over.
  std::vector<std::string_view> cells_;
  bool ended_ = false;
};

}  // namespace

bool is_sqlite_file(const std::filesystem::path& path) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return false;
  std::string start(kSqliteHeader.size(), ' ');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == kSqliteHeader;
}

SqliteFile::SqliteFile(const std::filesystem::path& path) {
  sqlite3* opened = nullptr;
  // A relative name that starts with "file:" would be taken for a URI.
  const int status = sqlite3_open_v2(std::filesystem::absolute(path).c_str(), &opened,
                                     SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(opened, sqlite3_close);
  if (status != SQLITE_OK) fail("cannot open it: ", sqlite3_errstr(status));
  // These are SQLite's advice for a file that comes from elsewhere.
  sqlite3_db_config(opened, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
  sqlite3_db_config(opened, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  sqlite3_limit(opened, SQLITE_LIMIT_LENGTH, kMaxLineBytes);
  sqlite3_busy_timeout(opened, kBusyMilliseconds);
  for (const char* sql : {"PRAGMA cell_size_check = ON", "BEGIN"})
    Statement(connection_, sql).step();
}

Names SqliteFile::tables() const {
  return Statement(connection_,
                   "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table' "
                   "AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\' ORDER BY name")
      .first_column();
}

Names SqliteFile::primary_key(const std::string& table) const {
  return Statement(connection_, "SELECT name FROM pragma_table_info(?1) WHERE pk > 0 ORDER BY pk",
                   &table)
      .first_column();
}

std::vector<SqliteReference> SqliteFile::foreign_keys(const std::string& table) const {
  Statement parts(connection_,
                  R"(SELECT seq, "table", "from", "to" FROM pragma_foreign_key_list(?1) )"
                  "ORDER BY id, seq",
                  &table);
  std::vector<SqliteReference> keys;
  while (parts.step()) {
    if (keys.empty() || parts.text_at(0) == "0") keys.emplace_back().table = parts.text_at(1);
    keys.back().columns.emplace_back(parts.text_at(2));
    if (!parts.text_at(3).empty()) keys.back().referred.emplace_back(parts.text_at(3));
  }
  return keys;
}

std::unique_ptr<Table> SqliteFile::open(const std::string& table) const {
  return std::make_unique<SqliteRows>(connection_, table);
}

}  // namespace cugat
