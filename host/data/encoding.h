// How a data set was read. A model keeps this, so that later tables are read in the same way.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cugat/dataset.h"

namespace cugat {

/// What a column of the nodes or the edges became. Those from `number` on are features. Of a column
/// of free text, `emptiness` keeps only whether each cell is empty.
enum class Role {
  ignored,
  id,
  label,
  split,
  graph,
  number,
  boolean,
  category,
  date,
  time,
  duration,
  emptiness
};

inline bool is_feature(Role role) { return role >= Role::number; }

/// ColumnEncoding::reason of a column that has no value.
inline constexpr const char* kEmptyColumn = "empty";

struct ColumnEncoding {
  std::string name;
  Role role = Role::ignored;
  bool chosen = false;                  ///< Whether an option gave it its role.
  std::string reason;                   ///< Why it is ignored.
  std::int64_t missing = 0;             ///< Cells of a feature that have no value.
  double offset = 0;                    ///< Of a number, or of a date's days.
  std::vector<std::string> categories;  ///< One feature each.
  bool has_other = false;               ///< Whether one more feature takes all other categories.
  bool has_hour = false;                ///< Whether the dates have times.
};

/// Of the features that the column becomes, in their order.
std::vector<std::string> feature_names_of(const ColumnEncoding& column);

std::vector<std::string> names_of(const auto& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const ColumnEncoding& column : columns) names.push_back(column.name);
  return names;
}

/// How the label cells are read: by their value, as text, or as lists of text.
enum class LabelForm { numbers, names, lists };

struct Encoding {
  std::optional<Task> task;
  std::vector<std::string> class_names;
  LabelForm label_form = LabelForm::numbers;

  int split_index = 0;
  std::uint64_t split_seed = 0;
  std::string split_digest;     ///< Of the ids and their parts, if the split was drawn.
  bool split_by_graph = false;  ///< Whether labelled nodes were dealt out by whole graphs.
  /// The draws of the few nodes or graphs whose part does not follow from their own id.
  std::map<std::string, std::uint64_t> pinned_draws;
  std::map<std::string, std::uint64_t> witnesses;  ///< Of a drawn split: see witnesses.h.

  std::vector<ColumnEncoding> columns;  ///< Empty unless the nodes came from a table with a header.
  std::string source_column, target_column;
  std::optional<UnknownNodes> unknown_nodes;
  std::optional<DecimalMark> decimal_mark;
  std::optional<DateOrder> date_order;
  std::optional<std::vector<std::string>> missing_marks;

  std::vector<ColumnEncoding> edge_columns;  ///< All but the ends; empty if they were not read.
  std::optional<DecimalMark> edge_decimal_mark;
  std::optional<DateOrder> edge_date_order;

  Level level = Level::nodes;
  int folds = 0;

  std::vector<ColumnEncoding> graph_columns;  ///< Empty unless a graph table was read.
  std::optional<DecimalMark> graph_decimal_mark;
  std::optional<DateOrder> graph_date_order;
  LabelForm graph_label_form = LabelForm::numbers;

  std::string edge_split_column;  ///< If an option named it.
  /// Of the columns of the sources and the targets, unless they are just those words.
  std::vector<std::string> end_names;
  bool two_sided = false;
  /// What the ids of the sources and of the targets start with, such as "user:", or empty if the
  /// two sides share no id.
  std::vector<std::string> side_prefixes;
  std::string link_column;  ///< The column of the edges that says whether a row is a link.
  std::vector<std::string> plain_columns;  ///< Those of the edges that were found not to.
  /// Of a folder that was not converted for links: why it cannot serve them. Empty if it can.
  std::string unfit_for_links;

  // Set for the encodings of versions 1 and 2, and for those that follow them: see migration.h.
  bool old_cells = false, old_split = false;

  /// Whether it is that of labelled data or of links, as a model's is.
  bool has_task() const { return !class_names.empty() || level == Level::links; }
};

std::string write_encoding(const Encoding& encoding);

/// Empty text gives the defaults. Throws Error for JSON that is damaged or of a later version.
Encoding read_encoding(const std::string& json);

// How options and the encoding spell each enumeration, in its order. A spelling never changes.
inline std::vector<std::string> spellings(Role) {
  return {"ignored", "id",       "label", "split", "graph",    "number",
          "boolean", "category", "date",  "time",  "duration", "emptiness"};
}
inline std::vector<std::string> spellings(LabelForm) { return {"numbers", "names", "lists"}; }
inline std::vector<std::string> spellings(ColumnKind) {
  return {"number", "category", "date", "ignore"};
}
inline std::vector<std::string> spellings(UnknownNodes) { return {"drop", "add"}; }
inline std::vector<std::string> spellings(DecimalMark) { return {"point", "comma"}; }
inline std::vector<std::string> spellings(DateOrder) { return {"dmy", "mdy"}; }

}  // namespace cugat
