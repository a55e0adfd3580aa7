// The labelled nodes, graphs or rows that the report judges the model on.
#pragma once

#include "host/model/preprocess/labels.h"
#include "host/report/page/report.h"

namespace cugat {

/// The most rows of a table, and of one that lists related tables or their relations.
inline constexpr std::size_t kMaxRows = 12, kMaxLongRows = 40;
inline constexpr Index kMaxDrawnTargets = 3;

/// The items of one part of the split.
struct Examples {
  Split part = Split::none;
  std::vector<Index> items;
  std::string description;  ///< Such as "15 test nodes".
  Labels labels;            ///< Of all the data's items.

  double target(Index item, Index output) const {
    return labels.targets[static_cast<std::size_t>(item) * labels.outputs + output];
  }
};

/// "test", "validation" or "training".
const char* part_name(Split part);

/// The model's score on a part. Unset if the part is empty, or if the model is shown its labels.
std::optional<Metrics> score_on(const Report& report, Split part);

/// The test, or failing that the validation or the training. Split::none if none has a score.
Split judged_part(const Report& report);

/// Empty if the part has no score.
Examples examples_in(const Report& report, Split part);

/// The `most` classes or labels with the highest counts, in rising order.
std::vector<Index> commonest(const std::vector<std::int64_t>& counts, std::size_t most);

/// A caption's last sentence if only the commonest are shown; else empty.
std::string remark_on_commonest(std::size_t shown, std::size_t all);

/// How many of the examples have each class or label.
std::vector<std::int64_t> count_outputs(const Examples& examples);

}  // namespace cugat
