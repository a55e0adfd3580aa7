#include "host/data/database/table_sources.h"

#include <set>

#include "host/data/column_names.h"
#include "host/data/columns/time_cells.h"
#include "host/data/database/key_names.h"
#include "host/data/database/ogb_tables.h"
#include "host/io/arrow_table.h"
#include "host/io/context.h"
#include "host/io/sqlite_file.h"

namespace cugat {
namespace {

namespace fs = std::filesystem;

void check_table_count(std::size_t count) {
  if (count > kMaxTables) fail("it has ", count, " tables, and the limit is ", kMaxTables);
}

void declare_reference(const SqliteReference& key, TableSource& from,
                       std::vector<TableSource>& sources) {
  const auto to = std::ranges::find(sources, lower(key.table),
                                    [](const TableSource& each) { return lower(each.name); });
  if (to == sources.end()) return;
  if (key.columns.size() > 1) {
    return from.unusable_keys.push_back(text("its key to ", quote(to->name), " is composite (",
                                             quote_list(key.columns),
                                             "), and only a key of one column can be followed"));
  }
  std::optional<std::string>& pkey = to->declared.pkey;
  if (!pkey && !key.referred.empty()) pkey = key.referred[0];
  if (!key.referred.empty() && lower(*pkey) != lower(key.referred[0])) {
    return from.unusable_keys.push_back(text("its key ", quote(key.columns[0]), " refers to ",
                                             quote(key.referred[0]), " of ", quote(to->name),
                                             ", whose primary key is ", quote(*pkey)));
  }
  from.declared.fkeys->push_back({key.columns[0], to->name});
}

std::vector<TableSource> sqlite_sources(const fs::path& path) {
  const SqliteFile file(path);
  const Names names = file.tables();
  check_table_count(names.size());
  std::vector<TableSource> sources;
  for (const std::string& name : names) {
    sources.push_back({name, text(path.string(), ", table ", quote(name)),
                       [file, name] { return file.open(name); }});
    if (const Names key = file.primary_key(name); key.size() == 1)
      sources.back().declared.pkey = key[0];
  }
  for (TableSource& source : sources) {
    source.declared.fkeys.emplace();
    for (const SqliteReference& key : file.foreign_keys(source.name))
      declare_reference(key, source, sources);
  }
  return sources;
}

std::vector<TableSource> gather_sources(const Source& source, const LoadOptions& options) {
  if (options.tables.empty() && !fs::is_directory(source.path)) return sqlite_sources(source.path);
  if (const auto raw = options.tables.empty() ? find_typed_ogb(source.path) : std::nullopt)
    return ogb_sources(*raw);
  std::vector<TableSource> sources;
  for (const auto& [name, table] : options.tables) {
    if (!table) fail("the table ", quote(name), " is null");
    sources.push_back({name, name, [held = table] { return open_table(held); }});
  }
  for (const fs::path& file : table_files_in(source.path)) {
    sources.push_back({composed(stem_of(file)), file.string(),
                       [file] { return std::make_unique<TextTable>(file); }});
  }
  return sources;
}

/// The number of cells that most of the rows have.
std::ptrdiff_t usual_width(const std::vector<Names>& rows) {
  std::map<std::ptrdiff_t, int> counts{{1, 0}};
  for (const Names& row : rows) ++counts[std::ssize(row)];
  std::ptrdiff_t usual = 1;
  for (const auto& [width, count] : counts) usual = count >= counts[usual] ? width : usual;
  return usual;
}

/// Whether the cells could be the names of so many columns, of which some may have none.
bool could_name(const Names& cells, std::ptrdiff_t columns) {
  const auto first = std::ranges::find_if_not(cells, &std::string::empty);
  if (first == cells.end() || parse_number(*first)) return false;
  if (first != cells.begin()) --columns;  // An index has no name.
  return cells.end() - first >= columns &&
         2 * (std::ssize(cells) - std::ranges::count(cells, "")) > columns;
}

/// Whether the cells are surely names, since none is a number and one is such as "order_id".
bool names_a_key(const Names& cells) {
  const auto is_number = [](const std::string& cell) { return parse_number(cell).has_value(); };
  const auto is_key = [](const std::string& cell) {
    return KeyName(cell).marked && cell.find_first_of("0123456789") == std::string::npos;
  };
  return std::ranges::none_of(cells, is_number) && std::ranges::any_of(cells, is_key);
}

}  // namespace

std::vector<TableSource> list_table_sources(const Source& source, const LoadOptions& options) {
  return naming(source.path.empty() ? source.name : source.path.string(), [&] {
    std::vector<TableSource> sources = gather_sources(source, options);
    if (sources.empty()) fail("it has no tables");
    check_table_count(sources.size());
    std::set<std::string> seen;
    for (const TableSource& table : sources) {
      if (table.name.empty() || !is_utf8(table.name))
        fail("expected UTF-8 text as a table's name, but found ", quote(table.name));
      if (!seen.insert(lower(table.name)).second) fail("two tables are named ", quote(table.name));
    }
    return sources;
  });
}

std::vector<fs::path> table_files_in(const fs::path& folder) {
  std::vector<fs::path> files = list_folder(folder);
  std::erase_if(files, [](const fs::path& file) {
    const std::string extension = extension_of(file);
    // Excel keeps a lock file beside a table that is open.
    return (extension != ".csv" && extension != ".tsv") || fs::is_directory(file) ||
           file.filename().string().starts_with("~$");
  });
  return files;
}

std::vector<fs::path> files_of_database(const Source& source) {
  if (!fs::is_directory(source.path))
    return {source.path, source.path.string() + "-wal", source.path.string() + "-journal"};
  std::vector<fs::path> files = table_files_in(source.path);
  std::erase_if(files, [](const fs::path& file) {
    if (!fs::is_regular_file(file)) return false;
    try {
      TextTable table(file);
      return find_any_header(table) ? is_prediction_header(table.header()) : fs::is_empty(file);
    } catch (const Error&) {  // The schema may leave it out.
      return false;
    }
  });
  return files;
}

bool find_any_header(Table& table) {
  if (table.has_names()) return table.find_header([](const Names&) { return true; });
  const std::vector<Names> rows = table.preview(Table::kAllRows);
  const std::ptrdiff_t width = usual_width(rows);
  const auto is_full = [&](const Names& cells) { return could_name(cells, width); };
  // A line that groups the columns, and so has gaps, may lie above their names.
  if (!rows.empty() && !names_a_key(rows[0]) &&
      std::ssize(rows[0]) - std::ranges::count(rows[0], "") < width &&
      table.find_header([&](const Names& cells) { return is_full(cells) && names_a_key(cells); }))
    return true;
  // In a file of one column, the preview takes words for cells.
  return table.find_header(is_full) ||
         table.find_header([](const Names& cells) { return could_name(cells, 1); });
}

std::size_t first_predicted_column(const Names& header) {
  const auto has_all = [&](const Names& names) {
    return std::ranges::all_of(
        names, [&](const std::string& name) { return std::ranges::count(header, name) > 0; });
  };
  if (has_all({"layer", "head", "weight"}) || has_all({"rank", "neighbour", "score"}) ||
      header == Names{"source", "target", "score"})
    return 0;
  const auto start_of_last = [&](std::string_view prefix) {
    std::size_t at = header.size();
    while (at > 0 && header[at - 1].starts_with(prefix)) --at;
    return at;
  };
  const std::size_t at = start_of_last("p_");
  if (at > 0 && at < header.size() && (header[at - 1] == "class" || header[at - 1] == "labels"))
    return at - 1;
  return start_of_last("predicted_");
}

bool is_prediction_header(const Names& header) {
  const std::size_t first = first_predicted_column(header);
  if (first == header.size()) return false;
  return first <= 1 || !header[first].starts_with("predicted_") ||
         std::ranges::all_of(std::span(header).first(first), [](const std::string& name) {
           return names_an_id(name) || speaks_of_time(name);
         });
}

}  // namespace cugat
