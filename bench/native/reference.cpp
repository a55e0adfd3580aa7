#include "bench/native/reference.h"

#include <cmath>

#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/half.h"

namespace cugat::bench {
namespace {

constexpr Index kSampledRows = 32;
/// Multiplications that one sampled source may cost: it needs the whole row of each of its targets.
constexpr std::int64_t kSourceBudget = 1 << 26;

/// One head of one row. Scores lie within [-2, 2], so the exponentials need no shift.
class Row {
 public:
  Row(const Workload& workload, Index target, Index head)
      : workload_(workload), target_(target), head_(head), output_(workload.shape.width) {
    for (const Index source : sources()) {
      const double term = exponential(source);
      const float* values = workload.values.at(source, head);
      for (std::size_t i = 0; i < output_.size(); ++i) output_[i] += term * values[i];
      total_ += term;
    }
    for (double& value : output_) value = total_ == 0 ? 0 : value / total_;
  }

  std::span<const Index> sources() const { return sources_of(workload_.graph.host, target_); }
  const std::vector<double>& output() const { return output_; }
  double weight(Index source) const { return exponential(source) / total_; }

  /// The gradient of the edge's score, before LeakyReLU.
  double grad_score(Index source) const {
    const float* values = workload_.values.at(source, head_);
    const float* gradient = workload_.grad_output.at(target_, head_);
    double sum = 0;
    for (std::size_t i = 0; i < output_.size(); ++i) sum += gradient[i] * (values[i] - output_[i]);
    return slope(source) * weight(source) * sum;
  }

 private:
  double score(Index source) const {
    const std::int64_t heads = workload_.shape.heads;
    return double{workload_.source_scores[source * heads + head_]} +
           workload_.target_scores[target_ * heads + head_];
  }
  double slope(Index source) const { return score(source) > 0 ? 1 : Scores{}.negative_slope; }
  double exponential(Index source) const { return std::exp(slope(source) * score(source)); }

