#include "cugat/fit.h"
#include "host/api/files.h"
#include "host/api/loading.h"
#include "host/api/recipe_choice.h"
#include "host/api/refit.h"
#include "host/api/splits.h"
#include "host/data/encoding.h"
#include "host/io/atomic_file.h"
#include "host/io/context.h"
#include "host/report/json_output.h"
#include "host/report/page/report.h"
#include "host/report/summary.h"
#include "host/report/wording.h"
#include "host/train/checkpoint.h"

namespace cugat {
namespace {

void check_train_files(const Settings& settings, Console& console) {
  const TrainOptions& train = settings.train;
  // A run may go on saving where it came from.
  std::vector<NamedFile> inputs;
  if (!same_file(settings.init, settings.save)) inputs.push_back({"--init", settings.init});
  if (!same_file(train.resume, train.checkpoint)) inputs.push_back({"--resume", train.resume});
  const std::vector<NamedFile> outputs{
      {"--checkpoint", train.checkpoint}, {"--save", settings.save}, {"--report", settings.report}};
  if (check_files(settings, inputs, outputs)) console.divert_results();
  refuse_to_replace_unfinished(settings.save, "--save");
  refuse_to_replace_unfinished(settings.report, "--report");
  check_checkpoint_file(train);
}

/// The model of --init, or else the checkpoint's, with the options set to read the data for it. A
/// checkpoint goes on in its own fold, whatever split the files have. A model that is only the
/// start gets today's kind of split, except on the data of its training.
std::optional<Model> earlier_model(Settings& settings) {
  const bool resumes = settings.init.empty();
  if (resumes && settings.train.resume.empty()) return std::nullopt;
  Model model = load_model(resumes ? settings.train.resume : settings.init);
  Encoding encoding = read_encoding(model.encoding);
  LoadOptions& load = settings.load;
  if (resumes && load.folds == 0) load.folds = encoding.folds;
  if (!resumes && !load.split_seed) load.split_seed = encoding.split_seed;
  if (DatabaseEncoding& tables = encoding.database; !resumes && tables.validation_start) {
    // New periods let it train on a later dump's labels. They start after its own training.
    tables.validation_start = tables.test_start = std::nullopt;
    model.encoding = write_encoding(encoding);
  }
  return model;
}

std::shared_ptr<const Dataset> load_split(const Request& request, const Settings& settings,
                                          const GivenOptions& given, std::optional<Model>& model,
                                          Console& console) {
  if (request.dataset) {
    for (const Option& option : all_options()) {
      if (option.is_for(kConvert) && !option.is_for(kAutotune) && given.has(option.name))
        throw UsageError(flag_of(option.name) +
                         " is for reading files, and this data is already in memory");
    }
    validate(*request.dataset);
    given.check_level(request.dataset->level);
    return request.dataset;
  }
  Dataset dataset = load_data(settings, given, model ? &*model : nullptr, console);
  if (model && model->task == Task::classes && !model->class_names.empty() &&
      dataset.outputs() == 0) {
    fail("no ", task_for(dataset)->words.noun, " of the data has one of the model's classes, ",
         quote_list(model->class_names));
  }
  return std::make_shared<Dataset>(std::move(dataset));
}

void save(const Settings& settings, const FitResult& fit, const Model& model, Console& console) {
  if (settings.save.empty()) return;
  const TrainResult& result = fit.training;
  save_model(model, settings.save);
  // Of several runs, say which one's model this is.
  std::string which = fit.planned_splits > 1 ? text("the first ", split_noun(fit), "'s") : "";
  if (fit.splits.front().runs > 1) {
    const bool by_loss =
        result.recipe.select == Selection::both || result.recipe.select == Selection::loss;
    which += text(which.empty() ? "" : " ", "seed ", result.runs[result.best_run].seed,
                  by_loss ? ", the lowest in validation loss" : ", the best in validation");
  }
  if (model.refitted) which += which.empty() ? "refitted" : ", refitted";
  console.say("wrote", settings.save.string() + (which.empty() ? "" : text(" (", which, ')')));
}

void report(const Settings& settings, const FitResult& fit, std::optional<Index> focus,
            Console& console) {
  if (settings.report.empty()) return;
  const TrainResult& result = fit.training;
  PredictOptions options{.execution = settings.train.execution};
  if (result.device.kind == "cpu")
    options.execution.device = Device::cpu;  // A checkpoint may have chosen it.
  options.on_progress = [&](std::int64_t done, std::int64_t total) {
    // An interrupted training still gets every file that it asked for.
    if (!console.working("predicting", done, total) && !result.interrupted)
      fail("interrupted before the report was written");
  };
  ReportPlan plan{.focus = focus, .sampled = !result.recipe.fanout.empty()};
  const Prediction prediction = predict_for_report(result.model, *fit.dataset, options, plan);
  write_atomically(settings.report, [&](std::ostream& stream) {
    write_report(stream, {*fit.dataset, result.model, prediction, plan, &result,
                          fit.splits.front().baselines, result.warnings, fit.importances});
  });
  console.say("wrote", settings.report.string());
}

/// An output that fails must not cost the others, so failures are gathered.
void conclude(const Settings& settings, std::optional<Index> focus,
              const std::optional<Model>& initial, Console& console, FitResult& fit) {
  TrainResult& result = fit.training;
  if (is_emulated(result.device))
    result.notes.emplace_back("the device is emulated, so its times say nothing about a GPU");
  const std::unique_ptr<PredictionTask> task = task_for(*fit.dataset);
  if (std::string winners = winning_heuristics(fit, *task); !winners.empty())
    result.warnings.push_back(std::move(winners));
  console.notes(result.notes);
  for (const std::string& warning : result.warnings) console.say("warning", warning);
  if (result.interrupted) console.say("note", "interrupted; keeping the best model so far");

  std::string& failure = fit.output_error = result.checkpoint_error;
  if (!settings.train.checkpoint.empty() && failure.empty())
    console.say("wrote", settings.train.checkpoint.string());
  const auto attempt = [&](const auto& output) {
    if (const auto why = failure_of(output)) failure += (failure.empty() ? "" : "; ") + *why;
  };
  std::optional<Model> refitted;
  if (settings.refit && !result.interrupted)
    attempt([&] { refitted = refit(settings, initial, console, fit); });
  attempt([&] { save(settings, fit, refitted ? *refitted : result.model, console); });
  fit.json = one_line(to_json(*task, fit));
  if (settings.json) console.json(fit.json);
  print_summary(fit, *task, console);
  attempt([&] { report(settings, fit, focus, console); });
  if (refitted) fit.scored_model = std::exchange(result.model, std::move(*refitted));
}

}  // namespace

FitResult fit(const Request& request) {
  const GivenOptions given(kTrain, request.options);
  Console console(request.on_event);
  Settings settings = settings_of(request, given);
  LoadOptions& load = settings.load;
  settings.all_splits |= load.folds != 0 && !load.split_index;
  if (settings.all_splits) load.split_index = 0;
  check_train_files(settings, console);

  const std::optional<Model> earlier = earlier_model(settings);
  if (!earlier && !load.edge_features) load.edge_features = is_general(settings, given);
  FitResult result{.planned_runs = settings.train.runs, .folds = load.folds != 0};
  std::optional<Index> focus;
  std::optional<Model> initial;  // As the first split read it.
  do {
    std::optional<Model> model = earlier;
    const std::shared_ptr<const Dataset> dataset =
        load_split(request, settings, given, model, console);
    if (!result.dataset) {
      result.dataset = dataset;
      if (settings.refit) check_refit(*dataset);
      result.planned_splits = settings.all_splits ? dataset->splits : 1;
      focus =
          find_focus(*dataset, settings.report_id, given.has("report_graph") ? "graph" : "node");
    }
    if (settings.init.empty()) model.reset();
    if (result.splits.empty()) initial = model;
    fit_split(settings, given, *dataset, model, console, result);
  } while (settings.all_splits && ++*load.split_index < result.planned_splits &&
           !result.training.interrupted);

  result.baselines = mean_baselines(result.splits);
  conclude(settings, focus, initial, console, result);
  return result;
}

}  // namespace cugat
