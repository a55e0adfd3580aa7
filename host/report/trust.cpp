#include "host/report/trust.h"

#include <fmt/format.h>

#include "host/model/ensemble.h"
#include "host/report/statistics.h"
#include "host/report/wording.h"

namespace cugat {
namespace {

std::string describe_calibration(const Model& model) {
  const Calibration& calibration = model.calibration;
  if (model.task == Task::regression) {
    return fmt::format("+- {:.4g} for {:.6g}%", fmt::join(calibration.half_widths, ", "),
                       100 * calibration.coverage);
  }
  if (calibration == Calibration{}) return "not calibrated";
  return fmt::format("calibrated at temperature {:.3g}{}", 1 / calibration.scale,
                     calibration.shifts.empty() ? "" : " and shifted");
}

/// `figure` is the test's coverage or calibration error, and `of` says what it is a mean of.
void print_calibration(const Model& model, std::optional<double> figure, const std::string& of,
                       Console& console) {
  const bool regression = model.task == Task::regression;
  std::string line = describe_calibration(model);
  if (figure) {
    line += regression ? fmt::format("; it covers {:.1f}% of the test", 100 * *figure)
                       : fmt::format("; calibration error {:.3f} on the test", *figure);
    line += of;
  }
  console.result(regression ? "interval" : "chances", line);
}

auto figure_of(const Model& model) {
  return model.task == Task::regression ? &Metrics::coverage : &Metrics::calibration_error;
}

bool has_calibration_line(const Model& model) {
  return model.readout.level != Level::links &&
         (model.task != Task::regression || !model.calibration.half_widths.empty());
}

std::string describe_ensemble(const Model& model) {
  return "the mean of " + counted(static_cast<std::int64_t>(member_count(model)), "seed");
}

void print_members(const FitResult& fit, const PredictionTask& task, Console& console) {
  std::vector<Run> members;
  for (const Run& run : fit.training.runs) extend(members, run.members);
  if (members.empty()) return;
  const Metric first = task.headline();
  std::string line = describe_ensemble(fit.training.model);
  if (const std::optional<Spread> alone = spread_of(members, first.of)) {
    line += text("; one alone has test ", first.name, ' ', format_metric(first, alone->mean),
                 " +- ", format_metric(first, alone->deviation));
  }
  console.result("ensemble", line);
}

}  // namespace

void print_trust(const FitResult& fit, const PredictionTask& task, Console& console) {
  const TrainResult& result = fit.training;
  print_members(fit, task, console);
  if (has_calibration_line(result.model)) {
    const std::optional<Spread> spread = spread_of(result.runs, figure_of(result.model));
    print_calibration(result.model, spread ? std::optional(spread->mean) : std::nullopt,
                      result.runs.size() > 1 ? ", in the mean of the runs" : "", console);
  } else if (result.recipe.calibrate && !result.interrupted &&
             result.model.task == Task::regression) {
    console.result("interval", fmt::format("none, as there are too few validation {}s for {:.6g}%",
                                           task.words.noun, 100 * result.recipe.coverage));
  }
  if (fit.refit_epochs > 0) {
    console.result("refit", "these scores are those of the run before the refit");
  }
}

void print_trust(const PredictResult& result, Console& console) {
  const Model& model = result.model;
  const std::optional<Metrics>& test = result.prediction.test;
  if (member_count(model) > 1) console.result("ensemble", describe_ensemble(model));
  if (has_calibration_line(model))
    print_calibration(model, test ? *test.*figure_of(model) : std::nullopt, "", console);
}

void add_trust(Json& object, const Model& model) {
  const Calibration& calibration = model.calibration;
  if (!calibration.half_widths.empty()) {
    object["calibration"] = {{"coverage", calibration.coverage},
                             {"half_widths", calibration.half_widths}};
  } else if (calibration != Calibration{}) {
    object["calibration"] = {{"scale", calibration.scale},
                             {"shifts", calibration.shifts},
                             {"thresholds", calibration.thresholds}};
  }
  if (member_count(model) > 1) object["ensemble"] = member_count(model);
  if (model.refitted) object["refitted"] = true;
}

}  // namespace cugat
