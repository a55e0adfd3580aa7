#include "host/data/read_options.h"

#include <algorithm>

#include "host/io/strings.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {

int ReadOptions::split_among(int count) const {
  const int index = split_index.value_or(default_split);
  if (index >= 0 && index < count) return index;
  if (!split_index) return 0;
  fail("--split-index is ", index, ", but the data has ", counted(count, "split"),
       ", counted from 0");
}

int choose_split(const ReadOptions& options, std::int64_t count, Dataset& dataset) {
  dataset.splits = checked_index(std::max<std::int64_t>(count, 1), "splits");
  return options.split_among(dataset.splits);
}

}  // namespace cugat
