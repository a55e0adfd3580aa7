// Tables of thresholds. Each is chosen on the validation and judged on the test, since a threshold
// flatters the items that it was chosen on.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/io/strings.h"
#include "host/report/page/binary_scores.h"
#include "host/report/page/cards.h"
#include "host/report/statistics.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

using Rate = double (OperatingPoint::*)() const;

struct RateColumn {
  const char* name;
  Rate of;
};

constexpr RateColumn kFlagged{"flagged", &OperatingPoint::flagged_share},
    kPrecision{"precision", &OperatingPoint::precision}, kRecall{"recall", &OperatingPoint::recall},
    kF1{"F1", &OperatingPoint::f1}, kAnswered{"answered", &OperatingPoint::flagged_share},
    kAnsweredWell{"accuracy", &OperatingPoint::precision},
    kFalseAlarms{"false positive rate", &OperatingPoint::false_positive_rate};

/// Finds the thresholds that meet goals on the validation. Each is unset if none does.
class ThresholdChooser {
 public:
  explicit ThresholdChooser(const BinaryScores& validation)
      : points_(validation.operating_points()) {}

  std::optional<double> best_f1() const {
    if (points_.empty() || points_.front().positives == 0) return std::nullopt;
    return threshold_of(std::ranges::max_element(points_, {}, &OperatingPoint::f1));
  }
  /// The one that flags the fewest items.
  std::optional<double> highest_reaching(Rate rate, double goal) const {
    return threshold_of(
        std::ranges::find_if(points_, [&](double value) { return value >= goal; }, rate));
  }
  /// The one that flags the most.
  std::optional<double> lowest_within(Rate rate, double least, double most) const {
    const auto last = std::ranges::find_if(
        points_.rbegin(), points_.rend(),
        [&](double value) { return value >= least && value <= most; }, rate);
    return threshold_of(last == points_.rend() ? points_.end() : last.base() - 1);
  }

 private:
  /// A number of few digits that flags the same items as the point. It lies clear of their scores,
  /// so that a file's rounding of those changes nothing.
  std::optional<double> threshold_of(std::vector<OperatingPoint>::const_iterator point) const {
    constexpr int kLeastDigits = 2, kMostDigits = 6;
    if (point == points_.end()) return std::nullopt;
    const double high = point->threshold;
    const double low = point + 1 != points_.end() ? point[1].threshold : high - std::abs(high) / 10;
    for (int digits = kLeastDigits;; ++digits) {
      const double rounded = *parse_number(fmt::format("{:.{}g}", (low + high) / 2, digits));
      if ((low < rounded && rounded < high) || digits == kMostDigits) return rounded;
    }
  }

  std::vector<OperatingPoint> points_;
};

struct ThresholdTable {
  void add(const std::string& goal, std::optional<double> threshold, const BinaryScores& judged) {
    Html cells;
    if (threshold) {
      cells = html(R"(<td class="mixed">{:g}</td>)", *threshold);
      const OperatingPoint point = judged.at(*threshold);
      for (const RateColumn& column : columns) {
        const double rate = (point.*column.of)();
        cells += std::isnan(rate) ? html(R"(<td class="zero">–</td>)")
                                  : html(R"(<td class="shade" style="--share:{:.2f}">{:.1f}%</td>)",
                                         rate, 100 * rate);
      }
    } else {
      cells = html(R"(<td class="zero" colspan="{}">out of reach</td>)", columns.size() + 1);
    }
    rows += html("<tr>{}{}</tr>", name_cell(goal), cells);
  }

  /// For when there is nothing to choose on, or nothing else to judge on.
  void add_fixed(const BinaryScores& judged) {
    for (const double threshold : {0.1, 0.3, 0.5, 0.7, 0.9, 0.95, 0.99}) add("", threshold, judged);
  }

  /// `rule` says what a threshold does. `chosen_on` is empty if they are fixed.
  Html card(const std::string& rule, const std::string& chosen_on,
            const std::string& judged_on) const {
    std::vector<std::string> head{"", "threshold"};
    for (const RateColumn& column : columns) head.emplace_back(column.name);
    return table_card(
        "Thresholds",
        rule + (chosen_on.empty()
                    ? text(" The figures are of ", judged_on,
                           ". To choose one for a goal takes both a validation and a test.")
                    : text(" Each is chosen on ", chosen_on, ", and its figures are of ", judged_on,
                           ", so they may miss the goal.")),
        head, rows);
  }

  std::vector<RateColumn> columns;
  Html rows;
};

std::string goal_of(const RateColumn& rate, double goal) {
  return fmt::format("{} {:g}%", rate.name, 100 * goal);
}

