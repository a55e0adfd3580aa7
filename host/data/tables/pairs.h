// The pairs of nodes, and the nodes, that a link model is asked about.
#pragma once

#include <filesystem>
#include <vector>

#include "cugat/dataset.h"

namespace cugat {

/// Reads a table of ids as an edge table is read: with a header or without, and ignoring other
/// columns. The pairs keep the file's order and its repeats. Throws Error, with the file and the
/// line, for an id that `dataset` lacks.
Coo read_pairs(const std::filesystem::path& path, const Dataset& dataset);
/// The same for a table in memory, which messages call "pairs".
Coo read_pairs(const SharedTable& table, const Dataset& dataset);

/// Reads one id a line, or a table's column of ids, sources or targets. The nodes keep the file's
/// order, less its repeats. An id that both sides have means the source, unless the header names
/// the targets. Throws Error, with the file and the line, for an id that `dataset` lacks.
std::vector<Index> read_node_list(const std::filesystem::path& path, const Dataset& dataset);
/// The same for a table in memory, which messages call "for".
std::vector<Index> read_node_list(const SharedTable& table, const Dataset& dataset);

}  // namespace cugat
