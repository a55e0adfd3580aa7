#include "tests/ops/dynamic_layer.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "kernels/base/runtime/dropout.h"

namespace cugat::test {
namespace {

constexpr const char* kInputs[] = {"queries",   "keys",     "values",
                                   "attention", "features", "projection"};
constexpr std::uint32_t kSite = 5;

/// One head of one edge, in float64, straight from the papers' formulas.
class EdgeHead {
 public:
  EdgeHead(const DynamicProblem& problem, std::size_t edge, std::size_t head)
      : problem_(problem),
        width_(problem.shape.width),
        columns_(problem.shape.heads * width_),
        edge_(edge),
        column_(head * width_),
        source_(problem.graph.from[edge] * columns_ + column_),
        target_(problem.graph.to[edge] * columns_ + column_),
        query_(input("queries") + target_),
        key_(input("keys") + source_),
        projected_(width_) {
    for (Index k = 0; k < problem.features; ++k) {
      const double feature = input("features")[edge * problem.features + k];
      const float* weight = input("projection") + k * columns_ + column_;
      for (std::size_t i = 0; i < width_; ++i) projected_[i] += feature * weight[i];
    }
  }

  double logit() const {
    const float* attention = input("attention");
    double sum = 0;
    for (std::size_t i = 0; i < width_; ++i) {
      sum += gatv2() ? attention[column_ + i] * slope(i) * argument(i)
                     : query_[i] * (key_[i] + projected_[i]) / std::sqrt(width_);
    }
    return sum;
  }

  /// Adds `kept` times the value to the output, and returns the value's product with the gradient.
  double send(double kept, std::vector<double>& output) const {
    const float* gradient = input("grad_output") + target_;
    const float* values = input("values");
    double along = 0;
    for (std::size_t i = 0; i < width_; ++i) {
      const double value = gatv2() ? key_[i] : values[source_ + i] + projected_[i];
      output[target_ + i] += kept * value;
      along += gradient[i] * value;
    }
    return along;
  }

  void add_gradients(double kept, double grad_logit, Results& results) const {
    const auto grad = [&](const char* name) { return results.at(name).data(); };
    double* const queries = grad("grad_queries") + target_;
    double* const keys = grad("grad_keys") + source_;
    double* const values = gatv2() ? keys : grad("grad_values") + source_;
    double* const attention = grad("grad_attention");
    const float* const vector = input("attention");
    const float* const gradient = input("grad_output") + target_;
    std::vector<double> projected(width_);
    for (std::size_t i = 0; i < width_; ++i) {
      values[i] += kept * gradient[i];
      if (gatv2()) {
        projected[i] = grad_logit * vector[column_ + i] * slope(i);
        queries[i] += projected[i];
        keys[i] += projected[i];
        attention[column_ + i] += grad_logit * slope(i) * argument(i);
      } else {
        const double scaled = grad_logit / std::sqrt(width_);
        queries[i] += scaled * (key_[i] + projected_[i]);
        keys[i] += scaled * query_[i];
        projected[i] = scaled * query_[i] + kept * gradient[i];
      }
    }
    for (Index k = 0; k < problem_.features; ++k) {
      const std::size_t cell = edge_ * problem_.features + k;
      const double feature = input("features")[cell];
      const float* const weight = input("projection") + k * columns_ + column_;
      double* const grad_weight = grad("grad_projection") + k * columns_ + column_;
      double& grad_feature = grad("grad_features")[cell];
      for (std::size_t i = 0; i < width_; ++i) {
        grad_weight[i] += feature * projected[i];
        grad_feature += weight[i] * projected[i];
      }
    }
  }

 private:
  const float* input(const char* name) const { return problem_.inputs.at(name).data(); }
  bool gatv2() const { return problem_.scoring == Scoring::gatv2; }
  double argument(std::size_t i) const { return projected_[i] + query_[i] + key_[i]; }
  double slope(std::size_t i) const { return argument(i) > 0 ? 1 : problem_.negative_slope; }

