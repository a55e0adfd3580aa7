#include "host/data/pairs.h"

#include <algorithm>
#include <limits>

#include "host/data/tables.h"
#include "host/io/limits.h"

namespace cugat {
namespace {

/// Finds the node that a cell names.
class PairIds {
 public:
  PairIds(const Dataset& dataset, const Encoding& encoding) : prefixes_(encoding.side_prefixes) {
    for (Index node = 0; node < dataset.nodes(); ++node) {
      if (ids_.add(dataset.id(node)) == std::ssize(nodes_)) append(nodes_, node);
    }
  }

  /// Null if a file's ids are not the nodes' own.
  const NodeIds* as_written() const { return prefixes_.empty() ? &ids_ : nullptr; }

  /// `end` is 0 for the source. `graph` is empty unless the file names one.
  std::optional<Index> find(std::size_t end, std::string_view cell,
                            std::string_view graph = "") const {
    std::optional<Index> found;
    if (!graph.empty()) found = ids_.find(id_in_graph(graph, cell));
    if (!found && !prefixes_.empty()) found = ids_.find(prefixes_[end] + plain_id(cell));
    if (!found) found = ids_.find(cell);
    return found ? std::optional(nodes_[*found]) : std::nullopt;
  }

 private:
  Names prefixes_;
  NodeIds ids_;
  std::vector<Index> nodes_;  ///< Of each of `ids_`, since a data set in memory may repeat an id.
};

/// With no names to go by, a pair is the first two cells. Passes over a title and a header, unless
/// they may as well be pairs, which are then refused for their ids.
void skip_to_pairs(Table& table, const PairIds& ids) {
  const std::vector<Names> rows = table.preview(std::numeric_limits<std::size_t>::max());
  const auto first = std::ranges::find_if(rows, [&](const Names& row) {
    return row.size() > 1 && (is_whole_id(row[0]) || ids.find(0, row[0]) || ids.find(1, row[1]));
  });
  if (first == rows.end()) return;
  if (std::count_if(rows.begin(), first,
                    [&](const Names& row) { return row.size() == first->size(); }) > 1)
    return;
  table.skip_rows(first - rows.begin());
  if (starts_with_row_numbers({first, rows.end()}, ids.as_written())) {
    fail("its first column could be row numbers or sources; name two columns source and target");
  }
}

}  // namespace

Coo read_pairs(const std::filesystem::path& path, const Dataset& dataset) {
  const Encoding encoding = read_encoding(dataset.encoding);
  const PairIds ids(dataset, encoding);
  Coo pairs{.nodes = dataset.nodes()};
  TableFile(path).use([&](Table& table) {
    const std::optional<Ends> named = find_named_ends(table, ids.as_written(), encoding);
    if (!named) skip_to_pairs(table, ids);
    const Ends ends = named.value_or(Ends{});
    const std::optional<std::size_t> graph_column =
        find_column(table.header(), graph_column_names({}, encoding.columns, Role::graph));
    while (table.next()) {
      const std::span<const std::string_view> row = table.row();
      if (row.size() <= std::max(ends.source, ends.target)) {
        table.fail_here("expected a source and a target, but found only ", quote(row[0]));
      }
      const std::string_view graph = graph_column ? row[*graph_column] : "";
      const auto node_at = [&](std::size_t end, const char* role, std::string_view cell) {
        const std::optional<Index> node = ids.find(end, cell, graph);
        if (!node) table.fail_here("the ", role, ' ', quote(cell), " is not a node of the data");
        return *node;
      };
      append(pairs.sources, node_at(0, "source", row[ends.source]));
      append(pairs.targets, node_at(1, "target", row[ends.target]));
    }
    if (pairs.sources.empty()) fail("it has no pairs");
  });
  return pairs;
}

}  // namespace cugat
