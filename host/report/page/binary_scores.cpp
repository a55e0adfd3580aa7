#include "host/report/page/binary_scores.h"

#include <algorithm>
#include <cmath>

#include "host/report/statistics.h"

namespace cugat {

BinaryScores::BinaryScores(std::vector<double> positives, std::vector<double> negatives)
    : positives_(std::move(positives)), negatives_(std::move(negatives)) {
  for (std::vector<double>* scores : {&positives_, &negatives_}) {
    std::erase_if(*scores, [](double score) { return !std::isfinite(score); });
    std::ranges::sort(*scores, std::greater());
  }
}

OperatingPoint BinaryScores::at(double threshold) const {
  const auto reaching = [&](const std::vector<double>& scores) {
    return static_cast<double>(std::ranges::upper_bound(scores, threshold, std::greater()) -
                               scores.begin());
  };
  return {threshold, reaching(positives_), reaching(negatives_),
          static_cast<double>(positives_.size()), static_cast<double>(negatives_.size())};
}

std::vector<OperatingPoint> BinaryScores::operating_points() const {
  std::vector<double> thresholds(positives_.size() + negatives_.size());
  std::ranges::merge(positives_, negatives_, thresholds.begin(), std::greater());
  std::vector<OperatingPoint> points;
  for (const double threshold : thresholds) {
    if (points.empty() || threshold < points.back().threshold) points.push_back(at(threshold));
  }
  return points;
}

std::vector<BinaryScores> scores_of(const Prediction& prediction, const Examples& examples,
                                    std::span<const Index> outputs) {
  const bool classes = examples.labels.task == Task::classes;
  std::vector<std::vector<double>> positives(outputs.size()), negatives(outputs.size());
  for (const Index item : examples.items) {
    const std::vector<double> shares =
        classes ? class_probabilities(prediction, item) : std::vector<double>();
    for (std::size_t at = 0; at < outputs.size(); ++at) {
      const Index output = outputs[at];
      if (classes) {
        (prediction.labels[item] == output ? positives : negatives)[at].push_back(shares[output]);
      } else if (const double target = examples.target(item, output); !std::isnan(target)) {
        (target > 0 ? positives : negatives)[at].push_back(
            probability_of(logits_of(prediction, item)[output]));
      }
    }
  }
  std::vector<BinaryScores> scores;
  scores.reserve(outputs.size());
  for (std::size_t at = 0; at < outputs.size(); ++at)
    scores.emplace_back(std::move(positives[at]), std::move(negatives[at]));
  return scores;
}

BinaryScores confidences_of(const Prediction& prediction, const Examples& examples) {
  std::vector<double> right, wrong;
  for (const Index item : examples.items) {
    const Index predicted = predicted_class(prediction, item);
    (predicted == prediction.labels[item] ? right : wrong)
        .push_back(class_probabilities(prediction, item)[predicted]);
  }
  return {std::move(right), std::move(wrong)};
}

BinaryScores scores_of(const Report& report, const ReportPlan::Judged& pairs) {
  const auto first = report.planned_logits().begin() + pairs.first;
  return {{first, first + pairs.links},
          {first + pairs.links, first + pairs.links + pairs.unlinked}};
}

std::vector<Index> followed_outputs(const Examples& examples, std::size_t most) {
  const std::vector<std::int64_t> counts = count_outputs(examples);
  if (examples.labels.task == Task::classes && counts.size() == 2)
    return {counts[1] <= counts[0] ? 1 : 0};
  return commonest(counts, most);
}

}  // namespace cugat
