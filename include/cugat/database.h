// Several tables, joined by keys, with times: see docs/tables.md.
#pragma once

#include <limits>
#include <string>
#include <vector>

#include "cugat/dataset.h"

namespace cugat {

/// One table, whose rows are nodes. They are in the order of their times, and equal times in an
/// order that follows from each row's own cells. So neither the file's order nor a later row
/// changes the order of two rows.
struct DatabaseTable {
  std::string name;
  Index rows = 0;
  std::vector<std::string> ids;  ///< [rows], or empty if no key refers to it and it has no label.
  std::vector<Index> lines;      ///< [rows]: each row's line in its file, where it has no `ids`.
  Features features;             ///< It may have no columns.
  std::vector<std::string> feature_names;  ///< [features.columns]
  std::vector<double> feature_offsets;     ///< As in Dataset.
  /// [rows], rising, or empty if its rows are seen at any time. A row is seen only strictly after
  /// this. A date with no hour stands as its last instant, and an unknown time as infinity.
  std::vector<double> times;
  /// It holds only keys, a time and labels. No row sees or counts these rows.
  bool questions = false;

  std::string id(Index row) const {
    return ids.empty() ? "line " + std::to_string(lines[row]) : ids[row];
  }
};

/// A foreign key, or a table of two keys with no time and no other column.
struct Relation {
  std::string name;    ///< Such as "results.raceId", or the name of the table of two keys.
  Index from = 0;      ///< The table that holds the key, or that which the first key names.
  Index to = 0;        ///< The table that is referred to.
  bool is_key = true;  ///< If so, no row of `from` occurs twice.
  std::vector<Index> from_rows, to_rows;  ///< The pairs, in any order.
};

/// What a Dataset of related tables holds beside its items, which are the rows of the labelled
/// table in the order of its file. Such a Dataset has no edges, and only the constant feature.
struct Database {
  std::vector<DatabaseTable> tables;  ///< By name.
  std::vector<Relation> relations;    ///< By name.
  Index labelled = 0;                 ///< Among `tables`.
  std::vector<Index> item_rows;       ///< [items]: each one's row of the labelled table.
  /// [items]: each sees the rows before its time. If it is empty, so are all the tables' times.
  std::vector<double> item_times;
  /// The latest time of a training item. What is measured of a table is of the rows before it, and
  /// of the training items themselves.
  double training_end = std::numeric_limits<double>::infinity();
  double age_unit = 1;  ///< A day, if the times are seconds. Ages are counted in it.
  /// The columns that name an item in a table of predictions, and [items, columns] of their cells.
  std::vector<std::string> item_columns, item_cells;
};

}  // namespace cugat
