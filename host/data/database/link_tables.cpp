// Finding the table of the links among related tables, and reading it as an edge table.
#include "host/data/database/link_tables.h"

#include "host/data/column_names.h"
#include "host/data/columns/columns.h"
#include "host/data/database/label_reach.h"
#include "host/data/database/schema_yaml.h"
#include "host/data/tables/tables.h"

namespace cugat {
namespace {

/// A table of pairs is plainly the main one if it is this many times as long as any other.
constexpr std::int64_t kMainTableRatio = 10;

RelatedTable& find_main_pairs(RelatedTables& tables, Notes notes) {
  std::vector<RelatedTable*> pairs, wider;
  for (auto& [name, table] : tables) {
    const std::size_t keys = table.keys().fkeys->size();
    if (keys >= 2) (keys == 2 ? pairs : wider).push_back(&table);
  }
  if (pairs.empty()) pairs = std::move(wider);
  if (pairs.empty())
    fail("no table has two keys, so there are no links to predict; --schema names the keys");
  std::ranges::stable_sort(pairs, std::greater(), &RelatedTable::rows);
  RelatedTable& longest = *pairs[0];
  if (pairs.size() == 1) {
    note(notes, "took the rows of ", quote(longest.name), " as the links; see --link-table");
  } else if (longest.rows() >= kMainTableRatio * pairs[1]->rows()) {
    note(notes, "took the ", counted(longest.rows(), "row"), " of ", quote(longest.name),
         " as the links, since ", quote(pairs[1]->name), " has only ", pairs[1]->rows(),
         "; see --link-table");
  } else {
    Names names;
    for (const RelatedTable* table : pairs) names.push_back(table->name);
    fail("each of the tables ", quote_list(names),
         " could hold the links; --link-table names the one to predict");
  }
  return longest;
}

/// COLUMN, for TABLE.COLUMN.
std::string own_column(const std::string& name, const RelatedTable& table) {
  return lower(name).starts_with(lower(table.name) + '.') ? name.substr(table.name.size() + 1)
                                                          : name;
}

std::array<ForeignKey, 2> find_link_ends(const RelatedTable& table, const Reading& reading) {
  std::vector<ForeignKey> keys = *table.keys().fkeys;
  Names columns;
  for (const ForeignKey& key : keys) columns.push_back(key.column);
  const auto take = [&](const std::string& asked, const std::string& learned) {
    const std::string wanted = own_column(asked.empty() ? learned : asked, table);
    if (wanted.empty()) return std::optional<ForeignKey>();
    const auto found = std::ranges::find(keys, lower(wanted),
                                         [](const ForeignKey& key) { return lower(key.column); });
    if (found == keys.end()) {
      fail("the ends of a link must be two of the keys ", quote_list(columns), ", and ",
           table.quoted(wanted), " cannot be one");
    }
    std::optional<ForeignKey> key = *found;
    keys.erase(found);
    return key;
  };
  const auto source = take(reading.asked.source_column, reading.earlier.source_column);
  const auto target = take(reading.asked.target_column, reading.earlier.target_column);
  if (source && target) return {*source, *target};
  if (columns.size() != 2) {
    fail(quote(table.name), " has the keys ", quote_list(columns),
         "; --source-column and --target-column name the two ends of a link");
  }
  if (source || target) return {source.value_or(keys[0]), target.value_or(keys[0])};
  const Side first = side_named(columns[0]), second = side_named(columns[1]);
  const bool reversed = first == second ? names_target_first(columns[0], columns[1])
                                        : first == Side::target || second == Side::source;
  return {keys[reversed ? 1 : 0], keys[reversed ? 0 : 1]};
}

/// Leaves the edges the options that speak of their table, and adds what the schema says.
void pass_link_options(const LinkTable& links, Reading& reading) {
  const RelatedTable& table = links.table;
  if (reading.asked.two_sided == false && links.two_sided()) {
    fail("the links join ", quote(links.ends[0].table), " to ", quote(links.ends[1].table),
         ", so --no-two-sided cannot make them one kind of node");
  }
  reading.merged.two_sided = links.two_sided();
  reading.options.source_column = links.ends[0].column;
  reading.options.target_column = links.ends[1].column;
  ReadOptions& options = reading.edges.options;
  options.ignored_columns = table.options.ignored_columns;
  options.column_kinds = table.options.column_kinds;
  options.split_column = own_column(options.split_column, table);
  for (std::string& name : options.label_columns) name = own_column(name, table);
  options.time_column = table.dated ? *table.keys().time_col : "none";
}

void read_link_rows(const LinkTable& links, Reading& reading) {
  const RelatedTable& table = links.table;
  EdgeSet& edges = reading.edges;
  edges.name = table.source.shown;
  TableFile file(naming(edges.name, table.source.open), edges.name);
  file.use([&](Table& rows) {
    rows.allow_short_rows();
    read_edges(file, nullptr, {}, nullptr, reading);
    if (reading.nodes.size == 0) fail("it has no edges");
  });
  reading.flatten();

  Names chosen = edges.options.ignored_columns, keys{*table.keys().pkey};
  for (const auto& [name, kind] : edges.options.column_kinds) chosen.push_back(name);
  for (const ForeignKey& key : *table.keys().fkeys) keys.push_back(key.column);
  const bool learns = reading.asked.encoding.empty();
  const Names dates = table.dated && learns ? likely_time_columns(edges) : Names();
  for (Column& column : edges.columns) {
    if (table.is_time(column) || find_column(chosen, {column.name})) continue;
    if (find_column(keys, {column.name})) {
      column.ignore("ids or row numbers");
    } else if (find_column(dates, {column.name})) {
      column.ignore("dates that may tell of a later time; see --column");
    }
  }
}

/// The time of the first held-out link, among the `times` of the table's rows. Infinity if none.
double first_held_out_time(const RelatedTable& table, std::span<const double> times,
                           const Reading& reading) {
  double first = std::numeric_limits<double>::infinity();
  if (times.empty()) return first;
  const auto see = [&](std::int64_t line) {
    const auto row = std::ranges::lower_bound(table.lines, line);
    if (row == table.lines.end() || *row != line)
      fail(table.source.shown, ": line ", line, " is a link, but no row of the table");
    first = std::min(first, times[row - table.lines.begin()]);
  };
  const std::vector<Split>& split = reading.dataset.edge_split;
  for (std::size_t edge = 0; edge < split.size(); ++edge) {
    if (split[edge] > Split::train) see(reading.edges.lines.at(edge));
  }
  return first;
}

}  // namespace

RelatedTable& choose_link_table(RelatedTables& tables, Reading& reading) {
  const std::string &asked = reading.asked.link_table, &learned = reading.earlier.database.labelled;
  if (asked.empty() && learned.empty()) return find_main_pairs(tables, reading.dataset.notes);
  if (!asked.empty() && !learned.empty() && lower(asked) != lower(learned))
    fail("--link-table is ", quote(asked), ", but the model's links are in ", quote(learned));
  const std::string& wanted = learned.empty() ? asked : learned;
  Names names;
  for (const auto& [name, table] : tables) names.push_back(name);
  const std::optional<std::size_t> at = find_column(names, {wanted});
  if (!at) fail("the links are in ", quote(wanted), ", but the tables are ", quote_list(names));
  RelatedTable& table = tables.at(names[*at]);
  if (const auto keys = std::ssize(*table.keys().fkeys); keys < 2) {
    fail("a table of links needs two keys, but ", quote(table.name), " has ", keys,
         "; --schema names them");
  }
  return table;
}

void read_database_links(Reading& reading, const std::function<void(Reading&)>& settle_graph) {
  DatabaseEncoding& encoding = reading.encoding.database;
  RelatedTables tables = read_settled_tables(reading);
  RelatedTable& own = tables.at(encoding.labelled);
  const LinkTable links{own, naming(reading.shown, [&] { return find_link_ends(own, reading); })};
  naming(reading.shown, [&] { pass_link_options(links, reading); });
  join_tables(tables);
  const std::vector<double> times = read_row_times(tables, encoding);
  own.columns.clear();

  read_link_rows(links, reading);
  settle_graph(reading);
  const double end = first_held_out_time(own, times, reading);
  LabelReach reach(tables, reading.dataset, {}, end);
  reach.start_at(own, {});  // Its rows hold the held-out links too.
  for (std::size_t side = 0; side < links.ends.size(); ++side)
    reach.start_at(tables.at(links.ends[side].table),
                   rows_of_end(links, side, tables, reading.dataset));
  for (auto& entry : tables) {
    RelatedTable& table = entry.second;
    if (&table != &own) {
      table.use([&] {
        if (links.is_end(table.name)) read_node_names(table);
        encode_related_table(table, end, {}, encoding.scale != TimeScale::none, reach);
      });
      table.columns.clear();
    }
    encoding.tables.push_back(table.encoding);
  }
  add_link_context(links, tables, end, reading);
}

}  // namespace cugat
