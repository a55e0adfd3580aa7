// How a data set was read. A model keeps this, so that later tables are read in the same way.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cugat/dataset.h"

namespace cugat {

/// What a column of the nodes or the edges became. Those from `number` on are features. Of text
/// that is left out, `emptiness` keeps only whether each cell is empty. Only related tables have a
/// `key` to another table, or a `timestamp` that dates the rows.
enum class Role {
  ignored,
  id,
  label,
  split,
  graph,
  key,
  timestamp,
  number,
  boolean,
  category,
  date,
  time,
  duration,
  emptiness,
  list,
  text,
  vector
};

inline bool is_feature(Role role) { return role >= Role::number; }

/// ColumnEncoding::reason of a column that has no value.
inline constexpr const char* kEmptyColumn = "empty";

struct ColumnEncoding {
  std::string name;
  Role role = Role::ignored;
  bool chosen = false;       ///< Whether an option gave it its role.
  std::string reason;        ///< Why it is ignored.
  std::int64_t missing = 0;  ///< Cells of a feature that have no value.
  double offset = 0;         ///< Of a number, or of a date's days.
  /// One feature each: the commonest kMaxCategories and then the rare ones, a list's items, or the
  /// terms of text.
  std::vector<std::string> categories;
  bool has_other = false;       ///< Whether one more feature takes all other categories.
  bool has_hour = false;        ///< Whether the dates have times.
  bool has_commas = false;      ///< Whether commas part the items of a bare list.
  bool has_empty = false;       ///< Whether a last feature marks the text's empty cells.
  std::vector<int> rarities;    ///< Each term's inverse document frequency, in hundredths.
  Index length = 0;             ///< Of a vector.
  std::vector<double> offsets;  ///< Of a vector's places, or empty for zeros.
};

/// The names of the features that the column becomes, in their order.
std::vector<std::string> feature_names_of(const ColumnEncoding& column);

std::vector<std::string> names_of(const auto& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const ColumnEncoding& column : columns) names.push_back(column.name);
  return names;
}

/// How the label cells are read: by their value, as text, or as lists of text.
enum class LabelForm { numbers, names, lists };

/// How one table was read.
struct TableEncoding {
  std::vector<ColumnEncoding> columns;  ///< Empty if there was none, or its columns had no names.
  std::optional<DecimalMark> decimal_mark;
  std::optional<DateOrder> date_order;
  LabelForm label_form = LabelForm::numbers;

  /// The first column with this role, or null.
  const ColumnEncoding* find(Role role) const;
  std::vector<std::string> feature_names() const;
  bool has_features() const {
    return std::ranges::any_of(columns, is_feature, &ColumnEncoding::role);
  }
};

/// How the times of the links, or of a table's rows, were read.
struct TimeEncoding {
  std::string column;  ///< Empty if the links have no times.
  bool dates = false;  ///< Whether the column holds dates, and not numbers.
  std::optional<DecimalMark> decimal_mark;
  std::optional<DateOrder> date_order;
};

struct ForeignKey {
  std::string column, table;

  bool operator==(const ForeignKey&) const = default;
};

/// One table of a schema, in RelBench's words. What is unset is yet to be found, and an empty name
/// says that there is no such column.
struct TableKeys {
  std::string name;
  std::optional<std::string> pkey;
  std::optional<std::vector<ForeignKey>> fkeys;
  std::optional<std::string> time_col;
  bool from_keys = false;  ///< It has no file, and its rows are the ids that other tables name.
  bool ignore = false;     ///< It is not to be read.
  bool timeless = false;   ///< It is a table of two keys that takes no time from what it joins.
};

/// How one of several related tables was read.
struct RelatedEncoding {
  TableKeys keys;
  TimeEncoding times;
  TableEncoding cells;
  bool pairs = false;  ///< Whether it became a relation, and has no rows of its own.
};

/// What the times of related tables are. With `calendar`, they are seconds since 1970.
enum class TimeScale { none, calendar, numbers };