  const Workload& workload_;
  Index target_;
  Index head_;
  std::vector<double> output_;
  double total_ = 0;
};

/// Samples that take the heads in turn: `heaviest`, then nodes from the first to the last.
std::vector<Sample> choose(const Workload& workload, Index heaviest) {
  std::vector<Sample> samples{{heaviest}};
  const std::int64_t last = workload.graph.nodes() - 1;
  for (Index i = 0; i < kSampledRows; ++i) {
    samples.push_back(
        {static_cast<Index>(last * i / (kSampledRows - 1)), i % workload.shape.heads});
  }
  return samples;
}

double tolerance(Precision precision) {
  return precision == Precision::fp32 ? 1e-4 : precision == Precision::fp16 ? 4e-3 : 3e-2;
}

template <class T>
void append_as(const std::vector<std::byte>& stored, std::vector<double>& numbers) {
  for (const T element :
       std::span(reinterpret_cast<const T*>(stored.data()), stored.size() / sizeof(T))) {
    numbers.push_back(static_cast<float>(element));
  }
}

void verify_features(const char* what, const Workload& workload, const Arrays& arrays,
                     const Buffer<std::byte>& array, const std::vector<Sample>& samples) {
  const auto [heads, width, precision] = workload.shape;
  const std::size_t bytes = width * element_bytes(precision);
  std::vector<double> actual;
  std::vector<double> expected;
  std::vector<std::byte> stored(bytes);
  for (const Sample& sample : samples) {
    const std::int64_t slot = arrays.head_major
                                  ? std::int64_t{sample.head} * workload.graph.nodes() + sample.node
                                  : std::int64_t{sample.node} * heads + sample.head;
    workload.rig.engine().copy_to_host(stored.data(), array.data() + slot * bytes, bytes);
    if (precision == Precision::fp32) append_as<float>(stored, actual);
    if (precision == Precision::bf16) append_as<BFloat16>(stored, actual);
    if (precision == Precision::fp16) append_as<Float16>(stored, actual);
    expected.insert(expected.end(), sample.features.begin(), sample.features.end());
  }
  require_close(what, actual, expected, tolerance(precision));
}

/// A score's gradient is a sum that can cancel to zero, so errors are taken relative to its terms
/// too, which are about 1 in size.
void verify_scores(const char* what, const Workload& workload, const std::vector<float>& gradients,
                   const std::vector<Sample>& samples) {
  std::vector<double> actual{1};
  std::vector<double> expected{1};
  for (const Sample& sample : samples) {
    actual.push_back(gradients[std::int64_t{sample.node} * workload.shape.heads + sample.head]);
    expected.push_back(sample.grad_score);
  }
  require_close(what, actual, expected, tolerance(workload.shape.precision));
}

}  // namespace

std::vector<Sample> sample_targets(const Workload& workload) {
  const Csr& graph = workload.graph.host;
  Index longest = 0;
  for (Index row = 0; row < graph.nodes(); ++row) {
    if (sources_of(graph, row).size() > sources_of(graph, longest).size()) longest = row;
  }
  std::vector<Sample> samples = choose(workload, longest);
  for (Sample& sample : samples) {
    const Row row(workload, sample.node, sample.head);
    sample.features = row.output();
    for (const Index source : row.sources()) sample.grad_score += row.grad_score(source);
  }
  return samples;
}

std::vector<Sample> sample_sources(const Workload& workload) {
  const Graph& graph = workload.graph;
  const Index width = workload.shape.width;
  const auto affordable = [&](std::int64_t reach) { return reach <= kSourceBudget / (width + 16); };
  const auto heaviest = std::ranges::max_element(
      graph.reach, {}, [&](std::int64_t reach) { return affordable(reach) ? reach : 0; });
  std::vector<Sample> samples =
      choose(workload, static_cast<Index>(heaviest - graph.reach.begin()));
  std::erase_if(samples,
                [&](const Sample& sample) { return !affordable(graph.reach[sample.node]); });

  std::vector<bool> sampled(graph.nodes());
  for (Sample& sample : samples) {
    sampled[sample.node] = true;
    sample.features.resize(width);
  }
  for (Index target = 0; target < graph.nodes(); ++target) {
    for (const Index source : sources_of(graph.host, target)) {
      if (!sampled[source]) continue;
      for (Sample& sample : samples) {
        if (sample.node != source) continue;
        const Row row(workload, target, sample.head);
        const double weight = row.weight(source);
        const float* gradient = workload.grad_output.at(target, sample.head);
        for (Index i = 0; i < width; ++i) sample.features[i] += weight * gradient[i];
        sample.grad_score += row.grad_score(source);
      }
    }
  }
  return samples;
}

void verify_output(const Workload& workload, const Arrays& arrays) {
  verify_features("the output", workload, arrays, arrays.output, workload.targets);
}

void verify_gradients(const Workload& workload, const Arrays& arrays) {
  Engine& backend = workload.rig.engine();
  const auto sources = backend.download(arrays.grad_source.data(), arrays.grad_source.size());
  const auto targets = backend.download(arrays.grad_target.data(), arrays.grad_target.size());
  verify_features("the values' gradient", workload, arrays, arrays.grad_values, workload.sources);
  verify_scores("the source scores' gradient", workload, sources, workload.sources);
  verify_scores("the target scores' gradient", workload, targets, workload.targets);

  // Each edge adds the same amount at both of its ends. This covers the rows that were not sampled.
  double imbalance = 0;
  double squares = 1;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    imbalance += double{sources[i]} - targets[i];
    squares += double{sources[i]} * sources[i] + double{targets[i]} * targets[i];
  }
  if (!(std::abs(imbalance) / std::sqrt(squares) <= 10 * tolerance(workload.shape.precision))) {
    fail("the gradients of the source and target scores differ in their sums by ", imbalance);
  }
}

void require_close(const char* what, std::span<const double> actual,
                   std::span<const double> expected, double tolerance) {
  if (actual.size() != expected.size()) {
    fail(what, " has ", actual.size(), " values, not ", expected.size());
  }
  double difference = 0;
  double norm = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    difference += (actual[i] - expected[i]) * (actual[i] - expected[i]);
    norm += expected[i] * expected[i];
  }
  const double error = std::sqrt(norm == 0 ? difference : difference / norm);
  if (!(error <= tolerance)) fail(what, " is off by ", error, "; at most ", tolerance, " passes");
}

}  // namespace cugat::bench
