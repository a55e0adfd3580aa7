#include "host/cli/prediction.h"

#include <algorithm>

#include "host/cli/applicable.h"
#include "host/cli/loading.h"
#include "host/cli/overrides.h"
#include "host/data/tables/pairs.h"
#include "host/model/sizes.h"
#include "kernels/base/runtime/fail.h"

namespace cugat::cli {

Predicted make_prediction(const PredictCommand& command, Console& console) {
  Predicted result{.model = load_model(command.model)};
  Model& model = result.model;
  check_applicable(command, model);
  if (!command.embeddings.empty() && model.layers.size() == 1) {
    fail("--embeddings needs a hidden layer, but ", command.model.string(), " has none");
  }
  Preprocessing asked = model.preprocessing;
  apply(command.preprocessing, asked);
  check_one_way(asked, model);
  model.preprocessing = std::move(asked);
  Dataset& dataset = result.dataset = load_data(command.data, &model, console);
  if (command.all_edges) std::ranges::fill(dataset.edge_split, Split::train);
  if (!command.pairs.empty())
    result.pairs = command.pairs_table ? read_pairs(command.pairs_table, dataset)
                                       : read_pairs(command.pairs, dataset);
  result.top = std::min(command.top, dataset.nodes());

  PredictOptions options{.attention = !command.attention.empty(),
                         .embeddings = !command.embeddings.empty(),
                         .pairs = result.pairs,
                         .top = result.top};
  apply(command.execution, options.execution);
  options.on_progress = [&](std::int64_t done, std::int64_t total) {
    if (!console.working("predicting", done, total)) fail("interrupted");
  };
  if (command.report.file.empty()) {
    result.prediction = predict(model, dataset, options);
  } else {
    result.report.focus = find_focus(dataset, command.report);
    result.prediction = predict_for_report(model, dataset, options, result.report);
  }
  console.end_progress();
  return result;
}

}  // namespace cugat::cli
