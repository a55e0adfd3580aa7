#include "host/cli/commands.h"
#include "host/cli/csv_output.h"
#include "host/cli/files.h"
#include "host/cli/json_output.h"
#include "host/cli/loading.h"
#include "host/cli/prediction.h"
#include "host/cli/settings.h"
#include "host/cli/wording.h"
#include "host/io/atomic_file.h"
#include "host/io/npy.h"
#include "host/io/strings.h"
#include "host/model/matching.h"
#include "host/model/node_vectors.h"
#include "host/model/truth.h"
#include "kernels/base/runtime/fail.h"

namespace cugat::cli {
namespace {

void write_table(std::ostream& stream, const Predicted& result) {
  const Dataset& dataset = result.dataset;
  if (result.top > 0) return write_top_neighbours(stream, dataset, result.prediction);
  if (dataset.level == Level::links)
    return write_pair_scores(stream, dataset, result.pairs, result.prediction);
  write_predictions(stream, dataset, result.model.task, result.prediction);
}

void write_outputs(const PredictCommand& command, const Predicted& result, Console& console) {
  const auto write = [&](const std::filesystem::path& path, const auto& contents) {
    if (path.empty()) return;
    write_atomically(path, contents);
    console.say("wrote", path.string());
  };
  const Dataset& dataset = result.dataset;
  const Model& model = result.model;
  const Prediction& prediction = result.prediction;
  write(command.output, [&](std::ostream& stream) { write_table(stream, result); });
  write(command.logits, [&](std::ostream& stream) {
    write_npy(stream, prediction.logits, dataset.items(), prediction.outputs);
  });
  write(command.embeddings, [&](std::ostream& stream) {
    write_npy(stream, prediction.embeddings, dataset.items(), prediction.embedding_width);
  });
  write(command.attention,
        [&](std::ostream& stream) { write_attention(stream, dataset, model, prediction); });
  write(command.pooling_weights,
        [&](std::ostream& stream) { write_pooling_weights(stream, dataset, prediction); });
  if (command.report.file.empty()) return;
  Report report{dataset, model, prediction, result.report};
  if (dataset.level == Level::links && holds_out(dataset, model))
    report.heuristics = link_baselines(dataset, model.preprocessing.directed, model.draws_by_id);
  write(command.report.file, [&](std::ostream& stream) { write_report(stream, report); });
}

void print_prediction(const PredictCommand& command, const Predicted& result, Console& console) {
  const Goal goal = goal_of(result.model);
  const Prediction& prediction = result.prediction;
  if (!goal.links()) console.result("predicted", counted(result.dataset.items(), goal.noun()));
  if (!command.pairs.empty())
    console.result("scored", counted(std::ssize(result.pairs.sources), "pair"));
  if (result.top > 0) {
    const auto listed =
        std::ranges::count_if(prediction.top_nodes, [](Index node) { return node >= 0; });
    std::int64_t served = 0;
    for (std::size_t best = 0; best < prediction.top_nodes.size(); best += result.top) {
      if (prediction.top_nodes[best] >= 0) ++served;
    }
    console.result("listed",
                   text(counted(listed, "new neighbour"), " of ", counted(served, "node")));
  }
  if (prediction.train) console.result("train", describe(goal, *prediction.train));
  if (prediction.validation) console.result("val", describe(goal, *prediction.validation));
  if (prediction.test) console.result("test", describe(goal, *prediction.test));
  if (prediction.test_unseen)
    console.result("unseen", describe_unseen(goal, *prediction.test_unseen));
}

}  // namespace

std::vector<std::string> warnings_about(const Model& model, const Dataset& dataset,
                                        const Prediction& prediction) {
  std::vector<std::string> warnings;
  if (!holds_out(dataset, model)) {
    warnings.emplace_back(
        "the model may have trained on any part of the split that was drawn, so no part is scored "
        "as held out; to score new data, give it a split column");
  } else if (prediction.test && has_other_split(model, dataset)) {
    warnings.emplace_back(kOtherSplitWarning);
  }
  if (const Matching edges =
          match_names(dataset.edge_feature_names, model.edges.feature_names, lower);
      !edges.missing.empty()) {
    warnings.push_back(text("the model reads ", quote_list(edges.missing),
                            " of each edge, and this data lacks that"));
  }
  if (label_columns(model) > 0) {
    warnings.emplace_back(
        prediction.train
            ? "the model is shown the labels of the training nodes, so their score says nothing"
            : "the model reads the labels of the training nodes, and this data has none");
  }
  if (const std::int64_t unmet =
          std::ranges::count(vector_places(dataset, model.preprocessing), -1);
      unmet > 0) {
    warnings.push_back(text("the model has not met ", unmet, " of the ",
                            counted(dataset.nodes(), "node"),
                            ", and has no learned vector for those; train again to include them"));
  }
  if (const std::int64_t sideless = std::ranges::count(dataset.sides, Side::none);
      sideless > 0 && !prediction.top_nodes.empty()) {
    warnings.push_back(text("there is no suggestion for ", counted(sideless, "node"),
                            " with no edge, and so with no side in this two-sided graph"));
  }
  const Goal goal = goal_of(model);
  bool one_class = goal.is(Task::classes) && dataset.items() > 1 && prediction.outputs > 1;
  for (Index item = 1; one_class && item < dataset.items(); ++item) {
    one_class = predicted_class(prediction, item) == predicted_class(prediction, 0);
  }
  if (one_class) {
    warnings.push_back("the model predicts one class for every " + goal.noun() + ": " +
                       quote(prediction.class_names[predicted_class(prediction, 0)]));
  }
  return warnings;
}

void run(const PredictCommand& command, Console& console) {
  const std::vector<NamedFile> outputs{{"--output", command.output},
                                       {"--logits", command.logits},
                                       {"--embeddings", command.embeddings},
                                       {"--attention", command.attention},
                                       {"--pooling-weights", command.pooling_weights},
                                       {"--report", command.report.file}};
  if (check_files(command.data, {{"--model", command.model}, {"--pairs", command.pairs}}, outputs,
                  command.json)) {
    console.divert_results();
  }
  const Predicted result = make_prediction(command, console);
  const Dataset& dataset = result.dataset;
  const Model& model = result.model;
  const Prediction& prediction = result.prediction;
  const Goal goal = goal_of(model);

  console.say("data", text(dataset.name, ": ", describe(dataset)));
  console.notes(dataset.notes);
  console.say("input", describe(model.preprocessing, model.edges.directions));
  console.say("model", describe_architecture(recipe_of(model), goal.level));
  console.device(prediction.device);
  const std::vector<std::string> warnings = warnings_about(model, dataset, prediction);
  for (const std::string& warning : warnings) console.say("warning", warning);
  write_outputs(command, result, console);
  if (command.json) return print(to_json(dataset, goal, prediction, warnings), console);
  if (std::ranges::all_of(outputs, [](const NamedFile& file) { return file.path.empty(); })) {
    console.say("note", goal.links()
                            ? "--pairs FILE.csv scores given pairs, and --top K suggests new ones"
                            : "--output FILE.csv keeps the predictions");
  }
  print_prediction(command, result, console);
}

}  // namespace cugat::cli
