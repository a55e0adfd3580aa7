#include "host/data/tables/pairs.h"

#include "host/data/column_names.h"
#include "host/data/tables/known_ids.h"

namespace cugat {
namespace {

/// Whether a row above the first pair of known nodes is more likely a pair than a title or a
/// header.
bool resembles_a_pair(const Names& row, const Names& pair, const KnownIds& ids) {
  for (std::size_t end = 0; end < std::min<std::size_t>(row.size(), 2); ++end) {
    if (ids.find(end, lower(row[end])) || without_digits(row[end]) == without_digits(pair[end]))
      return true;
  }
  return false;
}

/// Finds the first pair where no header names the ends. Passes over a title and a header, unless
/// they may as well be pairs, which are then refused for their ids. Refuses a header of more
/// than two names, of which any two may be the ends.
void skip_to_pairs(Table& table, const KnownIds& ids) {
  const std::vector<Names> rows = table.preview(Table::kAllRows);
  const auto first = std::ranges::find_if(rows, [&](const Names& row) {
    return row.size() > 1 && (is_whole_id(row[0]) || ids.find(0, row[0]) || ids.find(1, row[1]));
  });
  if (first == rows.end()) return;
  const std::span<const Names> above(rows.begin(), first);
  if (std::ranges::count(above, first->size(), std::ranges::size) > 1 ||
      std::ranges::any_of(above,
                          [&](const Names& row) { return resembles_a_pair(row, *first, ids); })) {
    return;
  }
  if (!above.empty() && above.back().size() > 2 && above.back().size() <= first->size()) {
    fail("cannot tell which two of the columns ", quote_list(above.back()),
         " hold the pairs; name them source and target");
  }
  table.skip_rows(first - rows.begin());
  if (starts_with_row_numbers({first, rows.end()}, ids.as_written())) {
    fail("its first column could be row numbers or sources; name two columns source and target");
  }
}

Coo read_pair_table(TableFile file, const Dataset& dataset) {
  const Encoding encoding = read_encoding(dataset.encoding);
  const KnownIds ids(dataset, encoding);
  Coo pairs{.nodes = dataset.nodes()};
  file.use([&](Table& table) {
    const std::optional<Ends> named = find_named_ends(table, ids.as_written(), encoding);
    if (!named) skip_to_pairs(table, ids);
    const Ends ends = named.value_or(Ends{});
    const std::optional<std::size_t> graph_column =
        find_column(table.header(), graph_column_names("", encoding.nodes, Role::graph));
    // Python's suggestions have plain ids, and say which side each row's node is of.
    const std::optional<std::size_t> side_column =
        find_column(table.header(), {"node"}) == ends.source ? find_column(table.header(), {"side"})
                                                             : std::nullopt;
    while (table.next()) {
      const std::span<const std::string_view> row = table.row();
      if (row.size() <= std::max(ends.source, ends.target)) {
        table.fail_here("expected a source and a target, but found only ", quote(row[0]));
      }
      const std::string_view graph = graph_column ? row[*graph_column] : "";
      const bool swapped = side_column && row[*side_column] == "target";
      const auto node_at = [&](std::size_t end, const char* role, std::string_view cell) {
        const std::optional<Index> node = ids.find(swapped ? 1 - end : end, cell, graph);
        if (node) return *node;
        const bool could_be_header = !named && pairs.sources.empty() && !is_whole_id(cell);
        table.fail_here("the ", role, ' ', quote(cell), " is not a node of the data",
                        could_be_header ? "; in a header, name two columns source and target" : "");
      };
      append(pairs.sources, node_at(0, "source", row[ends.source]));
      append(pairs.targets, node_at(1, "target", row[ends.target]));
    }
    refuse_ids_like_comments(table, dataset, "source,target");
    if (pairs.sources.empty()) fail("it has no pairs");
  });
  return pairs;
}

}  // namespace

Coo read_pairs(const std::filesystem::path& path, const Dataset& dataset) {
  return read_pair_table({path, nullptr}, dataset);
}

Coo read_pairs(const SharedTable& table, const Dataset& dataset) {
  return read_pair_table({"pairs", table}, dataset);
}

}  // namespace cugat
