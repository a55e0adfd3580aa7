// Finding the data sets that have a name, and downloading them once.
#pragma once

#include <filesystem>
#include <string>

#include "cugat/dataset.h"

namespace cugat {

inline constexpr const char* kPlanetoidUrl =
    "https://raw.githubusercontent.com/kimiyoung/planetoid/"
    "af6abf468a772cc055bec88c52e4d6f51b7c37e3/data";

/// The folder that holds the files of `name`: $CUGAT_DATA/planetoid, or else the user's cache,
/// which is filled from `base_url`.
std::filesystem::path locate_planetoid(const std::string& name, const std::string& base_url,
                                       const LoadOptions& options);

}  // namespace cugat
