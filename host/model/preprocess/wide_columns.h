// Telling by their names which features are of text, or of a column with very many categories or
// items. A row has few of those, so they are scaled and counted unlike the others.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cugat/dataset.h"

namespace cugat {

struct WideColumns {
  /// `names` is empty if the features have none.
  explicit WideColumns(std::span<const std::string> names);

  bool has(Index feature) const { return count > 0 && marks[feature]; }
  /// Whether there are such columns, and others too.
  bool are_mixed() const { return count > 0 && others > 0; }

  std::vector<bool> marks;      ///< For each name.
  Index count = 0, others = 0;  ///< Of the features. The constant is neither.
};

/// How many features the labels must suffice for. Beside others, those of wide columns count for
/// none, since the dropout that suits word counts would ruin a few good numbers.
Index effective_features(const Dataset& dataset);

}  // namespace cugat
