#include "host/reasons/test_gap.h"

#include <cmath>

#include "host/reasons/validation_probe.h"
#include "host/report/wording.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

/// A gap is worth a warning if it is at least this, and so many standard errors.
constexpr double kLeastGap = 0.05, kGapErrors = 3;
/// n times the variance of log(1 - R^2). Normal errors give 4, and real ones have heavier tails.
constexpr double kUnexplainedVariance = 12;

/// A figure on one part of the split, and how many items its error goes by.
struct PartScore {
  double value = 0, items = 0;
};

/// A ROC-AUC varies no more than a share among the rarer class does (Birnbaum and Klose, 1957).
double items_behind(const Dataset& dataset, const Metrics& metrics, Split part, bool of_ranks) {
  if (!of_ranks || !metrics.roc_auc || dataset.level == Level::links) return metrics.nodes;
  double ones = 0;
  for (const Index item : items_in(dataset, part)) ones += dataset.labels[item] == 1 ? 1 : 0;
  return std::min(ones, metrics.nodes - ones);
}

bool is_beyond_chance(Task task, const PartScore& validation, const PartScore& test) {
  const double inverse_sizes = 1 / validation.items + 1 / test.items;
  if (task == Task::regression) {
    return std::log((1 - test.value) / (1 - validation.value)) >
           kGapErrors * std::sqrt(kUnexplainedVariance * inverse_sizes);
  }
  // The arcsine gives a share the same variance wherever it lies.
  const auto angle = [](const PartScore& score) { return 2 * std::asin(std::sqrt(score.value)); };
  return angle(validation) - angle(test) > kGapErrors * std::sqrt(inverse_sizes);
}

}  // namespace

std::string warn_of_test_gap(const PredictionTask& task, std::span<const Run> runs) {
  const Dataset& dataset = task.dataset;
  // The lists of two parts have other lengths and other candidates, so links go by their pairs.
  for (const bool of_ranks : {true, false}) {
    if (!of_ranks && dataset.level == Level::links) break;
    const Metric metric = of_ranks ? kRocAucMetric : task.headline();
    PartScore validation, test;
    for (const Run& run : runs) {
      if (!run.validation || !run.test) return "";
      validation.value += metric.of(*run.validation);
      test.value += metric.of(*run.test);
      validation.items = items_behind(dataset, *run.validation, Split::validation, of_ranks);
      test.items = items_behind(dataset, *run.test, Split::test, of_ranks);
    }
    validation.value /= static_cast<double>(runs.size());
    test.value /= static_cast<double>(runs.size());
    const bool is_far = validation.value - test.value >= kLeastGap;
    if (!is_far || !is_beyond_chance(dataset.task, validation, test)) continue;
    return text("the test is far below the validation, by more than chance: ", metric.name, ' ',
                format_metric(metric, test.value), " against ",
                format_metric(metric, validation.value),
                "; the two parts differ, or the validation shares something with the training, so "
                "expect no more than the test's score of new data");
  }
  return "";
}

}  // namespace cugat