/// The probability at which the model itself gives a label, or one of two classes.
double default_threshold(const Prediction& prediction, Index output, bool two_classes) {
  const std::vector<float>& logits = prediction.thresholds;
  if (logits.empty()) return 0.5;
  return probability_of(logits[output] - (two_classes ? logits[1 - output] : 0));
}

Html two_class_thresholds(const Prediction& prediction, const Examples& judged,
                          const Examples& validation) {
  const std::vector<Index> output = followed_outputs(judged, 1);
  const BinaryScores scores = scores_of(prediction, judged, output).front();
  ThresholdTable table{{kFlagged, kPrecision, kRecall, kF1}};
  if (validation.items.empty()) {
    table.add_fixed(scores);
  } else {
    const ThresholdChooser chooser(scores_of(prediction, validation, output).front());
    table.add("default", default_threshold(prediction, output.front(), prediction.outputs == 2),
              scores);
    table.add("best F1", chooser.best_f1(), scores);
    for (const double goal : {0.95, 0.9, 0.75})
      table.add(goal_of(kPrecision, goal), chooser.lowest_within(kPrecision.of, goal, 1), scores);
    for (const double goal : {0.75, 0.9, 0.95})
      table.add(goal_of(kRecall, goal), chooser.highest_reaching(kRecall.of, goal), scores);
  }
  return table.card(text("Flag ", quote(prediction.class_names[output.front()]),
                         " where its probability reaches the threshold."),
                    validation.description, judged.description);
}

Html confidence_thresholds(const Prediction& prediction, const Examples& judged,
                           const Examples& validation) {
  const BinaryScores scores = confidences_of(prediction, judged);
  ThresholdTable table{{kAnswered, kAnsweredWell}};
  if (validation.items.empty()) {
    table.add_fixed(scores);
  } else {
    const ThresholdChooser chooser(confidences_of(prediction, validation));
    table.add("default", 0, scores);
    for (const double goal : {0.9, 0.75, 0.5})
      table.add(goal_of(kAnswered, goal), chooser.highest_reaching(kAnswered.of, goal), scores);
    for (const double goal : {0.9, 0.95, 0.99})
      table.add(goal_of(kAnsweredWell, goal), chooser.lowest_within(kAnsweredWell.of, goal, 1),
                scores);
  }
  return table.card("Answer only where the likeliest class's probability reaches the threshold.",
                    validation.description, judged.description);
}

Html label_thresholds(const Prediction& prediction, const Examples& judged,
                      const Examples& validation) {
  const std::vector<Index> outputs = followed_outputs(judged, kMaxRows);
  const std::vector<BinaryScores> scores = scores_of(prediction, judged, outputs),
                                  choices = scores_of(prediction, validation, outputs);
  const bool fixed = validation.items.empty();
  ThresholdTable table{{kFlagged, kPrecision, kRecall, kF1}};
  for (std::size_t at = 0; at < outputs.size(); ++at) {
    table.add(prediction.class_names[outputs[at]],
              fixed ? default_threshold(prediction, outputs[at], false)
                    : ThresholdChooser(choices[at]).best_f1(),
              scores[at]);
  }
  return table.card(text("Flag a label where its probability reaches ",
                         fixed ? "the threshold." : "the threshold of its best F1.",
                         remark_on_commonest(outputs.size(), prediction.outputs)),
                    validation.description, judged.description);
}

}  // namespace

Html thresholds(const Report& report, const Examples& examples) {
  const Prediction& prediction = report.prediction;
  const Examples validation =
      examples.part == Split::test ? examples_in(report, Split::validation) : Examples{};
  const bool classes = report.model.task == Task::classes;
  if (prediction.outputs == (classes ? 2 : 1))
    return two_class_thresholds(prediction, examples, validation);
  return (classes ? confidence_thresholds : label_thresholds)(prediction, examples, validation);
}

Html link_thresholds(const Report& report) {
  const ReportPlan& plan = report.plan;
  const BinaryScores scores = scores_of(report, plan.judged),
                     validation = scores_of(report, plan.validation);
  if (!scores.has_both() || !validation.has_both()) return {};
  const ThresholdChooser chooser(validation);
  // Unlike the precision, these do not depend on how many unlinked pairs were drawn.
  ThresholdTable table{{kRecall, kFalseAlarms}};
  for (const double goal : {0.01, 0.05, 0.1}) {
    table.add(goal_of({"false positives", kFalseAlarms.of}, goal),
              chooser.lowest_within(kFalseAlarms.of, 0, goal), scores);
  }
  for (const double goal : {0.5, 0.75, 0.9, 0.95})
    table.add(goal_of(kRecall, goal), chooser.highest_reaching(kRecall.of, goal), scores);
  return table.card(
      "Flag a pair where its score, from the training edges alone, reaches the threshold.",
      plan.validation.describe_links(), plan.judged.describe_links());
}

}  // namespace cugat
