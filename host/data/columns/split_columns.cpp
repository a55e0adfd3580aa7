// A table's split: one column of words, or a column of marks for each part.
#include "host/data/columns/columns.h"
#include "host/io/context.h"
#include "host/io/number_reader.h"

namespace cugat {
namespace {

std::optional<Split> parse_split(const RowSet& table, std::string_view cell) {
  const std::optional<Split> part = part_named(lower(cell));
  return !part && table.missing.among_numbers(cell) ? Split::none : part;
}

void read_split_words(RowSet& table, const Column& column) {
  column.cells.for_each([&](Index node, std::string_view cell) {
    const std::optional<Split> part = parse_split(table, cell);
    if (!part) {
      fail("line ", table.lines[node],
           ": expected train, val, test or nothing as the split, but found ", quote(cell));
    }
    table.split.push_back(*part);
  });
}

/// Whether the cells name several parts. Alone, "train" and "test" may be a way to travel and an
/// exam, but not in one column.
bool holds_split_words(const RowSet& table, const Column& column) {
  if (column.cells.is_numeric()) return false;
  bool has_training = false, has_other = false;
  return column.cells.all_of([&](Index, std::string_view cell) {
    const std::optional<Split> part = parse_split(table, cell);
    has_training = has_training || part == Split::train;
    has_other = has_other || part > Split::train;
    return part.has_value();
  }) && has_training &&
         has_other;
}

struct Mask {
  Split part = Split::none;
  std::int64_t number = 0;  ///< Of the split, as in "train_mask_3".
  bool bare = true;         ///< The name is only the part's, so it may be a feature.
  Column* column = nullptr;
  std::vector<bool> marks;
};

std::optional<Mask> mask_named(const std::string& name) {
  Mask mask;
  for (const std::string& word : words_of(name)) {
    if (word == "mask" || word == "masks" || word == "is" || word == "in") {
      mask.bare = false;
    } else if (const std::optional<std::int64_t> number = parse_integer(word)) {
      mask.number = *number;
    } else if (mask.part == Split::none && part_named(word)) {
      mask.part = *part_named(word);
    } else {
      return std::nullopt;
    }
  }
  return mask.part == Split::none ? std::nullopt : std::optional(mask);
}

bool read_marks(const RowSet& table, const Column& column, Mask& mask) {
  return column.cells.all_of([&](Index, std::string_view cell) {
    const std::string digits = plain_id(cell);
    const std::optional<bool> word = read_boolean(cell);
    mask.marks.push_back(digits == "1" || word == true);
    return word || digits == "0" || digits == "1" || table.missing.among_numbers(cell);
  });
}

/// The masks of one split as each node's part. Empty if they turn out to be features.
std::vector<Split> combine(const RowSet& table, const std::vector<Mask>& masks) {
  const bool bare = std::ranges::all_of(masks, &Mask::bare);
  const bool trains = std::ranges::count(masks, Split::train, &Mask::part) > 0;
  const bool says_mask = lower(masks[0].column->name).find("mask") != std::string::npos;
  if (!says_mask && (!trains || (bare && masks.size() == 1))) return {};
  std::vector<Split> split(table.rows(), Split::none);
  for (const Mask& mask : masks) {
    for (Index node = 0; node < table.rows(); ++node) {
      if (!mask.marks[node]) continue;
      if (split[node] != Split::none) {
        if (bare) return {};
        fail("line ", table.lines[node], ": ", quote(mask.column->name),
             " marks a node that another mask marks too");
      }
      split[node] = mask.part;
    }
  }
  return split;
}

struct MaskedSplit {
  std::vector<Mask> masks;
  std::vector<Split> parts;
};

std::vector<MaskedSplit> find_masked_splits(RowSet& table) {
  std::map<std::int64_t, std::vector<Mask>> by_number;
  for (Column& column : table.columns) {
    std::optional<Mask> mask = column.open ? mask_named(column.name) : std::nullopt;
    if (!mask) continue;
    mask->column = &column;
    if (read_marks(table, column, *mask)) by_number[mask->number].push_back(std::move(*mask));
  }
  std::vector<MaskedSplit> splits;
  for (auto& [number, masks] : by_number) {
    std::vector<Split> parts = combine(table, masks);
    if (!parts.empty()) splits.push_back({std::move(masks), std::move(parts)});
  }
  return splits;
}

void take_masks(RowSet& table) {
  std::vector<MaskedSplit> splits = find_masked_splits(table);
  const bool has_column = table.find(Role::split) != nullptr;
  const int chosen = table.options.choose_split(has_column ? 1 : std::ssize(splits), table.splits);
  Names names;
  for (int index = 0; index < std::ssize(splits); ++index) {
    for (const Mask& mask : splits[index].masks) {
      if (has_column) {
        mask.column->ignore("a mask, and another column is the split");
        continue;
      }
      mask.column->assign(Role::split);
      if (index == chosen) names.push_back(mask.column->name);
    }
  }
  if (names.empty()) return;
  table.split = std::move(splits[chosen].parts);
  note(table.notes, "took ", quote_list(names), " as the split",
       splits.size() > 1 ? "; --split-index chooses another" : "");
}

}  // namespace

std::optional<Split> part_named(std::string_view word) {
  if (word == "train" || word == "training") return Split::train;
  if (word == "val" || word == "valid" || word == "validation" || word == "dev") {
    return Split::validation;
  }
  if (word == "test" || word == "testing") return Split::test;
  return std::nullopt;
}

bool holds_a_split(const RowSet& table, const Column& column) {
  std::optional<Mask> mask = mask_named(column.name);
  return (mask && !mask->bare && read_marks(table, column, *mask)) ||
         holds_split_words(table, column);
}

void read_split(RowSet& table) {
  if (const Column* column = table.find(Role::split)) read_split_words(table, *column);
  take_masks(table);
  for (Column& column : table.columns) {
    if (!column.open || !holds_split_words(table, column)) continue;
    if (!table.split.empty()) {
      column.ignore("another split; --split-column chooses it");
      continue;
    }
    column.assign(Role::split);
    read_split_words(table, column);
    note(table.notes, "took ", quote(column.name), " as the split");
  }
  if (std::ranges::count(table.split, Split::none) == table.rows()) table.split.clear();
}

void read_edge_split(EdgeSet& edges, const std::string& column) {
  const Names notes = naming(edges.name, [&] {
    const Names names = names_of(edges.columns);
    if (!edges.options.split_column.empty() && !find_column(names, {column}))
      edges.fail_no_column(column, "--split-column");
    const auto at = find_column(names, {column.empty() ? "split" : column, "split"});
    if (at && edges.columns[*at].open) edges.columns[*at].assign(Role::split);
    return edges.rows() == 0 ? Names() : edges.collect_notes([&] { read_split(edges); });
  });
  if (edges.split.empty()) return;
  for (const std::string& each : notes) note(edges.notes, "in the edges, ", each);
}

}  // namespace cugat
