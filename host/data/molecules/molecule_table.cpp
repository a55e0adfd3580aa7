#include "host/data/molecules/molecule_table.h"

#include <map>
#include <unordered_set>

#include "host/data/column_names.h"
#include "host/data/columns/smiles.h"
#include "host/data/molecules/molecules.h"
#include "host/data/tables/tables.h"

namespace cugat {
namespace {

/// A title is narrower than the rows below it. `wanted` names the SMILES, or is empty.
bool find_molecule_header(Table& file, const std::string& wanted) {
  std::map<std::size_t, int> widths;
  for (const Names& row : file.preview(Table::kAllRows)) ++widths[row.size()];
  if (widths.empty()) return false;
  const std::size_t width =
      std::ranges::max_element(widths, {}, [](const auto& each) { return each.second; })->first;
  const auto is_wide = [&](const Names& cells) {
    const std::size_t filled = cells.size() - std::ranges::count(cells, "");
    return filled >= std::min<std::size_t>(width, 2) && cells.size() >= width;
  };
  const auto has_name = [&](const Names& cells) {
    return (!wanted.empty() && find_column(cells, {wanted})) || find_column(cells, {"smiles"});
  };
  return file.find_header(has_name) || file.find_header(is_wide);
}

void take_rows(Table& file, std::size_t most, MoleculeTable& table) {
  table.header = file.header();
  table.delimiter = file.delimiter();
  while (table.rows.size() < most && file.next()) {
    append(table.rows, Names(file.row().begin(), file.row().end()));
    append(table.lines, file.line());
  }
}

Names smiles_columns(const MoleculeTable& table) {
  Names found;
  for (std::size_t at = 0; at < table.header.size(); ++at) {
    Names cells;
    for (std::size_t row = 0; row < table.rows.size() && cells.size() < kSmilesSample; ++row) {
      if (!table.rows[row][at].empty()) cells.push_back(table.rows[row][at]);
    }
    if (holds_smiles(table.header[at], cells)) found.push_back(table.header[at]);
  }
  return found;
}

/// The columns to which an option gives a role.
Names claimed_columns(const LoadOptions& options) {
  Names names = options.label_columns;
  names.insert(names.end(), options.ignored_columns.begin(), options.ignored_columns.end());
  for (const auto& [name, kind] : options.column_kinds) names.push_back(name);
  if (!options.split_column.empty()) names.push_back(options.split_column);
  return names;
}

std::size_t choose_smiles(const Table& file, const MoleculeTable& table, const Reading& reading) {
  const Names& header = table.header;
  const std::string &asked = reading.asked.smiles_column, &then = reading.earlier.molecules.column;
  if (!asked.empty() && !find_column(header, {asked}))
    fail_no_column(file, asked, "--smiles-column");
  if (const std::string& name = asked.empty() ? then : asked; !name.empty()) {
    if (const auto at = find_column(header, {name})) return *at;
  }
  Names found = smiles_columns(table), others = claimed_columns(reading.asked);
  for (const ColumnEncoding& column : reading.earlier.graphs.columns) {
    if (is_feature(column.role)) others.push_back(column.name);
  }
  std::erase_if(found, [&](const std::string& name) { return find_column(others, {name}); });
  if (const auto at = find_column(header, {"smiles"}); at && find_column(found, {"smiles"}))
    return *at;
  if (found.empty())
    fail("no column holds SMILES (see --smiles-column); the header has ", quote_list(header));
  if (holds_smiles("smiles", std::span(found).first(1)))
    fail("expected a header such as smiles,label, but the first row has ", quote(found[0]));
  if (found.size() > 1)
    fail(quote_list(found), " all hold SMILES; --smiles-column says which are the molecules");
  return *find_column(header, found);
}

std::size_t count_ids(const MoleculeTable& table, std::size_t column) {
  std::unordered_set<std::string> ids;
  for (const Names& row : table.rows) {
    if (!row[column].empty()) ids.insert(composed(plain_id(row[column])));
  }
  return ids.size();
}

/// Whether a column such as "Compound ID" or "name" tells most of the molecules apart. As a feature
/// it would teach nothing that holds for a new molecule, which may have no such name.
bool names_molecules(const MoleculeTable& table, std::size_t column, std::size_t molecules) {
  const Names last_words{"id", "chemblid", "cid", "sid", "name", "title", "iupac", "key"};
  const Names whole_names{"num", "no", "row", "graph", "molecule", "compound", "drug"};
  const std::string& name = table.header[column];
  const Names words = words_of(name);
  const bool named =
      is_unnamed(name) || find_column(whole_names, {name}) ||
      lower(name).find("inchi") != std::string::npos ||
      (!words.empty() && (words[0] == "cas" || find_column(last_words, {words.back()})));
  return named && 2 * count_ids(table, column) > molecules;
}

void count_rows_as_ids(MoleculeTable& table) {
  std::string name = "row";
  while (find_column(table.header, {name})) name += '_';
  table.id = table.header.size();
  table.header.push_back(std::move(name));
  for (std::size_t row = 0; row < table.rows.size(); ++row)
    table.rows[row].push_back(std::to_string(row));
}

/// Throws Error unless the column gives each row an id of its own.
void check_molecule_ids(const MoleculeTable& table) {
  NodeIds ids;
  for (Index row = 0; row < std::ssize(table.rows); ++row) {
    const std::string& id = table.rows[row][table.id];
    if (id.empty()) fail("line ", table.lines[row], ": the id is empty");
    if (const Index first = ids.add(plain_id(id)); first != row) {
      fail("line ", table.lines[row], ": the id ", quote(id), " is repeated from line ",
           table.lines[first]);
    }
  }
}

void choose_other_columns(const Table& file, const Reading& reading, Notes notes,
                          MoleculeTable& table) {
  const LoadOptions& options = reading.asked;
  Names claimed = claimed_columns(options), left_out;
  std::optional<std::size_t> id;
  if (!options.id_column.empty()) {
    id = find_column(table.header, {options.id_column});
    if (!id) fail_no_column(file, options.id_column, "--id-column");
  }
  for (const std::string& name : claimed) {
    const std::optional<std::size_t> at = find_column(table.header, {name});
    if (!at)
      fail("no column is named ", quote(name), "; the header has ", quote_list(table.header));
    if (at == table.smiles || at == id) fail("the column ", quote(name), " is given two roles");
  }
  for (const ColumnEncoding& column : reading.earlier.graphs.columns) {
    if (column.role != Role::id) claimed.push_back(column.name);
  }
  const std::size_t molecules = count_ids(table, table.smiles);
  for (std::size_t at = 0; at < table.header.size(); ++at) {
    const std::string& name = table.header[at];
    if (at == table.smiles || at == id) continue;
    if (find_column(claimed, {name}) || !names_molecules(table, at, molecules)) {
      table.kept.push_back(at);
    } else if (!id && !is_unnamed(name) && count_ids(table, at) == table.rows.size()) {
      id = at;
    } else if (!is_unnamed(name)) {
      left_out.push_back(name);
    }
  }
  if (!left_out.empty()) note(notes, "left out ", quote_list(left_out), ": names of the molecules");
  if (id) {
    table.id = *id;
    check_molecule_ids(table);
    if (options.id_column.empty()) note(notes, "took ", quote(table.header[*id]), " as the ids");
  } else {
    count_rows_as_ids(table);
  }
  table.kept.insert(table.kept.begin(), table.id);
}

class GraphRows final : public Table {
 public:
  GraphRows(const MoleculeTable& table, std::span<const Index> rows) : table_(table), left_(rows) {
    for (const std::size_t at : table.kept) header_.push_back(table.header[at]);
  }

