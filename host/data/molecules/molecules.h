// Reading a table with a column of SMILES, whose rows become graphs.
#pragma once

#include <filesystem>

#include "host/data/reading.h"

namespace cugat {

/// Whether a file that is given alone is such a table, and not one of edges.
bool is_molecule_table(const std::filesystem::path& file, const LoadOptions& options);

/// Throws Error for an option that such a table has no use for.
void check_molecule_options(const LoadOptions& options);

/// Leaves the data at Level::graphs. The split, if the table has none, is yet to be drawn.
void read_molecules(Reading& reading);

}  // namespace cugat
