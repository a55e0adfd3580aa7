// The user's own columns among a data set's features.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "cugat/database.h"
#include "cugat/fit.h"

namespace cugat {

/// Whose rows a column has. A graph's cell is repeated in each of its nodes.
enum class Owner { nodes, graphs, edges, table };

/// Some adjacent features, which one column became.
struct InputColumn {
  std::string name;  ///< As --ignore-column spells it.
  Owner owner = Owner::nodes;
  Index table = 0;  ///< For Owner::table.
  Index first = 0, end = 0;

  InputKind kind() const {
    return owner == Owner::edges ? InputKind::edge_column : InputKind::column;
  }
  bool shares_rows(const InputColumn& other) const {
    return owner == other.owner && table == other.table;
  }
};

/// Those that can reach the model's predictions, with each owner's together. Features with no names
/// are each a column if they are few, and otherwise all one.
std::vector<InputColumn> input_columns(const Dataset& dataset, const Model& model);

/// Each run of columns that share their rows, as one column.
std::vector<InputColumn> merge_columns(std::span<const InputColumn> columns);

/// The name of one column, or such as "a to k (11 columns)".
std::string name_columns(std::span<const InputColumn> columns);

/// The matrix that holds the column.
const Features& features_of(const Dataset& dataset, const InputColumn& column);

/// Calls visit(feature, value) for each of a row's features in [first, end) that is not zero.
void for_each_cell(const Features& features, Index row, Index first, Index end, const auto& visit) {
  if (!features.sparse()) {
    const float* cells = features.cells().data() + std::int64_t{row} * features.columns;
    for (Index feature = first; feature < end; ++feature) {
      if (cells[feature] != 0) visit(feature, cells[feature]);
    }
    return;
  }
  const Index* all = features.column_indices.data();
  const Index* last = all + features.row_offsets[row + 1];
  for (const Index* at = std::lower_bound(all + features.row_offsets[row], last, first);
       at != last && *at < end; ++at) {
    if (const float value = features.values[at - all]; value != 0) visit(*at, value);
  }
}

/// A row's number or its few categories; empty for anything else.
std::string spell_cell(const Dataset& dataset, const InputColumn& column, Index row);

}  // namespace cugat
