#pragma once

#include <string>

#include "cugat/dataset.h"

namespace cugat {

/// Loads data for a folder that may later serve links, and so keeps the split of the edges at any
/// level.
Dataset load_to_convert(const std::string& source, const LoadOptions& options);

}  // namespace cugat
