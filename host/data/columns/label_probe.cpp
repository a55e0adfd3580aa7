#include "host/data/columns/label_probe.h"

#include <numeric>

#include "host/data/matrices.h"
#include "host/data/random.h"

namespace cugat {
namespace {

constexpr std::size_t kMaxProbeWidth = 8;
/// Of more rows, evenly spaced ones are tested.
constexpr std::size_t kMaxProbedRows = 1 << 18;
/// The linear fit takes at most so many features and values, and has so many rows for each feature.
constexpr std::size_t kMaxFittedFeatures = 128, kMaxFittedValues = 1 << 24, kRowsPerFitted = 10;
constexpr int kFitSweeps = 8;
constexpr double kMaxFittedDeviations = 4;
/// A feature's mean label is shrunk as if so many more rows had 0.
constexpr double kPriorRows = 2;
/// A signal stands so many deviations above chance, and explains this share of what is left.
constexpr double kMinSignalScore = 2.5, kMinMajorShare = 0.02, kMinMinorShare = 0.04;
constexpr int kLinkSmoothings = 3;

/// A number in [-1, 1) that follows from the key and the place.
float sketch_of(std::uint64_t key, std::size_t place) {
  return static_cast<float>(split_mix(key, place) >> 40) * 0x1p-23F - 1;
}

/// The rows that reach a label, and what is yet to be explained of each.
struct ProbedRows {
  std::size_t width = 0;
  std::vector<Index> rows;
  std::vector<double> residuals;  ///< [rows, width]

  std::span<double> at(std::size_t place) { return {&residuals[place * width], width}; }
  double squares() const {
    return std::inner_product(residuals.begin(), residuals.end(), residuals.begin(), 0.0);
  }

  /// Takes out the least-squares fit on one feature, which is [rows].
  void explain_by(std::span<const float> feature) {
    std::vector<double> products(width);
    double squares = 0;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      squares += feature[row] * feature[row];
      for (std::size_t k = 0; k < width; ++k) products[k] += feature[row] * at(row)[k];
    }
    for (double& product : products) product = squares > 0 ? product / squares : 0;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      for (std::size_t k = 0; k < width; ++k) at(row)[k] -= feature[row] * products[k];
    }
  }
};

/// Centres the values, clips their outliers, and makes the missing ones 0.
void tame(std::span<float> values) {
  double count = 0, sum = 0, squares = 0;
  for (const double value : values) {
    if (std::isnan(value)) continue;
    ++count;
    sum += value;
    squares += value * value;
  }
  const double mean = sum / count, variance = squares / count - mean * mean;
  for (float& value : values) {
    value = std::isnan(value) || !(variance > 0)
                ? 0.0F
                : static_cast<float>(std::clamp((value - mean) / std::sqrt(variance),
                                                -kMaxFittedDeviations, kMaxFittedDeviations));
  }
}

