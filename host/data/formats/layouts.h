// One reader for each published layout of docs/data.md, and for folders of arrays. A reader leaves
// the features or the split empty where the files have none; the level's rules supply them.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "host/data/reading.h"

namespace cugat {

inline constexpr std::array<std::string_view, 8> kPlanetoidParts{
    "x", "y", "tx", "ty", "allx", "ally", "graph", "test.index"};

/// The files are `folder`/ind.`name`.PART.
Dataset read_planetoid(const std::filesystem::path& folder, const std::string& name);

Dataset make_synthetic();

// These fill the sets from Reading::source, and flatten them.
void read_tu(Reading& reading);
void read_ogb(Reading& reading);
void read_npz(Reading& reading);
void read_ppi(Reading& reading);
/// The folder's columns are encoded already, so this fills the features of the edges too.
void read_array_folder(Reading& reading);

/// NAME, for a file called NAME_graph_indicator.txt.
std::optional<std::string> tu_name(const std::filesystem::path& file);

}  // namespace cugat
