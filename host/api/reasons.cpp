#include "host/api/reasons.h"

#include "host/io/context.h"
#include "host/model/readout.h"
#include "host/reasons/deciding_columns.h"
#include "host/reasons/importances.h"
#include "host/reasons/test_gap.h"
#include "host/reasons/validation_probe.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

/// A run that is held to fewer epochs is a trial, and by default gets no importances.
constexpr int kLeastEpochsForImportances = 20;
/// A step costs three passes. A GPU makes the training quicker, but not the copies on the host.
constexpr double kPassesInStep = 3, kGpuSpeedUp = 10;
/// The importances may cost this share of the training. Between about one and five seconds of one
/// core, they may cost twice as much as all of it.
constexpr double kShareOfTraining = 0.2, kAlwaysAffordable = 3e6, kBrieflyAffordable = 1.5e7;

ImportanceBudget budget_after(const PredictionTask& task, const TrainResult& result) {
  double epochs = 0;
  for (const Run& run : result.runs) epochs += static_cast<double>(run.history.size());
  // An epoch of links walks from about as many nodes as their validation does.
  const std::int64_t items =
      decodes_pairs(result.model)
          ? static_cast<std::int64_t>(ValidationProbe::items_of(result.model, task.dataset))
          : task.examples(Split::train);
  const double work = epochs * kPassesInStep * network_cost(result.model, task.dataset, items);
  const double share = kShareOfTraining * work / (result.device.kind == "cpu" ? 1 : kGpuSpeedUp);
  return {std::max(share, std::clamp(2 * work, kAlwaysAffordable, kBrieflyAffordable)), share};
}

Importances importances_of(const Settings& settings, const PredictionTask& task,
                           TrainResult& result, Console& console) {
  const bool asked = settings.importances == true;
  if (!settings.importances.value_or(result.recipe.epochs >= kLeastEpochsForImportances)) return {};
  PredictOptions options{.execution = settings.train.execution};
  if (result.device.kind == "cpu") options.execution.device = Device::cpu;
  options.on_progress = [&](std::int64_t done, std::int64_t total) {
    if (!console.working("importances", done, total)) fail("interrupted");
  };
  const std::optional<Importances> measured =
      measure_importances(result.model, task.dataset, options,
                          asked ? std::nullopt : std::optional(budget_after(task, result)));
  if (!measured) {
    result.notes.emplace_back(
        "the importances would take long beside this training; --importances measures them");
  } else if (asked && measured->inputs.empty()) {
    result.notes.emplace_back(task.examples(Split::validation) == 0
                                  ? "there are no importances, as there is no validation set"
                                  : "there are no importances, as the model reads no column");
  }
  return measured.value_or(Importances());
}

}  // namespace

void find_reasons(const Settings& settings, const PredictionTask& task, bool first,
                  TrainResult& result, Console& console, Importances& importances) {
  if (result.interrupted) return;
  if (std::string gap = warn_of_test_gap(task, result.runs); !gap.empty())
    result.warnings.push_back(std::move(gap));
  if (!first) return;
  const auto failure = failure_of([&] {
    std::ranges::move(warn_of_deciding_columns(task, result.model),
                      std::back_inserter(result.warnings));
    importances = importances_of(settings, task, result, console);
  });
  if (failure) result.notes.push_back("there are no importances: " + *failure);
}

}  // namespace cugat
