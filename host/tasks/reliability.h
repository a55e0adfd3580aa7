// Probabilities in bins of equal width, beside whether they came true.
#pragma once

#include <array>
#include <optional>

#include "host/model/preprocess/labels.h"

namespace cugat {

/// It takes each label's probability, that of the second of two classes, or the highest of more.
struct Reliability {
  struct Bin {
    double count = 0;
    double probabilities = 0, came_true = 0;  ///< Sums.
  };

  /// `logits` is [items, outputs], for the items of `labels`.
  Reliability(std::span<const float> logits, const Labels& labels);

  /// The expected calibration error. Unset if there is no probability.
  std::optional<double> error() const;

  std::array<Bin, 15> bins;
};

}  // namespace cugat
