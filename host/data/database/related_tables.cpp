// Opening the tables, sharing the options out among them, and reading their cells.
#include "host/data/database/related_tables.h"

#include "host/data/column_names.h"
#include "host/data/database/schema_yaml.h"
#include "host/data/database/time_names.h"
#include "host/data/tables/tables.h"

namespace cugat {
namespace {

using OpenTables = std::map<std::string, std::unique_ptr<Table>>;

/// The options, less those that name columns.
ReadOptions options_of_any_table(ReadOptions options) {
  options.label_columns.clear();
  options.split_column.clear();
  options.ignored_columns.clear();
  options.column_kinds.clear();
  options.encoding.clear();
  options.tables.clear();
  return options;
}

RelatedTable& add_table(const std::string& name, const ReadOptions& options, Notes notes,
                        RelatedTables& tables) {
  RelatedTable& table = tables.try_emplace(name, options, TableEncoding(), notes).first->second;
  table.name = table.source.shown = table.keys().name = name;
  table.labelled = false;
  table.delimiter = ',';
  return table;
}

const TableKeys* keys_named(const std::vector<TableKeys>& schema, const std::string& name) {
  const auto found = std::ranges::find(schema, lower(name),
                                       [](const TableKeys& keys) { return lower(keys.name); });
  return found == schema.end() ? nullptr : &*found;
}

/// Throws Error if the user's schema is not that of the model.
void check_agreement(const std::vector<TableKeys>& given, const std::vector<TableKeys>& learned) {
  const auto differ = [](const auto& one, const auto& other) {
    return one && other && lower(*one) != lower(*other);
  };
  const auto is_same_key = [](const ForeignKey& one, const ForeignKey& other) {
    return lower(one.column) == lower(other.column) && lower(one.table) == lower(other.table);
  };
  for (const TableKeys& keys : given) {
    const TableKeys* own = keys_named(learned, keys.name);
    if (own == nullptr || (keys.ignore && own->ignore)) continue;
    if (keys.ignore == own->ignore && !differ(keys.pkey, own->pkey) &&
        !differ(keys.time_col, own->time_col) &&
        (!keys.fkeys || !own->fkeys ||
         std::ranges::is_permutation(*keys.fkeys, *own->fkeys, is_same_key)))
      continue;
    fail("--schema and the model differ on the table ", quote(keys.name),
         "; the model keeps its schema, so leave the option out");
  }
}

/// Throws Error unless each table of the schema has a source, or needs none.
void check_tables_exist(const std::vector<TableKeys>& schema,
                        const std::vector<TableSource>& sources, const char* owner) {
  Names names;
  for (const TableSource& source : sources) names.push_back(source.name);
  for (const TableKeys& keys : schema) {
    if (keys.from_keys || keys.ignore || find_column(names, {keys.name})) continue;
    fail(owner, " has the table ", quote(keys.name), ", but the data has only ", quote_list(names));
  }
}

/// Opens a table below its header. Gives null, and a note, for a file that is none of the data.
std::unique_ptr<Table> open_source(const TableSource& source, bool is_named, Notes notes) {
  std::unique_ptr<Table> file = source.open();
  const bool has_header = find_any_header(*file);
  if (is_named && !has_header) fail("it has no header");
  if (is_named || (has_header && !is_prediction_header(file->header()))) {
    check_distinct(*file);
    return file;
  }
  note(notes, "left out the table ", quote(source.name), ": ",
       has_header ? "it has the columns of cugat's predictions" : "it has no header");
  return nullptr;
}

struct NamedColumn {
  RelatedTable* table;
  std::string column;
};

/// The columns that TABLE.COLUMN names, or that COLUMN does in any table.
std::vector<NamedColumn> columns_named(const std::string& wanted, const char* option,
                                       const OpenTables& files, RelatedTables& tables) {
  std::vector<NamedColumn> found;
  const std::string whole = composed(trim(wanted));
  const Table* named = nullptr;
  for (const auto& [name, file] : files) {
    if (!lower(whole).starts_with(lower(name) + '.')) continue;
    named = file.get();
    const std::string column = whole.substr(composed(name).size() + 1);
    if (find_column(file->header(), {column})) return {{&tables.at(name), column}};
  }
  Names names;
  for (const auto& [name, file] : files) {
    names.push_back(name);
    if (find_column(file->header(), {whole})) found.push_back({&tables.at(name), whole});
  }
  if (!found.empty()) return found;
  fail("no column is named ", quote(wanted), " (see ", option, " TABLE.COLUMN); ",
       named != nullptr ? "that table has " + quote_list(named->header())
                        : "the tables are " + quote_list(names));
}

/// The table that an option or the model names, or else the one with a label, or null.
RelatedTable* find_labelled(const OpenTables& files, RelatedTables& tables,
                            const Reading& reading) {
  const auto learned = tables.find(reading.earlier.database.labelled);
  RelatedTable* labelled = learned == tables.end() ? nullptr : &learned->second;
  for (const std::string& wanted : reading.asked.label_columns) {
    std::vector<NamedColumn> found = columns_named(wanted, "--label-column", files, tables);
    if (labelled != nullptr)
      std::erase_if(found, [&](const NamedColumn& each) { return each.table != labelled; });
    if (found.empty())
      fail("the labels are in ", quote(labelled->name), ", but ", quote(wanted), " is not");
    if (found.size() > 1) {
      fail("both ", quote(found[0].table->name), " and ", quote(found[1].table->name),
           " have the column ", quote(wanted), "; give --label-column TABLE.COLUMN");
    }
    labelled = found[0].table;
    labelled->options.label_columns.push_back(found[0].column);
  }
  if (labelled != nullptr) return labelled;

  Names plainly, others;
  for (const auto& [name, file] : files) {
    if (!names_a_label(file->header(), tables.at(name))) continue;
    (find_column(file->header(), {"label"}) ? plainly : others).push_back(name);
  }
  const Names& found = plainly.empty() ? others : plainly;
  if (found.size() > 1) {
    fail("each of the tables ", quote_list(found),
         " has a label; --label-column TABLE.COLUMN names the one to predict");
  }
  return found.empty() ? nullptr : &tables.at(found[0]);
}

void share_options(const OpenTables& files, RelatedTables& tables, const Reading& reading) {
  const LoadOptions& asked = reading.asked;
  for (const std::string& wanted : asked.ignored_columns) {
    for (const auto& [table, column] : columns_named(wanted, "--ignore-column", files, tables))
      table->options.ignored_columns.push_back(column);
  }
  for (const auto& [wanted, kind] : asked.column_kinds) {
    for (const auto& [table, column] : columns_named(wanted, "--column", files, tables))
      table->options.column_kinds[column] = kind;
  }
  if (reading.merged.level == Level::links) return;  // The other options speak of the links.
  RelatedTable* labelled = find_labelled(files, tables, reading);
  if (labelled != nullptr) labelled->labelled = true;
  if (asked.split_column.empty()) return;
  for (const auto& [table, column] :
       columns_named(asked.split_column, "--split-column", files, tables)) {
    if (table != labelled) continue;
    table->options.split_column = column;
    return;
  }
  fail("--split-column names ", quote(asked.split_column), ", which is not beside the labels");
}

/// Leaves out what no name shows to be of use, and what would give the labels away.
void leave_out_by_name(const Names& header, const Names& labels, RelatedTable& table) {
  const std::size_t first_predicted = first_predicted_column(header);
  for (std::size_t at = 0; at < header.size(); ++at) {
    Column& column = table.columns[at];
    if (!column.open) continue;
    if (column.name.empty()) {
      column.ignore("no name");
    } else if (find_column(labels, {column.name})) {
      column.ignore("it has the name of the label");
    } else if (first_predicted > 0 && at >= first_predicted) {
      column.ignore("it looks like a prediction; see --column");
    }
  }
}

/// A column that is left out may still be the table's time.
bool needs_cells(const RelatedTable& table, const Column& column) {
  return column.open || column.role != Role::ignored || table.is_time(column) ||
         (column.chosen && may_name_time(column.name));
}

/// Published tables leave off the empty cells at the end of some rows.
void note_short_rows(std::span<const std::int64_t> lines, const RelatedTable& table) {
  if (lines.empty()) return;
  if (lines[0] == table.lines.back())
    fail("line ", lines[0], ": the last row has too few cells, as if the file were cut off");
  note(table.notes, "found ", counted(std::ssize(lines), "row"), " with too few cells, as on line ",
       lines[0], "; took the last ones as empty");
}

void read_related_cells(Table& file, RelatedTable& table) {
  std::vector<std::size_t> positions;
  for (std::size_t at = 0; at < table.columns.size(); ++at) {
    Column& column = table.columns[at];
    if (!needs_cells(table, column)) {
      file.pass_over(at);
      continue;
    }
    column.cells = Cells(file.take_numbers(at));
    if (!column.cells.is_numeric()) positions.push_back(at);
  }
  file.allow_short_rows();
  RowBatch batch(file);
  for (std::span<const Row> rows = batch.next(); !rows.empty(); rows = batch.next()) {
    for (const Row& row : rows) {
      append(table.lines, row.line);
      for (const std::size_t at : positions) table.columns[at].cells.add(row.cells[at]);
    }
  }
  if (!table.lines.empty()) checked_index(table.lines.back(), "lines");
  table.size = table.rows();
  table.delimiter = file.delimiter();
  note_short_rows(file.short_rows(), table);
  if (file.skipped_lines() > 0)
    note(table.notes, "skipped ", counted(file.skipped_lines(), "line"), " of title or comment");
}

}  // namespace

Column& RelatedTable::column(const std::string& wanted) {
  if (Column* found = find(wanted)) return *found;
  fail(learned != nullptr ? "the model" : "the schema", " has the column ", quoted(wanted),
       ", but that table has ", columns.empty() ? "none" : quote_list(names_of(columns)));
}

RelatedTable& add_table_from_keys(const std::string& name, RelatedTables& tables) {
  const RelatedTable& other = tables.begin()->second;
  RelatedTable& table = add_table(name, options_of_any_table(other.options), other.notes, tables);
  table.keys() = {name, "", std::vector<ForeignKey>(), "", /*from_keys=*/true};
  return table;
}

RelatedTables read_related_tables(std::vector<TableSource> sources,
                                  const std::vector<TableKeys>& given, Reading& reading) {
  const DatabaseEncoding& model = reading.earlier.database;
  const bool replays = !model.tables.empty();
  const std::vector<TableKeys> schema = replays ? schema_of(model) : given;
  if (replays) check_agreement(given, schema);
  naming(reading.shown,
         [&] { check_tables_exist(schema, sources, replays ? "the model" : "the schema"); });

  const ReadOptions options = options_of_any_table(reading.options);
  RelatedTables tables;
  OpenTables files;
  for (TableSource& source : sources) {
    const TableKeys* keys = keys_named(schema, source.name);
    if (keys == nullptr ? replays : keys->ignore || keys->from_keys) continue;
    auto file = naming(source.shown,
                       [&] { return open_source(source, keys != nullptr, reading.dataset.notes); });
    if (!file) continue;
    RelatedTable& table =
        add_table(replays ? keys->name : source.name, options, reading.dataset.notes, tables);
    table.source = std::move(source);
    if (keys != nullptr) table.keys() = *keys;
    table.keys().name = table.name;
    table.infers_keys = !table.keys().fkeys;
    table.keys().timeless |= table.source.declared.timeless;
    files[table.name] = std::move(file);
  }
  if (files.empty()) fail(reading.shown, ": it has no table with a header");
  for (const TableKeys& keys : schema) {
    if (keys.ignore) {
      reading.encoding.database.ignored.push_back(keys.name);
    } else if (keys.from_keys) {
      add_table_from_keys(keys.name, tables);
    }
  }
  for (const RelatedEncoding& learned : model.tables) {
    const auto found = tables.find(learned.keys.name);
    if (found == tables.end()) fail("the model's schema is damaged at ", quote(learned.keys.name));
    found->second.learned = &learned;
    found->second.earlier = learned.cells;
  }

  naming(reading.shown, [&] { share_options(files, tables, reading); });
  Names labels;
  for (const auto& [name, table] : tables) extend(labels, table.options.label_columns);
  for (const auto& [name, file] : files) {
    RelatedTable& table = tables.at(name);
    table.use([&, &rows = *file] {
      assign_related_roles(rows, table);
      leave_out_by_name(rows.header(), labels, table);
      read_related_cells(rows, table);
    });
  }
  return tables;
}

RelatedTables read_settled_tables(Reading& reading) {
  if (reading.converts) {
    fail(reading.shown,
         ": it holds related tables, which cannot be converted; train and predict read them as "
         "they are, and --nodes and --edges name the tables of one graph");
  }
  const std::vector<TableKeys> given = read_given_schema(reading.asked);
  RelatedTables tables =
      read_related_tables(list_table_sources(reading.source, reading.asked), given, reading);
  naming(reading.shown, [&] { settle_schema(tables, reading); });
  return tables;
}

void read_database(Reading& reading) {
  RelatedTables tables = read_settled_tables(reading);
  build_database(tables, reading);
}

}  // namespace cugat
