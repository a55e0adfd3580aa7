// A data set as a folder of .npy arrays, which load_dataset opens with no parsing.
#pragma once

#include <filesystem>
#include <string>

#include "cugat/dataset.h"

namespace cugat {

/// Loads data for a folder that may later serve links, and so keeps the split of the edges at any
/// level.
Dataset load_to_convert(const std::string& source, const LoadOptions& options);

/// Writes the folder whole or not at all. It replaces only an empty folder or one that it wrote,
/// and throws Error for anything else at `folder`.
void write_converted(const Dataset& dataset, const std::filesystem::path& folder);

/// Throws the Error that writing `folder` would, so that a long job can fail before it starts.
void check_convertible(const std::filesystem::path& folder);

}  // namespace cugat
