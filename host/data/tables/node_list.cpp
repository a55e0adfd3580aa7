// A list of nodes: one id a line, or a column of a table.
#include "host/data/column_names.h"
#include "host/data/tables/known_ids.h"
#include "host/data/tables/pairs.h"

namespace cugat {
namespace {

struct ListColumn {
  std::size_t place = 0;
  std::size_t end = 0;        ///< Whose ids are tried first: 0 for the sources'.
  bool names_a_kind = false;  ///< Whether the other end's ids are not tried at all.
};

/// The column of ids in a header: the nodes' own, or else the sources', or else the targets'.
std::optional<ListColumn> list_column_in(const Names& header, const Encoding& encoding) {
  if (const auto place = find_column(header, kUsualIdColumns)) return ListColumn{*place};
  for (const Side side : {Side::source, Side::target}) {
    const std::size_t end = side == Side::source ? 0 : 1;
    const Names own = encoding.end_names.empty() ? Names() : Names{encoding.end_names[end]};
    for (std::size_t place = 0; place < header.size(); ++place) {
      const std::string& name = header[place];
      if (end_named(name, /*loose=*/false) == side) return ListColumn{place, end};
      if (find_column(own, {name})) return ListColumn{place, end, true};
      // A kind such as "paper" may be at either end of the data's edges.
      const bool is_other_end = find_column(encoding.end_names, {name}).has_value();
      if (side_named(name) == side && !is_other_end) return ListColumn{place, end, true};
    }
  }
  const ColumnEncoding* id = encoding.nodes.find(Role::id);
  const auto place = id != nullptr ? find_column(header, {id->name}) : std::nullopt;
  return place ? std::optional(ListColumn{*place}) : std::nullopt;
}

/// Whether a word above a single column cannot be a mistyped id, since it speaks of ids, or has no
/// digit where all the rows below do.
bool heads_a_list(const std::string& word, std::span<const Names> below) {
  const auto has_digit = [](const std::string& cell) {
    return cell.find_first_of("0123456789") != std::string::npos;
  };
  return !has_digit(word) && !below.empty() &&
         (names_an_id(word) || std::ranges::all_of(below, [&](const Names& row) {
            return row.empty() || has_digit(row[0]);
          }));
}

/// Finds the header, if there is one above the first id.
ListColumn find_list_column(Table& table, const KnownIds& ids, const Encoding& encoding) {
  const std::vector<Names> rows = table.preview(Table::kAllRows);
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const Names& row = rows[at];
    if (row.empty()) continue;
    const bool is_data = is_whole_id(row[0]) || ids.find(0, row[0]) || ids.find(1, row[0]);
    if (is_data && !table.has_names()) break;
    std::optional<ListColumn> column = list_column_in(row, encoding);
    if (!column && row.size() == 1 &&
        (table.has_names() || heads_a_list(row[0], std::span(rows).subspan(at + 1))))
      column.emplace();
    if (column && table.find_header([&](const Names& cells) { return cells == row; }))
      return *column;
    if (table.has_names()) fail_no_column(table, "id", "--for");
  }
  return {};
}

/// The only id of a row under no header. Blanks do not end it.
std::string only_id_of(Table& table) {
  const std::span<const std::string_view> row = table.row();
  std::string id(row[0]);
  for (const std::string_view cell : row.subspan(1)) {
    if (cell.empty()) continue;
    if (table.delimiter() != CsvSplitter::kBlanks) {
      table.fail_here("expected one id, but found ", row.size(),
                      " cells; in a table, name the column of the nodes id");
    }
    id += text(' ', cell);
  }
  return id;
}

std::vector<Index> read_node_table(TableFile file, const Dataset& dataset) {
  const Encoding encoding = read_encoding(dataset.encoding);
  const KnownIds ids(dataset, encoding);
  std::vector<Index> nodes;
  std::vector<bool> listed(dataset.nodes());
  file.use([&](Table& table) {
    const ListColumn column = find_list_column(table, ids, encoding);
    const bool has_header = !table.header().empty();
    const std::optional<std::size_t> graph_column =
        find_column(table.header(), graph_column_names("", encoding.nodes, Role::graph));
    while (table.next()) {
      const std::string id =
          has_header ? std::string(table.row()[column.place]) : only_id_of(table);
      const std::string_view graph = graph_column ? table.row()[*graph_column] : "";
      std::optional<Index> node = ids.find(column.end, id, graph);
      if (!node && !column.names_a_kind) node = ids.find(1 - column.end, id, graph);
      if (!node) {
        const bool could_be_header = !has_header && nodes.empty() && !is_whole_id(id);
        table.fail_here("the id ", quote(id), " is not a node of the data",
                        could_be_header ? "; in a header, name the column id" : "");
      }
      if (!listed[*node]) append(nodes, *node);
      listed[*node] = true;
    }
    refuse_ids_like_comments(table, dataset, "id");
    if (nodes.empty()) fail("it has no ids");
  });
  return nodes;
}

}  // namespace

std::vector<Index> read_node_list(const std::filesystem::path& path, const Dataset& dataset) {
  return read_node_table({path, nullptr}, dataset);
}

std::vector<Index> read_node_list(const SharedTable& table, const Dataset& dataset) {
  return read_node_table({"for", table}, dataset);
}

}  // namespace cugat
