// The dictionary with which NetworkX ends a line of an edge list, such as {'weight': 0.5}.
#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace cugat {

using DictionaryEntries = std::vector<std::pair<std::string_view, std::string_view>>;

/// Each key and value as text, without its quotes. A value that is None is empty, and one that is
/// nested stays whole. Unset if the text is no dictionary.
std::optional<DictionaryEntries> split_dictionary(std::string_view dictionary);

}  // namespace cugat
