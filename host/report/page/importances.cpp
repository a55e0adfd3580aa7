// The inputs that the model leans on most.
#include <algorithm>

#include "host/io/strings.h"
#include "host/report/page/cards.h"
#include "host/report/wording.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {

Html importances(const Report& report) {
  const Importances& all = report.importances;
  if (all.inputs.empty()) return {};
  const std::span shown(all.inputs.data(), std::min(all.inputs.size(), kMaxRows));
  const double greatest = shown.front().drop;
  const Metric metric{.percent = all.metric == kAccuracy.key};
  Html body;
  for (const Importance& input : shown) {
    body += html(
        "<tr>{}{}</tr>", name_cell(input.name),
        bar_cell(input.drop > 0 ? input.drop / greatest : 0.0, format_metric(metric, input.drop)));
  }
  return table_card(
      "Importances",
      text("How far the ", all.metric_name, " of ",
           counted(all.items, "validation " + report.task->words.noun),
           " falls when one input is shuffled or hidden. Inputs that repeat each other may all "
           "look small.",
           shown.size() < all.inputs.size()
               ? text(" These are the first ", shown.size(), " of ", all.inputs.size(), '.')
               : ""),
      {}, body);
}

}  // namespace cugat