struct DatabaseEncoding {
  std::vector<RelatedEncoding> tables;  ///< By name. Empty for any other data.
  std::vector<std::string> ignored;     ///< The tables that a schema left out.
  std::string labelled;
  TimeScale scale = TimeScale::none;
  std::vector<std::string> context;  ///< The nodes' features, where `labelled` is a table of links.
  std::optional<double> training_end;
  std::optional<double> validation_start, test_start;  ///< If the labels were split by time.
};

struct MoleculeEncoding {
  std::string column;    ///< That of the SMILES. Empty for any other data.
  std::string features;  ///< MoleculeFeatures::record.
  std::optional<SplitBy> split_by;
};

struct Encoding {
  TableEncoding nodes, edges, graphs;  ///< The edges' columns are all but their ends.
  std::optional<Task> task;
  std::vector<std::string> class_names;

  int split_index = 0;
  std::uint64_t split_seed = 0;
  std::string split_digest;     ///< Of the ids and their parts, if the split was drawn.
  bool split_by_graph = false;  ///< Whether labelled nodes were split by whole graphs.
  /// The draws of the few nodes or graphs whose part does not follow from their own id.
  std::map<std::string, std::uint64_t> pinned_draws;
  std::map<std::string, std::uint64_t> fingerprints;  ///< Of a drawn split: see splits.h.

  std::string source_column, target_column;
  std::optional<UnknownNodes> unknown_nodes;
  std::optional<std::vector<std::string>> missing_marks;

  Level level{};
  int folds = 0;

  std::string edge_split_column;  ///< If an option named it.
  /// The names of the source and target columns, unless they are just those words.
  std::vector<std::string> end_names;
  bool two_sided = false;
  /// What the ids of the sources and of the targets start with, such as "user:", or empty if the
  /// two sides share no id.
  std::vector<std::string> side_prefixes;
  std::string link_column;  ///< The column of the edges that says whether a row is a link.
  std::vector<std::string> plain_columns;  ///< Those of the edges that were found not to.
  TimeEncoding times;
  /// Why a folder that was converted for another task cannot serve links. Empty if it can.
  std::string unfit_for_links;

  std::string relation_column;  ///< Of the edges, if they are triples.
  /// Those of triples between labelled nodes, which are then a Database of one table.
  std::vector<std::string> relations;

  DatabaseEncoding database;
  MoleculeEncoding molecules;

  // Set for the encodings of versions 1 and 2, and for those that follow them: see migration.h.
  bool old_cells = false, old_split = false;

  /// Whether the encoding is that of labelled data or of links, as a model's is.
  bool has_task() const;
  /// Clears all that is said of a drawn split but its seed and its index.
  void forget_split();
};

std::string write_encoding(const Encoding& encoding);

/// Parses an encoding, or gives the defaults for empty text. Throws Error for JSON that is damaged
/// or of a later version.
Encoding read_encoding(const std::string& json);

// How options and the encoding spell each enumeration, in its order. A spelling never changes.
inline std::vector<std::string> spellings(Role) {
  return {"ignored",   "id",        "label",   "split",    "graph", "key",
          "timestamp", "number",    "boolean", "category", "date",  "time",
          "duration",  "emptiness", "list",    "text",     "vector"};
}
inline std::vector<std::string> spellings(TimeScale) { return {"none", "calendar", "numbers"}; }
inline std::vector<std::string> spellings(LabelForm) { return {"numbers", "names", "lists"}; }
inline std::vector<std::string> spellings(ColumnKind) {
  return {"number", "category", "date", "ignore", "text", "list", "vector"};
}
inline std::vector<std::string> spellings(UnknownNodes) { return {"drop", "add"}; }
inline std::vector<std::string> spellings(SplitBy) { return {"scaffold", "molecule"}; }
inline std::vector<std::string> spellings(DecimalMark) { return {"point", "comma"}; }
inline std::vector<std::string> spellings(DateOrder) { return {"dmy", "mdy"}; }

}  // namespace cugat
