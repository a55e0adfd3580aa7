#include "host/model/answers.h"

#include <algorithm>

#include "host/model/matching.h"
#include "host/model/tensors.h"

namespace cugat {

Answers::Answers(Backend& backend, const Problem& problem, const Labels& truth,
                 const std::vector<Index>& rows)
    : negatives_(static_cast<Index>(std::ranges::count(truth.labels, 0))),
      labels_(backend.upload(truth.labels)),
      targets_(backend.upload(problem.scale.apply(truth))),
      class_weights_(backend.upload(problem.class_weights)) {
  const auto nodes = static_cast<Index>(rows.size());
  if (rows != in_order(nodes)) rows_ = backend.upload(rows);
  if (truth.task == Task::regression) weigh_errors(backend, truth, problem.scale);
  scored_ = {.task = truth.task,
             .nodes = nodes,
             .outputs = truth.outputs,
             .width = padded(truth.outputs),
             .rows = rows_.data(),
             .labels = labels_.data(),
             .targets = targets_.data(),
             .units = units_.data(),
             .terms = truth.terms()};
  const bool by_class = truth.task == Task::classes && !problem.class_weights.empty();
  weighted_terms_ = by_class ? 0 : scored_.terms;
  for (std::size_t node = 0; by_class && node < truth.labels.size(); ++node) {
    weighted_terms_ += problem.class_weights[truth.labels[node]];
  }
}

/// R^2 is the mean of the targets' own, and one that never varies counts as 0.
void Answers::weigh_errors(Backend& backend, const Labels& truth, const TargetScale& scale) {
  std::vector<double> weights;
  double pooled = 0;
  for (const Moments& moments : truth.moments()) {
    weights.push_back(moments.squares);
    pooled += moments.squares;
  }
  for (Index output = 0; output < truth.outputs; ++output) {
    const double squares = scale.pooled() ? pooled : weights[output] * truth.outputs;
    const double deviation = scale.deviation(output);
    weights[output] = squares > 0 ? deviation * deviation / squares : 0;
    perfect_r2_ += squares > 0 ? 1.0 / truth.outputs : 0;
  }
  error_weights_ = backend.upload(weights);
  units_ = backend.upload(scale.loss_units());
}

Loss Answers::loss() const {
  Loss loss{scored_, class_weights_.data()};
  loss.scored.terms = weighted_terms_;
  return loss;
}

std::vector<Operation> judging(Validate figures, Index negatives, const Schedule& schedule) {
  figures.schedule = schedule;
  if (schedule.select != Selection::roc_auc) return {figures};
  float* result = schedule.state != nullptr ? &schedule.state->roc_auc : nullptr;
  return {RocAuc{figures.scored, negatives, result}, figures};
}

}  // namespace cugat
