// Finding the source and target columns of an edge table, with or without a header.

#include "host/data/column_names.h"
#include "host/data/tables/triples.h"

namespace cugat {
namespace {

/// A title and a header lie within this many rows of a file whose header we do not know.
constexpr std::size_t kPreviewRows = 20;

struct EndNames {
  Names sources, targets;
};

const EndNames kUsualEnds{{"source", "src", "from", "source_id"},
                          {"target", "dst", "to", "target_id", "destination"}};
/// The names that `predict --top` writes.
const EndNames kSuggestedEnds{{"node"}, {"neighbour", "neighbor"}};

/// The name that the user chose for a column, or else the usual ones.
Names chosen_or(const std::string& chosen, Names usual) {
  return chosen.empty() ? std::move(usual) : Names{chosen};
}

/// Finds the ends if `side_of` takes just one of the names for each.
std::optional<Ends> only_ends(const Names& header, Side (*side_of)(const std::string&)) {
  const auto count = [&](Side side) { return std::ranges::count(header, side, side_of); };
  if (count(Side::source) != 1 || count(Side::target) != 1) return std::nullopt;
  const auto place = [&](Side side) -> std::size_t {
    return std::ranges::find(header, side, side_of) - header.begin();
  };
  return Ends{place(Side::source), place(Side::target)};
}

Side end_plainly_named(const std::string& name) { return end_named(name, /*loose=*/false); }

void note_ends(const Names& header, const Ends& ends, Notes notes) {
  note(notes, "took the column ", quote(header[ends.source]), " as the source of each edge, and ",
       quote(header[ends.target]), " as its target");
}

Ends ends_in_header(const Table& table, const Ends& ends) {
  check_distinct(table);
  const Names& header = table.header();
  if (ends.source == ends.target) {
    fail("the column ", quote(header[ends.source]), " is given two roles");
  }
  return {ends.source, ends.target, {header[ends.source], header[ends.target]}};
}

std::optional<Ends> ends_named(Table& table, const EndNames& names) {
  if (!table.find_header([&](const Names& cells) {
        return find_column(cells, names.sources) && find_column(cells, names.targets);
      })) {
    return std::nullopt;
  }
  const Names& header = table.header();
  return ends_in_header(table,
                        {*find_column(header, names.sources), *find_column(header, names.targets)});
}

/// Finds the ends in a header such as userId,movieId,rating, in which just one column names each
/// side.
std::optional<Ends> ends_by_sides(Table& table, const NodeIds* ids, Notes notes) {
  const auto is_header = [&](const Names& cells) {
    const std::optional<Ends> ends = only_ends(cells, side_named);
    return ends && (ids == nullptr || !ids->find(cells[ends->source]));
  };
  // In a list of words with no header, "user" and "item" may well be the nodes of a later edge.
  const std::vector<Names> rows = table.preview(kPreviewRows);
  const auto found = std::ranges::find_if(rows, is_header);
  if (found != rows.end() && found != rows.begin() && found[-1].size() == found->size()) {
    return std::nullopt;
  }
  if (!table.find_header(is_header)) return std::nullopt;
  const Ends ends = *only_ends(table.header(), side_named);
  note_ends(table.header(), ends, notes);
  return ends_in_header(table, ends);
}

/// Two columns leave only the direction in doubt, unless one of their names gives it.
Ends ends_of_pair(const Names& header, std::size_t first, Notes notes) {
  const bool reversed = names_target_first(header[first], header[first + 1]);
  Ends ends = reversed ? Ends{first + 1, first} : Ends{first, first + 1};
  ends.names = {header[ends.source], header[ends.target]};
  note_ends(header, ends, notes);
  return ends;
}

/// Finds the ends in a header that names both in words of its own, or that has two names after the
/// row numbers of pandas or R.
std::optional<Ends> ends_in_other_header(Table& table, const std::vector<Names>& rows,
                                         const NodeIds* ids, Notes notes) {
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const Names& row = rows[at];
    const bool after_index = row.size() == 3 && is_unnamed(row[0]) && !is_unnamed(row[1]);
    const bool from_r = row.size() == 2 && at + 1 < rows.size() && rows[at + 1].size() == 3 &&
                        (row == Names{"V1", "V2"} || row == Names{"X1", "X2"});
    if (from_r) {
      table.skip_rows(at + 1);
      return ends_of_pair({"", row[0], row[1]}, 1, notes);
    }
    if (!row.empty() && (is_whole_id(row[0]) || (ids != nullptr && ids->find(row[0])))) break;
    const bool below_data = std::ranges::any_of(
        std::span(rows).first(at), [&](const Names& above) { return above.size() == row.size(); });
    if (below_data || (!after_index && !only_ends(row, end_plainly_named))) continue;
    if (!table.find_header([&](const Names& cells) {
          return cells.size() >= row.size() && std::equal(row.begin(), row.end(), cells.begin());
        })) {
      continue;
    }
    const std::optional<Ends> ends = only_ends(table.header(), end_plainly_named);
    if (!ends) return ends_of_pair(table.header(), 1, notes);
    note_ends(table.header(), *ends, notes);
    return ends_in_header(table, *ends);
  }
  return std::nullopt;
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

/// Whether a first row of text ids, with no node table, is no header, since it ends
/// in NetworkX's dictionary, names a node of a later row, or is alone and has names with spaces.
bool starts_with_an_edge(const std::vector<Names>& rows) {
  if (rows.empty() || rows[0].size() < 2) return false;
  const Names& top = rows[0];
  if (rows.size() == 1 && (top[0] + top[1]).find(' ') != std::string::npos) return true;
  return top.back() == "{" || std::any_of(rows.begin() + 1, rows.end(), [&](const Names& row) {
           return row.size() >= 2 && row != top &&
                  (row[0] == top[0] || row[0] == top[1] || row[1] == top[0] || row[1] == top[1]);
         });
}

std::optional<Ends> ends_in_first_two(Table& table, const Names& header, Notes notes) {
  if (header.size() < 2) return std::nullopt;
  if (header.size() > 2 && !name_one_kind(header[0], header[1])) return std::nullopt;
  if (!table.find_header([&](const Names& cells) { return cells == header; })) return std::nullopt;
  check_distinct(table);
  return ends_of_pair(header, 0, notes);
}

/// Whether a first row that names none of the text ids below it is a header: it has a word
/// above a column of numbers, or names that are unlike the ids and speak of ids or of two ends.
bool starts_with_a_header(const std::vector<Names>& rows) {
  if (rows.size() < 2 || rows[0].size() < 2) return false;
  const Names& top = rows[0];
  const auto all_below = [&](const auto& test) {
    return std::all_of(rows.begin() + 1, rows.end(),
                       [&](const Names& row) { return row == top || test(row); });
  };
  for (std::size_t at = 0; at < top.size(); ++at) {
    const auto has_number = [&](const Names& row) {
      return at < row.size() && parse_number(row[at]);
    };
    if (!has_number(top) && !is_missing(top[at]) && all_below(has_number)) return true;
  }
  const bool unlike_ids = all_below([&](const Names& row) {
    return row.size() < 2 ||
           (!differ_in_digits(row[0], top[0]) && !differ_in_digits(row[1], top[1]));
  });
  const bool are_letters =
      all_below([](const Names& row) { return row.empty() || row[0].size() == 1; });
  return unlike_ids && !(are_letters && top[0].size() == 1) &&
         (name_one_kind(top[0], top[1]) || names_an_id(top[0]) || names_an_id(top[1]));
}

/// Finds the ends where ids are text and have no node table. FirstLine decides on a first row that
/// is left in doubt.
std::optional<Ends> ends_over_text(Table& table, const std::vector<Names>& rows,
                                   const std::string& extension, const Encoding& earlier,
                                   Notes notes) {
  if (starts_with_an_edge(rows) || rows.empty()) return Ends{};
  // A model knows the header of its training, or that there was none.
  const Names& learned = earlier.end_names;
  const bool known =
      !learned.empty() && find_column(rows[0], {learned[0]}) && find_column(rows[0], {learned[1]});
  const bool is_header =
      earlier.old_cells ? extension == ".csv" || extension == ".tsv" : starts_with_a_header(rows);
  return known || is_header ? ends_in_first_two(table, rows[0], notes) : Ends{};
}

/// Finds the ends in a file with no known header. Empty if its columns must be named.
std::optional<Ends> guess_ends(Table& table, const NodeIds* ids, const std::string& extension,
                               Reading& reading) {
  const Encoding& earlier = reading.earlier;
  const Notes notes = reading.edges.notes;
  const std::vector<Names> opening = table.preview(Table::kAllRows);
  const std::vector<Names> rows = table.preview(kPreviewRows);
  if (rows.empty() && table.first_line().empty() && ids != nullptr) return std::nullopt;
  refuse_other_shapes(table, opening, ids);
  if (const std::optional<Ends> ends = ends_in_other_header(table, rows, ids, notes)) return ends;
  if (const auto ends = earlier.old_cells ? std::nullopt : find_triples(table, ids, reading))
    return ends;

  if (table.has_names()) return ends_in_first_two(table, rows[0], notes);
  const std::optional<std::size_t> first = find_first_edge(rows, ids);
  if (!earlier.old_cells) refuse_triples(opening, ids);
  if (!first)
    return ids != nullptr ? std::nullopt
                          : ends_over_text(table, opening, extension, earlier, notes);
  table.skip_rows(*first);
  if (*first > 0 && rows[*first - 1].size() == rows[*first].size()) {
    if (rows[*first].size() != 2) return ends_in_first_two(table, rows[*first - 1], notes);
    return ends_of_pair(rows[*first - 1], 0, notes);
  }
  const std::vector<Names> body(opening.begin() + static_cast<std::ptrdiff_t>(*first),
                                opening.end());
  if (*first > 0) refuse_other_shapes(table, body, ids);
  if (starts_with_row_numbers(body, ids)) {
    fail(
        "its first column could be row numbers or sources; add a header, such as "
        "row,source,target or source,target,weight");
  }
  return Ends{};
}

}  // namespace

std::optional<Ends> find_named_ends(Table& table, const NodeIds* ids, const Encoding& encoding) {
  const Names& own = encoding.end_names;
  const EndNames as_data = own.empty() ? kUsualEnds : EndNames{{own[0]}, {own[1]}};
  for (const EndNames& names : {as_data, kUsualEnds, kSuggestedEnds}) {
    if (std::optional<Ends> ends = ends_named(table, names)) return ends;
  }
  Names unused;
  if (std::optional<Ends> ends = ends_by_sides(table, ids, unused)) return ends;
  refuse_other_shapes(table, table.preview(Table::kAllRows), ids);
  return ends_in_other_header(table, table.preview(kPreviewRows), ids, unused);
}

Ends find_ends(TableFile& file, const NodeIds* ids, Reading& reading) {
  Table& table = file.table();
  const ReadOptions& options = reading.options;
  const Encoding& earlier = reading.earlier;
  const Notes notes = reading.edges.notes;
  const EndNames names{chosen_or(options.source_column, kUsualEnds.sources),
                       chosen_or(options.target_column, kUsualEnds.targets)};
  const EndNames as_earlier{
      chosen_or(options.source_column, chosen_or(earlier.source_column, names.sources)),
      chosen_or(options.target_column, chosen_or(earlier.target_column, names.targets))};
  if (const std::optional<Ends> ends = ends_named(table, as_earlier)) return *ends;
  if (const std::optional<Ends> ends = ends_named(table, names)) return *ends;
  if (options.source_column.empty() && options.target_column.empty()) {
    if (options.ends_by_sides) {
      if (const std::optional<Ends> ends = ends_by_sides(table, ids, notes)) return *ends;
    }
    if (const auto ends = guess_ends(table, ids, extension_of(file.path()), reading)) return *ends;
    if (const std::optional<Ends> sides = ends_by_sides(table, ids, notes)) {
      fail_no_column(table, names.sources[0], "--source-column",
                     text("; to predict links from ", quote(sides->names[0]), " to ",
                          quote(sides->names[1]), ", train with --task links"));
    }
  }
  const std::vector<Names> rows = table.preview(1);
  if (!rows.empty() && find_column(rows[0], names.sources)) {
    fail_no_column(table, names.targets[0], "--target-column");
  }
  fail_no_column(table, names.sources[0], "--source-column",
                 "; if that is an edge, add a header such as source,target");
}

}  // namespace cugat
