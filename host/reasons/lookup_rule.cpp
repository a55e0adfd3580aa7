#include "host/reasons/lookup_rule.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "host/model/lists.h"

namespace cugat {
namespace {

/// A rule decides if it keeps at most these shares of a constant's errors, and for classes also
/// errs on at most the last share of the items.
constexpr double kKeptSquaredError = 0.02, kKeptMistakes = 0.1, kMostMistakes = 0.04;
/// The fewest judged items whose label is not the constant.
constexpr std::int64_t kLeastDissent = 15;
/// A key that fewer training items have takes so many on either side of it.
constexpr std::ptrdiff_t kLeastEqualKeys = 2, kNearestKeys = 2;

/// Replaces each number by how many are below it, so that no outlier makes the score.
void take_ranks(std::vector<double>& values) {
  std::vector<double> sorted = values;
  std::erase_if(sorted, [](double value) { return std::isnan(value); });
  std::ranges::sort(sorted);
  for (double& value : values) {
    if (std::isnan(value)) continue;
    const auto [first, end] = std::ranges::equal_range(sorted, value);
    value = static_cast<double>((first - sorted.begin()) + (end - sorted.begin())) / 2;
  }
}

}  // namespace

LookupRule::LookupRule(const Dataset& dataset, Index output, std::span<const Index> items,
                       std::size_t trained)
    : numbers_(dataset.task == Task::regression) {
  for (const Index item : items) {
    const double label = dataset.task == Task::classes
                             ? static_cast<double>(dataset.labels[item])
                             : dataset.targets[std::size_t{1} * item * dataset.outputs() + output];
    if (!std::isnan(label))
      (labels_.size() < trained ? trained_ : judged_).push_back(static_cast<Index>(labels_.size()));
    labels_.push_back(label);
  }
  if (numbers_) take_ranks(labels_);
  // The best constant for the judged items, so that a shift of the labels flatters no rule.
  constant_ = centre_of(judged_);
  for (const Index item : judged_) constant_errors_ += error_of(item, constant_);
}

bool LookupRule::can_judge() const {
  const auto dissents = [&](Index item) { return labels_[item] != constant_; };
  return !trained_.empty() && std::ranges::count_if(judged_, dissents) >= kLeastDissent;
}

std::vector<double> LookupRule::contrast() const {
  std::vector<double> contrast(labels_.size());
  double sum = 0;
  for (const Index item : trained_)
    sum += contrast[item] = numbers_ ? labels_[item] : error_of(item, constant_);
  for (const Index item : trained_) contrast[item] -= sum / static_cast<double>(trained_.size());
  return contrast;
}

std::optional<LookupRule::Score> LookupRule::decided_by(std::span<const double> keys,
                                                        bool codes) const {
  const auto key_of = [&](Index item) { return keys[item]; };
  std::vector<Index> sorted = trained_;
  std::ranges::stable_sort(sorted, {}, key_of);
  const auto count = static_cast<double>(judged_.size());
  const double allowed = numbers_
                             ? kKeptSquaredError * constant_errors_
                             : std::min(kKeptMistakes * constant_errors_, kMostMistakes * count);
  std::map<double, double> predictions;
  double errors = 0;
  for (const Index item : judged_) {
    const auto [known, is_new] = predictions.try_emplace(keys[item], constant_);
    if (is_new) {
      auto [first, end] = std::ranges::equal_range(sorted, keys[item], {}, key_of);
      if (!codes && end - first < kLeastEqualKeys) {
        first -= std::min(first - sorted.begin(), kNearestKeys);
        end += std::min(sorted.end() - end, kNearestKeys);
      }
      if (first != end) known->second = centre_of({first, end});
    }
    errors += error_of(item, known->second);
    if (errors > allowed) return std::nullopt;
  }
  if (numbers_) return Score{1 - errors / constant_errors_, 0, judged_.size()};
  return Score{1 - errors / count, 1 - constant_errors_ / count, judged_.size()};
}

double LookupRule::centre_of(std::span<const Index> items) const {
  double centre = 0;
  if (numbers_) {
    for (const Index item : items) centre += labels_[item] / static_cast<double>(items.size());
    return centre;
  }
  std::map<double, Index> counts;
  for (Index most = 0; const Index item : items) {
    if (++counts[labels_[item]] <= most) continue;
    ++most;
    centre = labels_[item];
  }
  return centre;
}

double LookupRule::error_of(Index item, double predicted) const {
  if (numbers_) return std::pow(labels_[item] - predicted, 2);
  return labels_[item] != predicted ? 1 : 0;
}

}  // namespace cugat
