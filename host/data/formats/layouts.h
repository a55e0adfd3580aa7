// One reader for each layout of docs/data.md. A reader leaves `features` or `split` empty where the
// files have none; load_dataset supplies them and validates the result. One that takes `cells`
// gathers there what its edges have beside their ends.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "cugat/dataset.h"
#include "host/data/columns/edge_cells.h"
#include "host/data/encoding.h"
#include "host/data/read_options.h"
#include "host/data/source.h"

namespace cugat {

inline constexpr std::array<std::string_view, 8> kPlanetoidParts{
    "x", "y", "tx", "ty", "allx", "ally", "graph", "test.index"};

/// The files are `folder`/ind.`name`.PART.
Dataset read_planetoid(const std::filesystem::path& folder, const std::string& name);

// These replay the columns of `earlier`, and say in `encoding` how they read their own.

/// An edge table, edge list or .cites file, and perhaps a node table or .content file and a graph
/// table.
Dataset read_tables(const Source& source, const ReadOptions& options, const Encoding& earlier,
                    Encoding& encoding, EdgeCells& cells);
Dataset read_tu(const Source& source, const ReadOptions& options, const Encoding& earlier,
                Encoding& encoding, EdgeCells& cells);
Dataset read_ogb(const std::filesystem::path& folder, const ReadOptions& options,
                 const Encoding& earlier, Encoding& encoding, EdgeCells& cells);

/// Its columns are encoded already, so it fills the edge features itself, and `encoding` is the
/// folder's own.
Dataset read_array_folder(const std::filesystem::path& folder, const ReadOptions& options,
                          const Encoding& earlier, Encoding& encoding, bool wants_edge_features);

/// NAME, for a file called NAME_graph_indicator.txt.
std::optional<std::string> tu_name(const std::filesystem::path& file);

Dataset read_npz(const std::filesystem::path& path, const ReadOptions& options, EdgeCells& cells);
Dataset read_ppi(const std::filesystem::path& folder, const ReadOptions& options);
Dataset make_synthetic();

/// In lower case, and looking past ".gz": ".csv" for "Nodes.CSV.gz".
std::string extension_of(const std::filesystem::path& path);

}  // namespace cugat
