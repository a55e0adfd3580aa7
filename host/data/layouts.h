// One reader for each layout of docs/data.md. A reader leaves `features` or `split` empty where the
// files have none; load_dataset supplies them and validates the result.
#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <string_view>

#include "cugat/dataset.h"

namespace cugat {

inline constexpr std::array<std::string_view, 8> kPlanetoidParts{
    "x", "y", "tx", "ty", "allx", "ally", "graph", "test.index"};

/// The files are `folder`/ind.`name`.PART.
Dataset read_planetoid(const std::filesystem::path& folder, const std::string& name);

/// A node table or .content file, which may be empty, and an edge table, edge list or .cites file.
Dataset read_tables(const std::filesystem::path& nodes, const std::filesystem::path& edges,
                    const LoadOptions& options);

Dataset read_npz(const std::filesystem::path& path, const LoadOptions& options);
Dataset read_ogb(const std::filesystem::path& folder, const LoadOptions& options);
Dataset read_ppi(const std::filesystem::path& folder, const LoadOptions& options);
Dataset make_synthetic();

/// Throws Error unless `index` is one of `count` splits.
void check_split_index(int index, std::int64_t count);

/// In lower case, and looking past ".gz": ".csv" for "Nodes.CSV.gz".
std::string extension_of(const std::filesystem::path& path);

}  // namespace cugat
