// A data set as training reads it.
#pragma once

#include <optional>

#include "cugat/model.h"
#include "host/data/migration.h"
#include "host/model/preprocess/id_order.h"
#include "host/model/sizes.h"
#include "host/model/values.h"

namespace cugat {

class TrainingData {
 public:
  /// `given` must outlive it. `initial` is the model that training starts from, if any, and `by_id`
  /// the Model::draws_by_id of the one that it makes.
  TrainingData(const Dataset& given, const std::optional<Model>& initial, bool by_id = true)
      : given_(given) {
    validate(given);
    if (initial) {
      check(*initial);
      copy_ = with_listed_degrees(given, *initial, feature_count(*initial));
    }
    if (std::optional<Dataset> sorted = by_id ? sorted_by_id(get()) : std::nullopt)
      copy_ = std::move(sorted);
  }

  const Dataset& get() const { return copy_ ? *copy_ : given_; }

 private:
  const Dataset& given_;
  std::optional<Dataset> copy_;
};

}  // namespace cugat
