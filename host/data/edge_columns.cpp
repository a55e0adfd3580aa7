// Finding the source and target columns of an edge table, with or without a header.
#include <algorithm>

#include "host/data/tables.h"

namespace cugat {
namespace {

constexpr std::size_t kPreviewRows = 20;

struct EndNames {
  Names sources, targets;
};

Ends ends_in_header(const Table& table, const EndNames& names, Dataset& dataset) {
  check_distinct(table);
  const Names& header = table.header();
  const Ends ends{*find_column(header, names.sources), *find_column(header, names.targets)};
  if (ends.source == ends.target) {
    fail("the column ", quote(header[ends.source]), " is given two roles");
  }
  Names others;
  for (std::size_t column = 0; column < header.size(); ++column) {
    if (column != ends.source && column != ends.target) others.push_back(header[column]);
  }
  if (!others.empty()) {
    dataset.notes.push_back("ignored these columns of the edges: " + quote_list(others));
  }
  return ends;
}

/// The first row that is plainly an edge, if those above it can be a title and a header.
std::optional<std::size_t> find_first_edge(const std::vector<Names>& rows, const NodeIds* ids) {
  const auto names_node = [&](const Names& row, std::size_t end) {
    return end < row.size() && (is_whole_id(row[end]) || (ids != nullptr && ids->find(row[end])));
  };
  const auto first = std::ranges::find_if(
      rows, [&](const Names& row) { return names_node(row, 0) || names_node(row, 1); });
  if (first == rows.begin()) return 0;
  if (first == rows.end()) return std::nullopt;
  const auto as_wide = [&](const Names& row) { return row.size() == first->size(); };
  const auto numbered = [&](const Names& row) { return names_node(row, 0) && names_node(row, 1); };
  const bool plain = ids != nullptr ? std::none_of(rows.begin(), first - 1, as_wide)
                                    : std::all_of(first, rows.end(), numbered);
  return plain ? std::optional<std::size_t>(first - rows.begin()) : std::nullopt;
}

/// For a file with no header that we know. Empty if its columns must be named.
std::optional<Ends> guess_ends(Table& table, const EndNames& names, const NodeIds* ids,
                               bool header_is_usual, Dataset& dataset) {
  const std::vector<Names> rows = table.preview(kPreviewRows);
  if (rows.empty() && table.first_line().empty() && ids != nullptr) return std::nullopt;
  const std::optional<std::size_t> first = find_first_edge(rows, ids);
  if (!first) return ids == nullptr && !header_is_usual ? std::optional(Ends{}) : std::nullopt;
  table.skip_rows(*first);
  if (*first == 0 || rows[*first - 1].size() != rows[*first].size()) return Ends{};

  // Two columns leave only the direction in doubt, unless one of them has a name that we know.
  const Names& header = rows[*first - 1];
  if (header.size() != 2) return std::nullopt;
  const bool reversed =
      find_column(header, names.sources) == 1 || find_column(header, names.targets) == 0;
  const Ends ends = reversed ? Ends{1, 0} : Ends{};
  dataset.notes.push_back(text("took the column ", quote(header[ends.source]),
                               " as the source of each edge, and ", quote(header[ends.target]),
                               " as its target"));
  return ends;
}

}  // namespace

Ends find_ends(Table& table, const std::string& extension, const NodeIds* ids,
               const LoadOptions& options, Dataset& dataset) {
  const EndNames names{
      chosen_or(options.source_column, {"source", "src", "from", "source_id"}),
      chosen_or(options.target_column, {"target", "dst", "to", "target_id", "destination"})};
  if (table.find_header([&](const Names& cells) {
        return find_column(cells, names.sources) && find_column(cells, names.targets);
      })) {
    return ends_in_header(table, names, dataset);
  }
  if (options.source_column.empty() && options.target_column.empty()) {
    const bool header_is_usual = extension == ".csv" || extension == ".tsv";
    if (const auto ends = guess_ends(table, names, ids, header_is_usual, dataset)) return *ends;
  }
  const std::vector<Names> rows = table.preview(1);
  if (!rows.empty() && find_column(rows[0], names.sources)) {
    fail_no_column(table, names.targets[0], "--target-column");
  }
  fail_no_column(table, names.sources[0], "--source-column");
}

}  // namespace cugat
