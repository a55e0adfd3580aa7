// What the models of formats 1 to 3 need of their data, beyond what a later one does.
#pragma once

#include <optional>

#include "cugat/model.h"

namespace cugat {

/// Whether the model was trained on data with no features, which then got a constant and the
/// logarithms of 1 + the edges that are listed to each node and from it.
bool reads_listed_degrees(const Model& model);

/// The data with those two features after its constant. Unset unless the model needs them.
std::optional<Dataset> with_listed_degrees(const Dataset& dataset, const Model& model);

}  // namespace cugat