/// Fits by coordinate descent. Whether a row has any feature of `range` is fitted first, since a
/// model is told that anyway. `given` is [rows, width], or empty. Returns the squares that the
/// others explain.
double explain_by_others(const Features& features, FeatureRange range,
                         std::span<const FeatureRange> wide, std::span<const double> given,
                         ProbedRows& probed) {
  const std::size_t rows = probed.rows.size();
  std::vector<Index> uses(features.columns), order(features.columns);
  for (const Index row : probed.rows) {
    for_each_in_row(features, row,
                    [&](Index feature, float value) { uses[feature] += value != 0 ? 1 : 0; });
  }
  for (const auto [first, end] : wide) std::fill(uses.begin() + first, uses.begin() + end, 0);
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](Index feature) { return uses[feature] == 0; });
  std::ranges::stable_sort(order, std::greater(), [&](Index feature) { return uses[feature]; });
  order.resize(
      std::min({order.size(), kMaxFittedFeatures, kMaxFittedValues / rows, rows / kRowsPerFitted}));

  std::vector<std::vector<float>> fitted(order.size(), std::vector<float>(rows));
  std::vector<float> filled(rows);
  std::vector<Index> places(features.columns, -1);
  for (Index place = 0; place < std::ssize(order); ++place) places[order[place]] = place;
  for (std::size_t row = 0; row < rows; ++row) {
    for_each_in_row(features, probed.rows[row], [&](Index feature, float value) {
      if (places[feature] >= 0) fitted[places[feature]][row] = value;
      if (range.contains(feature) && value != 0) filled[row] = 1;
    });
  }
  for (std::size_t k = 0; k < probed.width && !given.empty(); ++k) {
    std::vector<float>& feature = fitted.emplace_back(rows);
    for (std::size_t row = 0; row < rows; ++row)
      feature[row] = static_cast<float>(given[row * probed.width + k]);
  }
  for (std::vector<float>& feature : fitted) tame(feature);
  for (int group = 0; group < 2; ++group) {
    probed.explain_by(fitted.emplace_back(filled));
    for (float& value : filled) value = 1 - value;
  }
  const double before = probed.squares();
  for (int sweep = 0; sweep < kFitSweeps; ++sweep) {
    for (const std::vector<float>& feature : fitted) probed.explain_by(feature);
  }
  return before - probed.squares();
}

/// Predicts each row as the sum over its features of the mean residual of the other rows that have
/// the feature. Returns the squares that this explains, or 0 if chance could do as much.
double explain_by_range(const Features& features, FeatureRange range, ProbedRows& probed) {
  const std::size_t width = probed.width;
  const auto for_each_feature = [&](std::size_t row, const auto& visit) {
    for_each_in_row(features, probed.rows[row], [&](Index feature, float value) {
      if (range.contains(feature) && value != 0) visit(feature - range.first, value);
    });
  };
  std::vector<double> counts(range.end - range.first), sums(counts.size() * width), guess(width);
  for (std::size_t row = 0; row < probed.rows.size(); ++row) {
    for_each_feature(row, [&](Index feature, float /*value*/) {
      ++counts[feature];
      for (std::size_t k = 0; k < width; ++k) sums[feature * width + k] += probed.at(row)[k];
    });
  }
  double agreement = 0, spread = 0, of_guesses = 0;
  for (std::size_t row = 0; row < probed.rows.size(); ++row) {
    const std::span<const double> own = probed.at(row);
    std::ranges::fill(guess, 0);
    for_each_feature(row, [&](Index feature, float value) {
      const double weight = value / (counts[feature] - 1 + kPriorRows);
      for (std::size_t k = 0; k < width; ++k)
        guess[k] += weight * (sums[feature * width + k] - own[k]);
    });
    const double product = std::inner_product(own.begin(), own.end(), guess.begin(), 0.0);
    agreement += product;
    spread += 2 * product * product;  // Each pair of rows counts twice.
    of_guesses += std::inner_product(guess.begin(), guess.end(), guess.begin(), 0.0);
  }
  return agreement > kMinSignalScore * std::sqrt(spread) ? agreement * agreement / of_guesses : 0;
}

}  // namespace

LabelProbe::LabelProbe(const Dataset& dataset) : known_(dataset.items()) {
  dataset.level == Level::links ? sketch_links(dataset) : sketch_labels(dataset);
  known_count_ = static_cast<Index>(std::count(known_.begin(), known_.end(), true));
}

void LabelProbe::sketch_labels(const Dataset& dataset) {
  const std::size_t outputs = dataset.outputs();
  width_ = std::min(outputs, kMaxProbeWidth);
  labels_.resize(known_.size() * width_);
  const auto add = [&](Index item, std::size_t output, float value) {
    if (outputs == width_) return void(labels_[item * width_ + output] = value);
    for (std::size_t k = 0; k < width_; ++k)
      labels_[item * width_ + k] += value * sketch_of(output, k);
  };
  std::vector<Index> items;
  for (Index item = 0; item < dataset.items() && outputs > 0; ++item) {
    known_[item] = dataset.split[item] == Split::train;
    if (known_[item]) append(items, item);
  }
  if (dataset.task == Task::classes) {
    for (const Index item : items) add(item, dataset.labels[item], 1);
    return;
  }
  std::vector<float> values(items.size());
  for (std::size_t output = 0; output < outputs; ++output) {
    for (std::size_t at = 0; at < items.size(); ++at)
      values[at] = dataset.targets[items[at] * outputs + output];
    tame(values);
    for (std::size_t at = 0; at < items.size(); ++at) add(items[at], output, values[at]);
  }
}

