#pragma once

#include <cstdlib>
#include <filesystem>

namespace cugat {

/// A folder of cugat's in the user's cache, which may not exist yet. Empty if the user has none.
inline std::filesystem::path user_cache(const char* folder) {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::filesystem::path(value != nullptr ? value : "");
  };
  if (const auto root = variable("XDG_CACHE_HOME"); root.is_absolute()) {
    return root / "cugat" / folder;
  }
  const std::filesystem::path home = variable("HOME");
  return home.empty() ? home : home / ".cache/cugat" / folder;
}

}  // namespace cugat
