// Fitting a Calibration: a temperature (Guo et al., 2017), shifts as in Platt (1999), and
// split-conformal intervals (Lei et al., 2018).
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

#include "host/tasks/calibration.h"

namespace cugat {
namespace {

/// The scale lies between this and its inverse, and is found to a factor of 1 + kScaleTolerance.
constexpr double kMaxScale = 100, kScaleTolerance = 1e-3;
/// The weight of the prior that keeps the scale near 1 where there are few labels.
constexpr double kScalePrior = 1;
/// The least gain in log-likelihood for which a shift is fitted. Chance gives it once in 70 times.
constexpr double kLeastGain = 3;
/// The steps in which the class weights of training are undone, from not at all to fully.
constexpr int kWeightSteps = 4;
/// Of a larger validation set, evenly spaced items with about so many logits are fitted.
constexpr std::size_t kMaxFittedLogits = 1 << 20;

/// A calibration, and its loss on the validation set together with its priors.
struct Candidate {
  double cost = 0;
  double scale = 1;
  std::vector<double> shifts;
};

/// A golden-section search. `at` gives the candidate of a scale, without that scale's prior.
Candidate with_best_scale(const auto& at) {
  const auto weigh = [&](double log_scale) {
    Candidate candidate = at(std::exp(log_scale));
    candidate.cost += kScalePrior * (candidate.scale - 1 - log_scale);
    return candidate;
  };
  // The best candidate so far lies in the golden section that is next to `near`.
  double near = -std::log(kMaxScale), far = -near;
  const auto section = [](double from, double to) {
    return from + (to - from) / std::numbers::phi;
  };
  Candidate best = weigh(section(far, near));
  while (std::abs(far - near) > kScaleTolerance) {
    if (Candidate other = weigh(section(near, far)); other.cost < best.cost) {
      best = std::move(other);
      near = section(far, near);
    } else {
      far = std::exchange(near, section(near, far));
    }
  }
  return best;
}

/// The target for one of so many answers. By the rule of succession each may be wrong, so a
/// validation set with no mistake cannot make the model certain.
double doubted(bool yes, std::size_t answers) {
  const double doubt = 1 / (static_cast<double>(answers) + 2);
  return yes ? 1 - doubt : doubt;
}

double log_loss(double logit, double target) {
  return std::max(logit, 0.0) + std::log1p(std::exp(-std::abs(logit))) - target * logit;
}

/// The answers to one question: a label, or which of two classes.
struct YesOrNo {
  double target(std::size_t at) const { return doubted(truths[at], truths.size()); }

  /// A shift has a standard normal prior around `expected`.
  double cost(double scale, double shift) const {
    double sum = std::pow(shift - expected, 2) / 2;
    for (std::size_t at = 0; at < logits.size(); ++at)
      sum += log_loss(scale * logits[at] + shift, target(at));
    return sum;
  }

  /// Newton's method, whose steps are halved in reach each time that one overshoots.
  double best_shift(double scale, double shift) const {
    constexpr int kMaxSteps = 50;
    constexpr double kTolerance = 1e-4;
    double reach = 4, step = 0;
    for (int steps = 0; steps < kMaxSteps; ++steps) {
      double slope = shift - expected, curvature = 1;
      for (std::size_t at = 0; at < logits.size(); ++at) {
        const double probability = 1 / (1 + std::exp(-scale * logits[at] - shift));
        slope += probability - target(at);
        curvature += probability * (1 - probability);
      }
      if (step * slope < 0) reach /= 2;
      shift -= step = std::clamp(slope / curvature, -reach, reach);
      if (std::abs(step) < kTolerance) break;
    }
    return shift;
  }