/// Noise that is averaged along the edges becomes alike within a community.
void LabelProbe::sketch_links(const Dataset& dataset) {
  width_ = kMaxProbeWidth;
  make_room(labels_, known_.size() * width_);
  for (Index node = 0; node < dataset.nodes(); ++node) {
    const std::uint64_t key = draw_of(dataset.id(node), 0);
    for (std::size_t k = 0; k < width_; ++k) labels_.push_back(sketch_of(key, k));
  }
  const Coo& edges = dataset.edges;
  for (int round = 0; round < kLinkSmoothings; ++round) {
    std::vector<float> sums(labels_.size());
    const auto pass = [&](Index from, Index to) {
      known_[to] = true;
      for (std::size_t k = 0; k < width_; ++k) sums[to * width_ + k] += labels_[from * width_ + k];
    };
    for (std::size_t edge = 0; edge < edges.sources.size(); ++edge) {
      if (dataset.edge_split[edge] != Split::train) continue;
      pass(edges.sources[edge], edges.targets[edge]);
      pass(edges.targets[edge], edges.sources[edge]);
    }
    for (std::size_t first = 0; first < sums.size(); first += width_) {
      const std::span own(&sums[first], width_);
      const float norm = std::sqrt(std::inner_product(own.begin(), own.end(), own.begin(), 0.0F));
      for (float& value : own) value = norm > 0 ? value / norm : 0;
    }
    labels_ = std::move(sums);
  }
}

std::vector<double> LabelProbe::mean_labels(const Reach& reach, std::span<const Index> places,
                                            std::size_t count) const {
  std::vector<double> means(count * width_), counts(count);
  reach([&](Index row, Index item) {
    if (places[row] < 0 || !known_[item]) return;
    ++counts[places[row]];
    for (std::size_t k = 0; k < width_; ++k)
      means[places[row] * width_ + k] += labels_[item * width_ + k];
  });
  for (std::size_t at = 0; at < means.size(); ++at) means[at] /= std::max(counts[at / width_], 1.0);
  return means;
}

Signal LabelProbe::measure(const Features& features, FeatureRange range,
                           std::span<const FeatureRange> wide, const Reach& reach,
                           const Reach& given) const {
  std::vector<bool> reached(count_rows(features));
  reach([&](Index row, Index item) { reached[row] = reached[row] || known_[item]; });
  const std::size_t rows = std::count(reached.begin(), reached.end(), true);
  if (rows == 0) return Signal::none;

  ProbedRows probed{.width = width_};
  std::vector<Index> places(reached.size(), -1);
  const std::size_t stride = (rows - 1) / kMaxProbedRows + 1;
  for (Index row = 0, seen = 0; row < std::ssize(reached); ++row) {
    if (!reached[row] || seen++ % stride != 0) continue;
    places[row] = static_cast<Index>(probed.rows.size());
    probed.rows.push_back(row);
  }
  probed.residuals = mean_labels(reach, places, probed.rows.size());
  const double by_others = explain_by_others(
      features, range, wide,
      given ? mean_labels(given, places, probed.rows.size()) : std::vector<double>(), probed);
  const double by_range = explain_by_range(features, range, probed);
  // Where many rows bear on one label, each can explain only its part.
  const double rows_per_label = std::max(static_cast<double>(rows) / known_count_, 1.0);
  const bool major = by_range >= by_others;
  if (by_range * rows_per_label <= (major ? kMinMajorShare : kMinMinorShare) * probed.squares())
    return Signal::none;
  return major ? Signal::major : Signal::minor;
}

}  // namespace cugat
