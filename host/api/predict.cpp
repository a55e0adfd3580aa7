#include "cugat/molecules.h"
#include "host/api/files.h"
#include "host/api/loading.h"
#include "host/config/presets.h"
#include "host/data/migration.h"
#include "host/data/tables/pairs.h"
#include "host/io/atomic_file.h"
#include "host/io/npy.h"
#include "host/io/strings.h"
#include "host/model/preprocess/labels.h"
#include "host/model/preprocess/matching.h"
#include "host/model/readout.h"
#include "host/reasons/explanation.h"
#include "host/report/csv_output.h"
#include "host/report/json_output.h"
#include "host/report/page/report.h"
#include "host/report/reasons_output.h"
#include "host/report/statistics.h"
#include "host/report/trust.h"
#include "host/report/wording.h"
#include "host/tasks/links/decoder.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

/// For molecules it has a row for each of the table's, which is NaN if that did not parse.
void write_item_rows(std::ostream& stream, const std::vector<float>& values, const Dataset& dataset,
                     Index width) {
  if (!dataset.molecules) return write_npy(stream, values, dataset.items(), width);
  const std::vector<Index>& graphs = dataset.molecules->graphs;
  std::vector<float> rows(graphs.size() * width, std::nanf(""));
  for (std::size_t row = 0; row < graphs.size(); ++row) {
    if (graphs[row] >= 0)
      std::copy_n(&values[std::size_t(graphs[row]) * width], width, &rows[row * width]);
  }
  write_npy(stream, rows, static_cast<Index>(graphs.size()), width);
}

void write_outputs(const Settings& settings, const PredictResult& result,
                   const PredictionTask& task, const ReportPlan& plan, Console& console) {
  const auto write = [&](const std::filesystem::path& path, const auto& contents) {
    if (path.empty()) return;
    write_atomically(path, contents);
    console.say("wrote", path.string());
  };
  const Dataset& dataset = result.dataset;
  const Model& model = result.model;
  const Prediction& prediction = result.prediction;
  write(settings.output, [&](std::ostream& stream) {
    if (result.top > 0) return write_top_neighbours(stream, result);
    if (!settings.pairs.empty()) return write_pair_scores(stream, result);
    write_predictions(stream, dataset, task.words.id_column, model.task, prediction);
  });
  write(settings.logits, [&](std::ostream& stream) {
    write_item_rows(stream, prediction.logits, dataset, prediction.outputs);
  });
  write(settings.embeddings, [&](std::ostream& stream) {
    write_item_rows(stream, prediction.embeddings, dataset, prediction.embedding_width);
  });
  write(settings.attention,
        [&](std::ostream& stream) { write_attention(stream, dataset, model, prediction); });
  write(settings.pooling_weights,
        [&](std::ostream& stream) { write_pooling_weights(stream, dataset, prediction); });
  if (settings.report.empty()) return;
  Report report{dataset, model, prediction, plan};
  report.warnings = result.warnings;
  if (holds_out(dataset, model)) report.baselines = task.heuristics(model);
  write(settings.report, [&](std::ostream& stream) { write_report(stream, report); });
}

void print_prediction(const Settings& settings, const PredictResult& result,
                      const PredictionTask& task, Console& console) {
  const Prediction& prediction = result.prediction;
  if (prediction.outputs > 0)
    console.result("predicted", counted(result.dataset.items(), task.words.noun));
  if (!settings.pairs.empty())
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
  if (!result.top_split.empty()) {
    console.result("held out",
                   text(std::ranges::count(result.top_split, Split::validation),
                        " of those are validation links, and ",
                        std::ranges::count(result.top_split, Split::test), " test links"));
  }
  if (prediction.train) console.result("train", describe(task, *prediction.train));
  if (prediction.validation) console.result("val", describe(task, *prediction.validation));
  if (prediction.test) console.result("test", describe(task, *prediction.test));
  if (prediction.test_unseen)
    console.result("unseen", describe_unseen(task, *prediction.test_unseen));
  print_trust(result, console);
  print_explanations(result.explanations, result.model, console);
}