  std::vector<Names> preview(std::size_t /*count*/) const override { return {header_}; }
  bool find_header(const std::function<bool(const Names&)>& test) override { return test(header_); }
  char delimiter() const override { return table_.delimiter; }
  std::span<const std::string_view> row() override { return cells_; }

  bool next() override {
    if (left_.empty()) return false;
    cells_.clear();
    for (const std::size_t at : table_.kept) cells_.emplace_back(table_.rows[left_[0]][at]);
    row_line_ = table_.lines[left_[0]];
    left_ = left_.subspan(1);
    return true;
  }

 private:
  const MoleculeTable& table_;
  std::span<const Index> left_;
  std::vector<std::string_view> cells_;
};

}  // namespace

bool is_molecule_table(const std::filesystem::path& file, const LoadOptions& options) {
  if (!options.smiles_column.empty() || !read_encoding(options.encoding).molecules.column.empty())
    return true;
  if (options.level == Level::links || !options.nodes_file.empty() ||
      !options.graphs_file.empty() || !options.source_column.empty() ||
      !std::filesystem::is_regular_file(file))  // A pipe can be read only once.
    return false;
  MoleculeTable table;
  try {
    TextTable text_table(file);
    if (find_molecule_header(text_table, "")) take_rows(text_table, kSmilesSample, table);
  } catch (const Error&) {  // The reader of whichever layout it is says what is wrong.
    table.rows.resize(table.lines.size());
  }
  const Names &header = table.header, found = smiles_columns(table);
  if (found.empty()) return false;
  const auto has_end = [&](Side end) {
    return std::ranges::any_of(
        header, [&](const std::string& name) { return end_named(name, /*loose=*/false) == end; });
  };
  const bool has_ends = (has_end(Side::source) && has_end(Side::target)) ||
                        (found.size() > 1 && found[0] == header[0] && found[1] == header[1]);
  return !has_ends || !options.label_columns.empty() || find_column(header, {"label"});
}

MoleculeTable read_molecule_table(Table& file, const Reading& reading, Notes notes) {
  const std::string& asked = reading.asked.smiles_column;
  MoleculeTable table;
  if (find_molecule_header(file, asked.empty() ? reading.earlier.molecules.column : asked)) {
    check_distinct(file);
    take_rows(file, Table::kAllRows, table);
  }
  if (table.rows.empty()) fail("expected a header such as smiles,label, and rows below it");
  table.smiles = choose_smiles(file, table, reading);
  choose_other_columns(file, reading, notes, table);
  return table;
}

std::unique_ptr<Table> open_graph_rows(const MoleculeTable& table, std::span<const Index> rows) {
  return std::make_unique<GraphRows>(table, rows);
}

}  // namespace cugat