  std::vector<double> logits;
  std::vector<bool> truths;
  double expected = 0;  ///< The shift that undoes the weight which training gave a yes.
};

std::vector<YesOrNo> questions_of(std::span<const float> logits, const Labels& labels,
                                  std::span<const float> weights) {
  const bool classes = labels.task == Task::classes;
  std::vector<YesOrNo> questions(classes ? 1 : labels.outputs);
  for (std::size_t item = 0; item < labels.classes.size(); ++item) {
    questions[0].logits.push_back(double{logits[2 * item + 1]} - logits[2 * item]);
    questions[0].truths.push_back(labels.classes[item] == 1);
  }
  for (std::size_t at = 0; at < labels.targets.size(); ++at) {
    if (std::isnan(labels.targets[at])) continue;
    questions[at % labels.outputs].logits.push_back(logits[at]);
    questions[at % labels.outputs].truths.push_back(labels.targets[at] > 0.5);
  }
  for (std::size_t index = 0; !weights.empty() && index < questions.size(); ++index)
    questions[index].expected = -std::log(classes ? weights[1] / weights[0] : weights[index]);
  return questions;
}

/// Without class weights, shifts change decisions, so they must earn their place as under BIC.
Candidate fit_questions(const std::vector<YesOrNo>& questions, bool weighted) {
  std::vector<double> shifts(questions.size());
  const auto fit = [&](bool shifted) {
    return with_best_scale([&](double scale) {
      double cost = 0;
      for (std::size_t index = 0; index < questions.size(); ++index) {
        if (shifted) shifts[index] = questions[index].best_shift(scale, shifts[index]);
        cost += questions[index].cost(scale, shifted ? shifts[index] : 0);
      }
      return Candidate{cost, scale, shifted ? shifts : std::vector<double>()};
    });
  };
  Candidate shifted = fit(true);
  if (weighted) return shifted;
  for (const YesOrNo& question : questions)
    shifted.cost += std::max(kLeastGain, std::log1p(question.logits.size()) / 2);
  return std::ranges::min({fit(false), shifted}, {}, &Candidate::cost);
}

struct ClassLosses {
  /// The log loss of whether the likeliest class is right. That of the true class would let a few
  /// items of classes that training never saw make all the others too doubtful.
  double of_likeliest = 0;
  double brier = 0;  ///< Less a constant. It can also compare shifts, which change that class.
};

ClassLosses losses_of(std::span<const float> logits, const Labels& labels, double scale,
                      const std::vector<double>& shifts) {
  std::vector<double> row(labels.outputs);
  ClassLosses losses;
  for (std::size_t item = 0; item < labels.classes.size(); ++item) {
    for (std::size_t output = 0; output < row.size(); ++output)
      row[output] =
          scale * logits[item * row.size() + output] + (shifts.empty() ? 0 : shifts[output]);
    double* const likeliest = &*std::ranges::max_element(row);
    const double* const truth = &row[labels.classes[item]];
    const double highest = *likeliest;
    double others = std::numeric_limits<double>::min(), squares = 0;
    for (double& odds : row) {
      odds = std::exp(odds - highest);
      others += &odds != likeliest ? odds : 0;
      squares += odds * odds;
    }
    losses.of_likeliest +=
        log_loss(-std::log(others), doubted(truth == likeliest, labels.classes.size()));
    losses.brier += (squares / (1 + others) - 2 * *truth) / (1 + others);
  }
  return losses;
}

/// A network that fits its training labels closely takes little notice of their weights, so the
/// validation decides how far they are undone.
Candidate fit_classes(std::span<const float> logits, const Labels& labels,
                      std::span<const float> weights) {
  std::vector<Candidate> candidates;
  for (int step = 0; step <= (weights.empty() ? 0 : kWeightSteps); ++step) {
    Candidate& best = candidates.emplace_back(with_best_scale([&](double scale) {
      std::vector<double> shifts;
      for (const float weight : weights.first(step > 0 ? weights.size() : 0))
        shifts.push_back(-scale * std::log(weight) * step / kWeightSteps);
      return Candidate{losses_of(logits, labels, scale, shifts).of_likeliest, scale, shifts};
    }));
    best.cost = losses_of(logits, labels, best.scale, best.shifts).brier;
  }
  return std::ranges::min(candidates, {}, &Candidate::cost);
}

}  // namespace

Calibration fit_probabilities(std::span<const float> logits, const Labels& labels,
                              std::span<const float> class_weights) {
  const bool classes = labels.task == Task::classes;
  if (classes && labels.outputs < 2) return {};
  const auto stride = static_cast<Index>(1 + logits.size() / kMaxFittedLogits);
  std::vector<Index> items;
  for (Index item = 0; item < labels.items(); item += stride) items.push_back(item);
  const std::vector<float> rows =
      rows_of(std::vector(logits.begin(), logits.end()), labels.outputs, items);
  const Labels truths = labels.select(items);

  const bool weighted = !class_weights.empty();
  Candidate best = classes && labels.outputs > 2
                       ? fit_classes(rows, truths, class_weights)
                       : fit_questions(questions_of(rows, truths, class_weights), weighted);
  if (best.shifts.size() == 1 && classes) best.shifts.insert(best.shifts.begin(), 0);
  Calibration calibration{static_cast<float>(best.scale), {best.shifts.begin(), best.shifts.end()}};
  if (weighted) calibration.thresholds = calibration.shifts;
  return calibration;
}

Calibration fit_intervals(std::span<const double> values, const Labels& labels, double coverage) {
  Calibration calibration{.coverage = coverage};
  for (Index output = 0; output < labels.outputs; ++output) {
    std::vector<double> residuals;
    for (std::size_t at = output; at < values.size(); at += labels.outputs) {
      const double residual = std::abs(values[at] - labels.targets[at]);
      if (std::isfinite(residual)) residuals.push_back(residual);
    }
    constexpr double kRounding = 1e-9;  // 0.9 x 10 must not count as more than 9.
    const double places = static_cast<double>(residuals.size()) + 1;
    const auto rank = std::max(std::llround(std::ceil(coverage * places - kRounding)), 1LL);
    if (rank > std::ssize(residuals)) return {};
    std::ranges::nth_element(residuals, residuals.begin() + rank - 1);
    calibration.half_widths.push_back(residuals[rank - 1]);
  }
  return calibration;
}

}  // namespace cugat
