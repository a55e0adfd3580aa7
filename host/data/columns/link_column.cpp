// The column of an edge table that says whether each row is a link.
#include <set>

#include "host/data/column_names.h"
#include "host/data/columns/columns.h"
#include "host/data/matrices.h"
#include "host/io/number_reader.h"

namespace cugat {
namespace {

std::optional<double> value_of_mark(std::string_view cell) {
  if (const std::optional<double> number = parse_number(without_zero_fraction(cell))) return number;
  return read_boolean(cell);
}

struct Marks {
  bool zeros = false, ones = false, minus_ones = false, numbers = false, words = false;
  std::set<std::string_view> values;  ///< The first three that differ.

  Marks(const Column& column, const MissingMarks& missing) {
    column.cells.for_each([&](Index, std::string_view cell) {
      if (missing.among_numbers(cell)) return;
      if (values.size() <= 2) values.insert(cell);
      const std::optional<double> value = value_of_mark(cell);
      (value == 0                       ? zeros
       : value == 1                     ? ones
       : value == -1                    ? minus_ones
       : value && std::isfinite(*value) ? numbers
                                        : words) = true;
    });
  }

  bool says_yes_and_no() const { return ones && zeros != minus_ones && !numbers && !words; }
};

[[noreturn]] void fail_in_doubt(const EdgeSet& edges, const Column& column) {
  fail(edges.name, ": the column ", quote(column.name),
       " could say which rows are links; if it does, write 1 for a link and 0 for none, and give "
       "--label-column ",
       column.name, "; if every row is a link, give --column edges.", column.name,
       "=category or --ignore-column edges.", column.name);
}

/// An option's name is that of an edge column only if the nodes have none like it.
Column* chosen_link_column(EdgeSet& edges, const Encoding& encoding) {
  Column* chosen = nullptr;
  for (const std::string& name : edges.options.label_columns) {
    if (find_column(names_of(encoding.nodes.columns), {name})) continue;
    const Names names = names_of(edges.columns);
    const auto at = find_column(
        names, {name, name.substr(lower(name).starts_with(kEdgePrefix) ? kEdgePrefix.size() : 0)});
    if (!at) edges.fail_no_column(name, "--label-column");
    if (!edges.columns[*at].open) fail("the column ", quote(name), " is given two roles");
    if (chosen != nullptr)
      fail("one column says which rows are links, but --label-column names several");
    chosen = &edges.columns[*at];
  }
  return chosen;
}

}  // namespace

Column* find_link_column(EdgeSet& edges, const Encoding& earlier, Encoding& encoding) {
  const auto is_in_doubt = [&](const Column& column) {
    return column.open && !edges.options.old_cells &&
           !find_column(earlier.plain_columns, {column.name});
  };
  const auto named = [&](const std::string& name) -> Column* {
    const std::optional<std::size_t> at = find_column(names_of(edges.columns), {name});
    return at && !name.empty() && edges.columns[*at].open ? &edges.columns[*at] : nullptr;
  };
  Column* found = chosen_link_column(edges, encoding);
  if (found == nullptr) found = named(earlier.link_column);
  if (Column* label = named("label"); found == nullptr && label != nullptr && is_in_doubt(*label)) {
    const Marks marks(*label, edges.missing);
    // A stray word among the zeros and ones is then refused with its line.
    if (!marks.minus_ones && !marks.numbers &&
        (marks.words ? marks.zeros && marks.ones : marks.zeros || marks.ones)) {
      found = label;
    } else if (marks.zeros || marks.minus_ones || marks.values.size() == 2) {
      fail_in_doubt(edges, *label);
    }
  }
  encoding.plain_columns.clear();
  for (const Column& column : edges.columns) {
    if (&column == found) continue;
    encoding.plain_columns.push_back(column.name);
    const auto is_no_mark = [&](double number) {
      return number != 0 && std::abs(number) != 1 && !edges.missing.among_numbers(number);
    };
    if (found != nullptr || !is_in_doubt(column) ||
        std::ranges::any_of(column.cells.numbers(), is_no_mark))
      continue;
    if (Marks(column, edges.missing).says_yes_and_no()) fail_in_doubt(edges, column);
  }
  encoding.link_column = found != nullptr ? found->name : earlier.link_column;
  return found;
}

void take_unlinked_rows(Column& marks, EdgeSet& edges, Dataset& dataset) {
  std::vector<Index> links, unlinked;
  marks.cells.for_each([&](Index row, std::string_view cell) {
    if (edges.missing.among_numbers(cell)) return;
    const std::optional<double> value = value_of_mark(cell);
    if (value != 1 && value != 0 && value != -1) {
      fail(edges.name, ": line ", edges.lines[row],
           ": expected 1 for a link, or 0 for none, in the column ", quote(marks.name),
           ", but found ", quote(cell));
    }
    append(value == 1 ? links : unlinked, row);
  });
  marks.assign(Role::label);
  Coo& ends = dataset.edges;
  const auto unknown = std::ssize(ends.sources) - std::ssize(links) - std::ssize(unlinked);
  note(dataset.notes, "by the column ", quote(marks.name), ", took ",
       counted(std::ssize(links), "row"), " as links and ", unlinked.size(), " as unlinked pairs",
       unknown > 0 ? text(", and left out ", unknown, " with no value") : "");
  dataset.unlinked = {ends.nodes, pick_rows(ends.sources, unlinked),
                      pick_rows(ends.targets, unlinked)};
  dataset.unlinked_split = pick_rows(dataset.edge_split, unlinked);
  ends = {ends.nodes, pick_rows(ends.sources, links), pick_rows(ends.targets, links)};
  dataset.edge_split = pick_rows(dataset.edge_split, links);
  edges.unlinked_times = pick_rows(dataset.edge_times, unlinked);
  dataset.edge_times = pick_rows(dataset.edge_times, links);
  edges.keep_cells(links);
}

}  // namespace cugat
