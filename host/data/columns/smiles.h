// Knowing a column of SMILES by its syntax, with no chemistry.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "host/data/sets.h"

namespace cugat {

/// So many of a column's first cells show whether it holds SMILES.
inline constexpr std::size_t kSmilesSample = 100;

/// Whether the name is such as "SMILES" or "canonical_smiles".
bool names_smiles(const std::string& column);

/// Under such a name, one SMILES among the cells is enough. Under any other, most must be plainly
/// molecules, as country codes and credit ratings are not.
bool holds_smiles(const std::string& column, std::span<const std::string> cells);

/// Notes the columns of SMILES in a table whose rows do not become molecules.
void note_smiles_columns(const RowSet& table);

}  // namespace cugat
