#include <fmt/core.h>

#include "host/cli/commands.h"
#include "host/cli/files.h"
#include "host/cli/json_output.h"
#include "host/cli/loading.h"
#include "host/cli/report/report.h"
#include "host/cli/settings.h"
#include "host/cli/statistics.h"
#include "host/cli/wording.h"
#include "host/io/atomic_file.h"
#include "host/io/strings.h"
#include "kernels/base/fail.h"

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
}

std::string origin_of_normalization(const TrainCommand& command) {
  if (command.recipe.preprocessing.normalization) return "";
  if (!command.resume.empty()) return " (from the checkpoint)";
  if (!command.init.empty()) return " (from the model)";
  return " (suits the features; see --normalize)";
}

void introduce(const TrainCommand& command, const Dataset& dataset, const Recipe& recipe,
               Console& console) {
  console.say("data", text(dataset.name, ": ", describe(dataset)));
  console.say("split", describe(count_split(dataset)));
  console.notes(dataset.notes);
  console.say("input", describe(recipe.preprocessing) + origin_of_normalization(command));
  console.say("model", describe_architecture(recipe));
  console.say("training", describe_training(recipe));
  if (command.recipe.residual == true && recipe.hidden.size() < 2) {
    console.say("note", "--residual has no effect with fewer than two hidden layers");
  }
}

std::string describe_progress(const Progress& progress, Task task, int runs) {
  const std::string run =
      runs == 1 ? ""
                : fmt::format("{}/{} done, seed {} ", progress.finished_runs, runs, progress.seed);
  return fmt::format("{}epoch {} (best {}): loss {:.3f}, val {:.3f}, {} {}", run, progress.epoch,
                     progress.best_epoch, progress.latest.train_loss, progress.latest.val_loss,
                     metric_name(task), format_metric(task, progress.latest.val_metric));
}

bool is_emulated(const DeviceInfo& device) { return device.name.starts_with("emulated"); }

std::string describe_epochs(const Run& run) {
  return text("kept epoch ", run.best_epoch, " of ", run.history.size());
}

void print_summary(const TrainResult& result, Task task, Console& console) {
  if (result.runs.size() == 1) {
    const Run& run = result.runs.front();
    std::string line = describe_epochs(run);
    if (!run.history.empty() && !is_emulated(result.device)) {
      line += fmt::format(", {:.3f} ms an epoch on {}", 1000 * run.seconds_per_epoch,
                          result.device.name);
    }
    console.result(text("seed ", run.seed), line);
    console.result("test", run.test ? describe(task, *run.test) : "no test nodes");
    return;
  }
  for (const Run& run : result.runs) {
    console.result(text("seed ", run.seed),
                   describe_epochs(run) + (run.test ? ": test " + describe(task, *run.test) : ""));
  }
  const std::optional<Spread> spread = test_spread(result.runs);
  if (!spread) return console.result("test", "no test nodes");
  console.result("test", text(metric_name(task), ' ', format_metric(task, spread->mean, 1), " +- ",
                              format_metric(task, spread->deviation, 1), " (mean and deviation of ",
                              counted(std::ssize(result.runs), "run"), ")"));
}

void save(const TrainCommand& command, const TrainResult& result, Console& console) {
  if (!command.checkpoint.empty()) console.say("wrote", command.checkpoint.string());
  if (command.save.empty()) return;
  save_model(result.model, command.save);
  const std::string which =
      text(" (seed ", result.runs[result.best_run].seed, ", the lowest in validation loss)");
  console.say("wrote", command.save.string() + (result.runs.size() > 1 ? which : ""));
}

}  // namespace

void run(const TrainCommand& command, Console& console) {
  check_train_files(command, console);
  std::optional<Model> initial;
  if (!command.init.empty()) initial = load_model(command.init);
  const Dataset dataset = load_data(command.data, initial ? &*initial : nullptr, console);
  const std::optional<Index> report_node = find_report_node(dataset, command.report);

  TrainOptions options = train_options(command, dataset, std::move(initial));
  options.on_start = [&](const DeviceInfo& device) {
    console.begin_training();
    introduce(command, dataset, options.recipe, console);
    console.device(device);
  };
  options.on_progress = [&](const Progress& progress) {
    return console.epoch(progress, describe_progress(progress, dataset.task, options.runs));
  };
  TrainResult result = train(dataset, options);
  if (is_emulated(result.device)) {
    result.notes.emplace_back("the device is emulated, so its times say nothing about a GPU");
  }

  console.notes(result.notes);
  if (result.interrupted) console.say("note", "interrupted; keeping the best model so far");
  save(command, result, console);
  if (command.json) {
    print(to_json(dataset, options.recipe, result), console);
  } else {
    print_summary(result, dataset.task, console);
  }

  if (command.report.file.empty()) return;
  const Prediction prediction =
      predict(result.model, dataset, {.execution = options.execution, .attention = true});
  write_atomically(command.report.file, [&](std::ostream& stream) {
    write_report(stream, {dataset, result.model, prediction, &result, report_node});
  });
  console.say("wrote", command.report.file.string());
}

}  // namespace cugat::cli
