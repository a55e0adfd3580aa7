// The options of a load as the readers see them, and the notes that they leave.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "cugat/dataset.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {

/// LoadOptions, with what they left unset filled from the encoding of a model or a folder.
struct ReadOptions : LoadOptions {
  /// The split to take if `split_index` is unset. Unlike that one, the data need not have it.
  int default_split = 0;
  std::vector<std::string> known_classes;  ///< Those of the model.
  bool old_cells = false;                  ///< See migration.h.
  /// Whether a header such as user,item,rating is enough to name the ends of the edges.
  bool ends_by_sides = false;

  /// Which of the data's splits is meant. Throws Error if `split_index` is past them.
  int split_among(int splits) const;
  /// Chooses among the `count` splits of the files, and sets `splits` to that, or to 1 for none.
  int choose_split(std::int64_t count, int& splits) const;
};

/// Dataset::notes, or another list of the kind.
using Notes = std::reference_wrapper<std::vector<std::string>>;

void note(Notes notes, const auto&... parts) { notes.get().push_back(text(parts...)); }

}  // namespace cugat
