#include <utility>

#include "host/cli/commands.h"
#include "host/cli/files.h"
#include "host/cli/json_output.h"
#include "host/cli/loading.h"
#include "host/cli/report/report.h"
#include "host/cli/settings.h"
#include "host/cli/summary.h"
#include "host/data/encoding.h"
#include "host/io/atomic_file.h"
#include "host/train/checkpoint.h"
#include "kernels/base/runtime/fail.h"

namespace cugat::cli {
namespace {

void check_train_files(const TrainCommand& command, Console& console) {
  // A run may go on saving where it came from.
  std::vector<NamedFile> inputs;
  if (!same_file(command.init, command.save)) inputs.push_back({"--init", command.init});
  if (!same_file(command.resume, command.checkpoint))
    inputs.push_back({"--resume", command.resume});
  const std::vector<NamedFile> outputs{{"--checkpoint", command.checkpoint},
                                       {"--save", command.save},
                                       {"--report", command.report.file}};
  if (check_files(command.data, inputs, outputs, command.json)) console.divert_results();
  refuse_to_replace_unfinished(command.save, "--save");
  refuse_to_replace_unfinished(command.report.file, "--report");
  check_checkpoint_file({.checkpoint = command.checkpoint, .resume = command.resume});
}

/// A checkpoint goes on in its own fold, whatever split the files have. A model that is only the
/// start gets today's kind of split, except on the data of its training.
void follow_split(const Model& model, bool resumed, LoadOptions& load) {
  const Encoding encoding = read_encoding(model.encoding);
  if (resumed && load.folds == 0) load.folds = encoding.folds;
  if (!resumed && !load.split_seed) load.split_seed = encoding.split_seed;
}

/// Says which run's model is kept. Empty if only one was asked for.
std::string describe_kept(const Study& study) {
  std::string which = study.planned_splits > 1 ? text("the first ", study.split_noun, "'s") : "";
  if (study.splits.front().runs > 1) {
    const Selection select = study.recipe().select;
    const bool by_loss = select == Selection::both || select == Selection::loss;
    which += text(which.empty() ? "" : " ", "seed ", study.result.runs[study.result.best_run].seed,
                  by_loss ? ", the lowest in validation loss" : ", the best in validation");
  }
  return which.empty() ? "" : text(" (", which, ')');
}

void save(const TrainCommand& command, const Study& study, Console& console) {
  if (command.save.empty()) return;
  save_model(study.result.model, command.save);
  console.say("wrote", command.save.string() + describe_kept(study));
}

void report(const TrainCommand& command, const Dataset& dataset, const Study& study,
            std::optional<Index> focus, Console& console) {
  if (command.report.file.empty()) return;
  const TrainResult& result = study.result;
  const SplitStudy& split = study.splits.front();
  PredictOptions options{.execution = study.execution};
  options.on_progress = [&](std::int64_t done, std::int64_t total) {
    // An interrupted training still gets every file that it asked for.
    if (!console.working("predicting", done, total) && !result.interrupted)
      fail("interrupted before the report was written");
  };
  ReportPlan plan{.focus = focus, .sampled = !split.recipe.fanout.empty()};
  const Prediction prediction = predict_for_report(result.model, dataset, options, plan);
  write_atomically(command.report.file, [&](std::ostream& stream) {
    write_report(stream, {dataset, result.model, prediction, plan, &result, split.baselines,
                          split.heuristics});
  });
  console.say("wrote", command.report.file.string());
}

/// Only the data may show that its graphs are labelled. The command then learns the level, which
/// selects the general model, and that reads the edges' features.
Dataset load_and_settle_level(TrainCommand& command, Model* model, Console& console) {
  const DataFlags assumed = training_data(command);
  Dataset dataset = load_data(assumed, model, console);
  if (dataset.level == Level::nodes) return dataset;
  command.data.load.level = dataset.level;
  const DataFlags settled = training_data(command);
  if (settled.load.edge_features == assumed.load.edge_features) return dataset;
  dataset = {};
  return load_data(settled, model, console);
}

}  // namespace

void run(const TrainCommand& given, Console& console) {
  TrainCommand command = given;
  check_train_files(command, console);
  std::optional<Model> initial, resumed;
  if (!command.init.empty()) initial = load_model(command.init);
  if (!command.resume.empty()) resumed = load_model(command.resume);
  if (initial || resumed) follow_split(initial ? *initial : *resumed, !initial, command.data.load);
  const Dataset dataset = load_and_settle_level(command,
                                                initial   ? &*initial
                                                : resumed ? &*resumed
                                                          : nullptr,
                                                console);
  const std::optional<Index> focus = find_focus(dataset, command.report);

  Study study = run_study(command, dataset, initial, console);
  TrainResult& result = study.result;
  if (is_emulated(result.device)) {
    result.notes.emplace_back("the device is emulated, so its times say nothing about a GPU");
  }
  console.notes(result.notes);
  for (const std::string& warning : result.warnings) console.say("warning", warning);
  if (result.interrupted) console.say("note", "interrupted; keeping the best model so far");

  // An output that fails must not cost the others. Failures are reported at the end.
  std::string failure = result.checkpoint_error;
  if (!command.checkpoint.empty() && failure.empty())
    console.say("wrote", command.checkpoint.string());
  const auto attempt = [&](const auto& output) {
    try {
      output();
    } catch (const Error& error) {
      failure += (failure.empty() ? "" : "; ") + std::string(error.what());
    }
  };
  attempt([&] { save(command, study, console); });
  if (command.json) print(to_json(dataset, study), console);
  print_summary(study, goal_of(dataset), console);
  attempt([&] { report(command, dataset, study, focus, console); });
  if (!failure.empty()) fail(failure);
}

}  // namespace cugat::cli
