// Fitting a calibration to generated outputs whose true one is known.
#include "host/tasks/calibration.h"

#include <cmath>
#include <random>

#include "gmock/gmock.h"

namespace cugat::test {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::IsEmpty;

struct Drawn {
  std::vector<float> outputs;
  Labels labels;
};

/// Normal outputs, and labels that are drawn by `scale` x output + `shifts`.
Drawn draw_labels(Task task, Index items, double scale, const std::vector<double>& shifts) {
  std::mt19937 random(0);
  Drawn drawn{{}, {task, static_cast<Index>(shifts.size())}};
  for (Index item = 0; item < items; ++item) {
    std::vector<double> odds;
    for (const double shift : shifts) {
      drawn.outputs.push_back(std::normal_distribution<float>(0, 2)(random));
      odds.push_back(std::exp(scale * drawn.outputs.back() + shift));
    }
    if (task == Task::classes) {
      drawn.labels.classes.push_back(std::discrete_distribution(odds.begin(), odds.end())(random));
      continue;
    }
    for (const double each : odds) {
      const bool yes = std::bernoulli_distribution(each / (1 + each))(random);
      drawn.labels.targets.push_back(item % 7 == 0 ? NAN : yes ? 1 : 0);
    }
  }
  return drawn;
}

TEST(Calibration, FindsTheScaleAndNoShiftWhereThereIsNone) {
  for (const double scale : {0.3, 1.0, 3.0}) {
    for (const auto& [task, outputs] :
         {std::pair(Task::classes, 2), {Task::classes, 5}, {Task::multilabel, 3}}) {
      auto [logits, labels] = draw_labels(task, 4000, scale, std::vector<double>(outputs));
      const Calibration found = fit_probabilities(logits, labels, {});
      EXPECT_NEAR(found.scale, scale, 0.1 * scale);
      EXPECT_THAT(found.shifts, IsEmpty());
      const double before = evaluate_calibrated(logits, labels, {}, {}).calibration_error.value();
      EXPECT_EQ(before > 0.05, scale != 1);
      calibrate(logits, found);
      EXPECT_LT(evaluate_calibrated(logits, labels, {}, found).calibration_error.value(), 0.03);
    }
  }
}

TEST(Calibration, FindsTheShiftsOfTwoClassesAndOfLabels) {
  const Drawn two = draw_labels(Task::classes, 4000, 0.5, {0, -2});
  const Calibration of_two = fit_probabilities(two.outputs, two.labels, {});
  EXPECT_THAT(of_two.shifts, ElementsAre(0, FloatNear(-2, 0.15F)));
  EXPECT_THAT(of_two.thresholds, IsEmpty());
  const Drawn several = draw_labels(Task::multilabel, 4000, 2, {1, -3});
  EXPECT_THAT(fit_probabilities(several.outputs, several.labels, {}).shifts,
              ElementsAre(FloatNear(1, 0.25F), FloatNear(-3, 0.25F)));
}

TEST(Calibration, UndoesClassWeightsAndKeepsTheirDecisions) {
  const std::vector<float> all_weights{0.5F, 6, 2};
  for (const std::size_t classes : {2, 3}) {
    const auto weights = std::span(all_weights).first(classes);
    std::vector<double> shifts;
    for (const float weight : weights) shifts.push_back(-std::log(weight));
    auto [logits, labels] = draw_labels(Task::classes, 4000, 1, shifts);
    const Metrics before = evaluate_calibrated(logits, labels, {}, {});
    const Calibration found = fit_probabilities(logits, labels, weights);
    EXPECT_NEAR(found.shifts.at(1) - found.shifts.at(0), shifts[1] - shifts[0], 0.25);
    calibrate(logits, found);
    const Metrics after = evaluate_calibrated(logits, labels, {}, found);
    EXPECT_EQ(after.metric, before.metric);
    EXPECT_EQ(after.macro_f1, before.macro_f1);
    EXPECT_LT(after.calibration_error.value(), 0.03);
  }
}

TEST(Calibration, AFewPerfectAnswersGiveNoCertainty) {
  for (const Index classes : {2, 3}) {
    for (const Index items : {1, 4, 20}) {
      for (const float margin : {1.0F, 30.0F}) {
        Labels labels{Task::classes, classes};
        std::vector<float> logits;
        for (Index item = 0; item < items; ++item) {
          labels.classes.push_back(item % classes);
          for (Index output = 0; output < classes; ++output)
            logits.push_back(output == item % classes ? margin : 0);
        }
        const Calibration found = fit_probabilities(logits, labels, {});
        EXPECT_THAT(found.shifts, IsEmpty());
        const double doubt = 1 - 1 / (1 + (classes - 1.0) * std::exp(-found.scale * margin));
        EXPECT_GT(doubt, 0.05 / (items + 2));
        EXPECT_LT(doubt, 0.5);
      }
    }
  }
}

TEST(Calibration, TheErrorIsTheMeanGapOverBins) {
  // The second class has 0.9 twice and comes once, and has 0.5 twice and comes twice.
  const float high = std::log(9.0F);
  const std::vector<float> logits{0, high, 0, high, 0, 0, 0, 0};
  const Metrics metrics = evaluate_calibrated(logits, {Task::classes, 2, {1, 0, 1, 1}}, {}, {});
  EXPECT_NEAR(metrics.calibration_error.value(), (0.4 + 0.5) / 2, 1e-6);
}

TEST(Intervals, TakeTheConformalRankOfEachTarget) {
  Labels labels{Task::regression, 2};
  for (int item = 1; item <= 19; ++item)
    labels.targets.insert(labels.targets.end(), {1.0 * item, item <= 9 ? -10.0 * item : NAN});
  const std::vector<double> zeros(labels.targets.size());
  const Calibration found = fit_intervals(zeros, labels, 0.9);
  EXPECT_THAT(found.half_widths, ElementsAre(18, 90));
  EXPECT_THAT(fit_intervals(zeros, labels, 0.8).half_widths, ElementsAre(16, 80));
  EXPECT_EQ(fit_intervals(zeros, labels, 0.95), Calibration{});
  EXPECT_DOUBLE_EQ(
      evaluate_calibrated(std::vector<float>(zeros.size()), labels, {}, found).coverage.value(),
      27.0 / 28);
}

}  // namespace
}  // namespace cugat::test
