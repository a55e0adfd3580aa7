#include "host/model/preprocess/wide_columns.h"

#include <algorithm>
#include <string_view>

#include "host/io/limits.h"
#include "host/io/made_features.h"

namespace cugat {

WideColumns::WideColumns(std::span<const std::string> names) : marks(names.size()) {
  for (std::size_t first = 0, end = 0; first < names.size(); first = end) {
    const std::string_view name = names[end++];
    const std::size_t equals = name.find('=');
    if (equals == std::string_view::npos) {
      others += name == kConstantFeature ? 0 : 1;
      continue;
    }
    while (end < names.size() && names[end].starts_with(name.substr(0, equals + 1))) ++end;
    const bool of_text = is_term(names[first]), wide = of_text || end - first > kMaxCategories;
    const std::string column(name.substr(0, of_text ? name.find(kTermMark) : equals));
    if (end < names.size() && names[end] == column + (of_text ? ":empty" : ":other")) ++end;
    for (std::size_t at = first; at < end; ++at) marks[at] = wide;
    (wide ? count : others) += static_cast<Index>(end - first);
  }
}

Index effective_features(const Dataset& dataset) {
  const WideColumns wide(dataset.feature_names);
  return wide.are_mixed() ? wide.others : dataset.features.columns;
}

}  // namespace cugat
