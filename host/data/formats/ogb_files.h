// The files of an OGB folder that are not read.
#pragma once

#include <filesystem>
#include <span>

#include "cugat/dataset.h"

namespace cugat {

/// Throws Error if `path` is a folder in OGB's binary or heterogeneous layout, its raw/, or its
/// data.npz.
void refuse_other_ogb_layouts(const std::filesystem::path& path);

/// Names the files of `raw` that are not among those `known`.
void note_unread_ogb_files(const std::filesystem::path& raw,
                           std::span<const std::filesystem::path> known, Dataset& dataset);

}  // namespace cugat
