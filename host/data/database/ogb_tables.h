// OGB's heterogeneous raw layout as related tables: one for each type of node and of edge.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "host/data/database/table_sources.h"

namespace cugat {

/// The raw/ of a folder in that layout, which may be the folder itself.
std::optional<std::filesystem::path> find_typed_ogb(const std::filesystem::path& folder);

std::vector<TableSource> ogb_sources(const std::filesystem::path& raw);

}  // namespace cugat
