#include "host/tasks/reliability.h"

#include <algorithm>
#include <cmath>

namespace cugat {

Reliability::Reliability(std::span<const float> logits, const Labels& labels) {
  const auto add = [&](double probability, bool came_true) {
    if (std::isnan(probability)) return;
    const auto place = static_cast<std::size_t>(probability * static_cast<double>(bins.size()));
    Bin& bin = bins[std::min(place, bins.size() - 1)];
    ++bin.count;
    bin.probabilities += probability;
    bin.came_true += came_true ? 1 : 0;
  };
  for (std::size_t at = 0; at < labels.targets.size(); ++at) {
    if (!std::isnan(labels.targets[at]))
      add(1 / (1 + std::exp(-double{logits[at]})), labels.targets[at] > 0.5);
  }
  for (std::size_t item = 0; item < labels.classes.size(); ++item) {
    const std::span<const float> row = logits.subspan(item * labels.outputs, labels.outputs);
    // Of two classes it is always the second, so that errors to either side cannot cancel.
    const auto judged = row.size() == 2 ? 1 : std::ranges::max_element(row) - row.begin();
    double odds = 0;
    for (const double logit : row) odds += std::exp(logit - row[judged]);
    add(1 / odds, labels.classes[item] == judged);
  }
}

std::optional<double> Reliability::error() const {
  double sum = 0, count = 0;
  for (const Bin& bin : bins) {
    sum += std::abs(bin.probabilities - bin.came_true);
    count += bin.count;
  }
  return count > 0 ? std::optional(sum / count) : std::nullopt;
}

}  // namespace cugat
