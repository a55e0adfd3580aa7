// The cells of a table of molecules, and the columns that hold its SMILES and its ids.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "host/data/reading.h"

namespace cugat {

struct MoleculeTable {
  Names header;
  std::vector<Names> rows;
  std::vector<std::int64_t> lines;  ///< [rows]
  char delimiter = ',';
  std::size_t smiles = 0, id = 0;  ///< Columns. The last is added if none serves as the ids.
  /// The ids, and then the columns that may be labels, features or the split.
  std::vector<std::size_t> kept;
};

/// Reads all rows, and chooses the columns. Throws Error unless it is clear which has the SMILES.
MoleculeTable read_molecule_table(Table& file, const Reading& reading, Notes notes);

/// The kept columns of those rows, as a table of graphs. Both arguments must outlast it.
std::unique_ptr<Table> open_graph_rows(const MoleculeTable& table, std::span<const Index> rows);

}  // namespace cugat