std::vector<std::string> warnings_about(const PredictResult& result, const std::string& noun) {
  const Model& model = result.model;
  const Dataset& dataset = result.dataset;
  const Prediction& prediction = result.prediction;
  std::vector<std::string> warnings;
  if (!holds_out(dataset, model) && !model.refitted) {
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
  if (label_columns(model) > 0 && !prediction.train) {
    warnings.emplace_back(
        "the model reads the labels of the training nodes, and this data has none, so expect its "
        "score with no labels");
  } else if (label_columns(model) > 0 && !model.labels_by_node) {
    warnings.emplace_back(
        "the model is shown the labels of the training nodes, so their score says nothing");
  }
  if (const std::int64_t unmet =
          std::ranges::count(vector_places(dataset, model.preprocessing), -1);
      unmet > 0) {
    warnings.push_back(text("the model has not met ", unmet, " of the ",
                            counted(dataset.nodes(), "node"),
                            ", and has no learned vector for those; train again to include them"));
  }
  if (const std::int64_t sideless = std::ranges::count(dataset.sides, Side::none);
      sideless > 0 && result.top > 0 && result.top_for.empty()) {
    warnings.push_back(text("there is no suggestion for ", counted(sideless, "node"),
                            " with no edge, and so with no side in this two-sided graph; --for "
                            "takes such a node as a source"));
  }
  bool one_class = model.task == Task::classes && dataset.items() > 1 && prediction.outputs > 1;
  for (Index item = 1; one_class && item < dataset.items(); ++item) {
    one_class = predicted_class(prediction, item) == predicted_class(prediction, 0);
  }
  if (one_class) {
    warnings.push_back("the model predicts one class for every " + noun + ": " +
                       quote(prediction.class_names[predicted_class(prediction, 0)]));
  }
  return warnings;
}

std::vector<std::string> notes_on_model(const Model& model, const PredictOptions& options,
                                        const Settings& settings) {
  std::vector<std::string> notes;
  if (model.refitted) {
    notes.emplace_back(
        "the model was refitted on all labels, so no part is scored as held out; its score is the "
        "one that its training printed");
  }
  if (!model.other_members.empty() &&
      (options.attention || options.embeddings || !settings.pooling_weights.empty()))
    notes.emplace_back(
        "an ensemble's attention, embeddings and pooling weights are the first seed's");
  return notes;
}

void check_outputs(const Settings& settings, const Model& model) {
  if (!settings.pooling_weights.empty() && model.readout.pooling != Pooling::attention)
    throw UsageError("--pooling-weights needs a model that was trained with --pooling attention");
  if (decodes_pairs(model) && !settings.output.empty() && settings.pairs.empty() &&
      settings.top == 0)
    throw UsageError(
        "for links, --output needs --pairs FILE.csv or --top K to say which pairs to score");
  if (!settings.embeddings.empty() && model.layers.size() == 1)
    fail("--embeddings needs a hidden layer, but ", settings.model.string(), " has none");
}

PredictResult make_prediction(const Request& request, const Settings& settings,
                              const GivenOptions& given, Console& console, ReportPlan& report) {
  PredictResult result{.model = load_model(settings.model)};
  Model& model = result.model;
  given.check_level(model.readout.level, "the model predicts");
  check_outputs(settings, model);
  Preprocessing asked = given.over(Recipe{.preprocessing = model.preprocessing}).preprocessing;
  check_one_way(asked, model);
  model.preprocessing = std::move(asked);

  Dataset& dataset = result.dataset = load_data(settings, given, &model, console);
  if (settings.all_edges.value_or(!hides_held_out_edges(model))) {
    std::ranges::fill(dataset.edge_split, Split::train);
    dataset.split_is_new &= !decodes_pairs(model);  // No part is scored.
  }
  if (!settings.top_for.empty()) {
    result.top_for = request.top_for ? read_node_list(request.top_for, dataset)
                                     : read_node_list(settings.top_for, dataset);
  }
  if (!settings.pairs.empty())
    result.pairs =
        request.pairs ? read_pairs(request.pairs, dataset) : read_pairs(settings.pairs, dataset);
  result.top = std::min(settings.top, dataset.nodes());
  PredictOptions options{settings.train.execution, request.attention || !settings.attention.empty(),
                         request.embeddings || !settings.embeddings.empty(), result.pairs,
                         result.top};
  options.top_for = result.top_for;
  options.top_held_out = settings.all_edges == false;
  options.on_progress = [&](std::int64_t done, std::int64_t total) {
    if (!console.working("predicting", done, total)) fail("interrupted");
  };
  report.focus =
      find_focus(dataset, settings.report_id, given.has("report_graph") ? "graph" : "node");
  const Index explained =
      settings.explain.empty()
          ? -1
          : find_item(dataset, settings.explain, "--explain", task_for(dataset)->words.noun);
  result.prediction = settings.report.empty() ? predict(model, dataset, options)
                                              : predict_for_report(model, dataset, options, report);
  console.end_progress();
  if (result.top > 0 && options.top_held_out)
    result.top_split = parts_of_suggestions(dataset, model, options, result.prediction);
  extend(dataset.notes, notes_on_model(model, options, settings));
  result.warnings = warnings_about(result, task_for(dataset)->words.noun);
  if (explained < 0) return result;
  options.on_progress = [&](std::int64_t done, std::int64_t total) {
    if (!console.working("explaining", done, total)) fail("interrupted");
  };
  explain_item(explained, options, result);
  return result;
}

}  // namespace