  const DynamicProblem& problem_;
  std::size_t width_, columns_, edge_, column_, source_, target_;
  const float* query_;
  const float* key_;
  std::vector<double> projected_;
};

void solve_row(const DynamicProblem& problem, const std::vector<Index>& edges, Index head,
               Results& results) {
  const DropoutMask mask({problem.dropout, &problem.seed, kSite});
  std::vector<EdgeHead> row;
  std::vector<double> weights;
  weights.reserve(edges.size());
  for (const Index edge : edges) weights.push_back(row.emplace_back(problem, edge, head).logit());
  const double highest = std::ranges::max(weights);
  double total = 0;
  for (double& weight : weights) total += weight = std::exp(weight - highest);

  std::vector<double> grad_weights;
  double baseline = 0;
  for (std::size_t i = 0; i < row.size(); ++i) {
    results["weights"][std::size_t{1} * edges[i] * problem.shape.heads + head] = weights[i] /=
        total;
    const double factor = mask.factor(edges[i], head);
    grad_weights.push_back(factor * row[i].send(weights[i] * factor, results["output"]));
    baseline += weights[i] * grad_weights[i];
  }
  for (std::size_t i = 0; i < row.size(); ++i) {
    row[i].add_gradients(weights[i] * mask.factor(edges[i], head),
                         weights[i] * (grad_weights[i] - baseline), results);
  }
}

}  // namespace

DynamicProblem random_dynamic_problem(Edges graph, const DynamicSettings& settings) {
  std::mt19937 random(graph.size());
  std::normal_distribution<float> normal;
  const std::size_t columns = std::size_t{1} * settings.shape.heads * settings.shape.width;
  const auto draw = [&](std::size_t size, Index summed = 1) {
    std::vector<float> numbers(size);
    const float deviation = 32 / std::sqrt(static_cast<float>(summed));
    std::ranges::generate(numbers, [&] { return std::round(normal(random) * deviation) / 32; });
    return numbers;
  };
  const bool gatv2 = settings.scoring == Scoring::gatv2;
  DynamicProblem problem{settings, std::move(graph)};
  problem.inputs = {{"queries", draw(problem.graph.targets * columns)},
                    {"keys", draw(problem.graph.sources * columns)},
                    {"values", draw(gatv2 ? 0 : problem.graph.sources * columns)},
                    {"attention", draw(gatv2 ? columns : 0, settings.shape.width)},
                    {"features", draw(problem.graph.from.size() * settings.features)},
                    {"projection", draw(settings.features * columns, settings.features)},
                    {"grad_output", draw(problem.graph.targets * columns)}};
  return problem;
}

std::ostream& operator<<(std::ostream& stream, const DynamicProblem& problem) {
  const Settings settings{problem.shape, false, problem.negative_slope, problem.dropout};
  return stream << (problem.scoring == Scoring::gatv2 ? "gatv2, " : "dot, ") << problem.features
                << " edge features, " << Problem{settings, problem.graph};
}

Results reference(const DynamicProblem& problem) {
  Results results;
  results["output"].resize(problem.inputs.at("grad_output").size());
  results["weights"].resize(problem.graph.from.size() * problem.shape.heads);
  for (const std::string name : kInputs)
    results["grad_" + name].resize(problem.inputs.at(name).size());
  std::map<Index, std::vector<Index>> rows;
  for (Index edge = 0; edge < problem.graph.size(); ++edge) {
    rows[problem.graph.to[edge]].push_back(edge);
  }
  for (const auto& [target, edges] : rows) {
    for (Index head = 0; head < problem.shape.heads; ++head)
      solve_row(problem, edges, head, results);
  }
  return results;
}

DynamicLayer::DynamicLayer(Backend& backend, const DynamicProblem& problem, GraphPlan plan,
                           const std::string& misaligned)
    : Arrays(backend, std::move(plan), misaligned), settings_(problem) {
  const Shape& shape = problem.shape;
  for (const std::string name : kInputs) {
    const bool of_nodes = name == "queries" || name == "keys" || name == "values";
    const std::vector<float>& input = problem.inputs.at(name);
    for (const char* prefix : {"", "grad_"}) {
      add(prefix + name, input.size(), of_nodes ? shape.precision : Precision::fp32);
    }
    write(name, input);
  }
  const std::vector<float>& gradient = problem.inputs.at("grad_output");
  add("output", gradient.size(), shape.precision);
  add("unrounded_output", shape.precision == Precision::fp32 ? 0 : gradient.size());
  add("grad_output", gradient.size(), shape.precision);
  write("grad_output", gradient);
  add("weights", problem.graph.from.size() * shape.heads);
  add_scratch("saved", sizeof(float) * 2 * plan_.targets() * shape.heads);
  add_scratch("workspace", backend.workspace_bytes(plan_, shape, problem.features));
  set_seed(problem.seed);
  poison_scratch_ = true;
}

DynamicAttentionForward DynamicLayer::forward() const {
  return {.shape = settings_.shape,
          .scoring = settings_.scoring,
          .queries = data("queries"),
          .keys = data("keys"),
          .values = data("values"),
          .attention = floats("attention"),
          .negative_slope = settings_.negative_slope,
          .edge_features = {settings_.features, floats("features"), floats("projection")},
          .dropout = {settings_.dropout, seed(), kSite},
          .output = data("output"),
          .saved = floats("saved"),
          .weights = floats("weights"),
          .unrounded_output = floats("unrounded_output")};
}

DynamicAttentionBackward DynamicLayer::backward() const {
  return {forward(),
          data("grad_output"),
          data("grad_queries"),
          data("grad_keys"),
          data("grad_values"),
          floats("grad_attention"),
          {floats("grad_features"), floats("grad_projection")}};
}

Results DynamicLayer::solve() {
  run(forward());
  run(backward());
  return results();
}

Results DynamicLayer::results() const {
  Results results{{"output", read("output")}, {"weights", read("weights")}};
  for (const std::string name : kInputs) results["grad_" + name] = read("grad_" + name);
  return results;
}

}  // namespace cugat::test
