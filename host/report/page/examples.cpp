#include "host/report/page/examples.h"

#include <algorithm>

#include "host/io/strings.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {

const char* part_name(Split part) {
  return part == Split::test ? "test" : part == Split::validation ? "validation" : "training";
}

std::optional<Metrics> score_on(const Report& report, Split part) {
  if (part == Split::test) return report.prediction.test;
  if (part == Split::validation) return report.prediction.validation;
  const bool shown = label_columns(report.model) > 0 && !report.model.labels_by_node;
  if (part == Split::train && !shown) return report.prediction.train;
  return std::nullopt;
}

Split judged_part(const Report& report) {
  for (const Split part : {Split::test, Split::validation, Split::train}) {
    if (score_on(report, part)) return part;
  }
  return Split::none;
}

Examples examples_in(const Report& report, Split part) {
  if (!score_on(report, part)) return {};
  const std::vector<Index> items = items_in(report.dataset, part);
  return {part, items,
          counted(std::ssize(items), text(part_name(part), ' ', report.task->words.noun)),
          report.task->labels(report.model)};
}

std::vector<Index> commonest(const std::vector<std::int64_t>& counts, std::size_t most) {
  std::vector<Index> outputs =
      ordered_by(static_cast<Index>(counts.size()), [&](Index output) { return -counts[output]; });
  outputs.resize(std::min(outputs.size(), most));
  std::ranges::sort(outputs);
  return outputs;
}

std::string remark_on_commonest(std::size_t shown, std::size_t all) {
  return shown < all ? text(" The ", shown, " commonest of ", all, " are named.") : "";
}

std::vector<std::int64_t> count_outputs(const Examples& examples) {
  const Labels& labels = examples.labels;
  std::vector<std::int64_t> counts(labels.outputs);
  for (const Index item : examples.items) {
    if (labels.task == Task::classes) {
      ++counts[labels.classes[item]];
      continue;
    }
    for (Index label = 0; label < labels.outputs; ++label)
      counts[label] += examples.target(item, label) > 0 ? 1 : 0;
  }
  return counts;
}

}  // namespace cugat
