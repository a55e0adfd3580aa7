// Moves tensors between the public Model and a TensorTable, and checks their values.
#pragma once

#include "host/model/ensemble.h"
#include "host/model/tensors.h"

namespace cugat {

Tensors tensors_of(const Model& model, const TensorTable& table, std::size_t member = 0);
NamedTensors named(const TensorTable& table, Tensors tensors);
Model with_tensors(Model model, const TensorTable& table, Tensors tensors);

/// Throws Error unless the model keeps every contract of model.h and its numbers are finite.
void check(const Model& model);

}  // namespace cugat
