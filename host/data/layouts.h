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

Dataset make_synthetic();

}  // namespace cugat
