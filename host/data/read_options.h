// The options of a load as the readers see them.
#pragma once

#include <cstdint>

#include "cugat/dataset.h"

namespace cugat {

/// LoadOptions, with what they left unset filled from the encoding of a model or a folder.
struct ReadOptions : LoadOptions {
  /// The split to take if `split_index` is unset. Unlike that one, the data need not have it.
  int default_split = 0;

  /// Makes `split_index` the default, so that data with fewer splits is no error.
  void relax_split_index() {
    default_split = split_index.value_or(default_split);
    split_index.reset();
  }
  /// The split that is meant, among `count`. Throws Error if `split_index` is past them.
  int split_among(int count) const;
};

/// Sets Dataset::splits, and returns which to use.
int choose_split(const ReadOptions& options, std::int64_t count, Dataset& dataset);

}  // namespace cugat