PredictResult predict(const Request& request) {
  Options options = request.options;
  if (request.pairs) options.emplace_back("pairs", "/dev/null");  // The same rules hold for it.
  if (request.top_for) options.emplace_back("for", "/dev/null");
  const GivenOptions given(kPredict, options);
  Console console(request.on_event);
  if (request.dataset) throw UsageError("data that is in memory goes to predict(model, dataset)");
  const Settings settings = settings_of(request, given);
  const std::vector<NamedFile> outputs{{"--output", settings.output},
                                       {"--logits", settings.logits},
                                       {"--embeddings", settings.embeddings},
                                       {"--attention", settings.attention},
                                       {"--pooling-weights", settings.pooling_weights},
                                       {"--report", settings.report}};
  if (check_files(
          settings,
          {{"--model", settings.model}, {"--pairs", settings.pairs}, {"--for", settings.top_for}},
          outputs))
    console.divert_results();

  ReportPlan plan;
  PredictResult result = make_prediction(request, settings, given, console, plan);
  const Model& model = result.model;
  const std::unique_ptr<PredictionTask> task = task_for(result.dataset);
  console.say("data", text(result.dataset.name, ": ", describe_data(*task)));
  console.notes(result.dataset.notes);
  console.say("input", describe(model.preprocessing, model.edges.directions));
  console.say("model", describe_architecture(*task, recipe_of(model)));
  console.device(result.prediction.device);
  for (const std::string& warning : result.warnings) console.say("warning", warning);
  write_outputs(settings, result, *task, plan, console);

  result.json = one_line(to_json(*task, result));
  if (settings.json) {
    console.json(result.json);
    return result;
  }
  if (settings.explain.empty() &&
      std::ranges::all_of(outputs, [](const NamedFile& file) { return file.path.empty(); })) {
    console.say("note", decodes_pairs(model)
                            ? "--pairs FILE.csv scores given pairs, --top K suggests new ones, and "
                              "--no-all-edges judges the model"
                            : "--output FILE.csv keeps the predictions");
  }
  print_prediction(settings, result, *task, console);
  return result;
}

}  // namespace cugat
