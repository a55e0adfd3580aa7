#include "host/model/values.h"

#include <algorithm>
#include <cmath>

#include "host/model/network.h"
#include "host/model/preprocess/scaling.h"
#include "host/model/sizes.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

const std::vector<float>& tensor_of(const Model& model, const std::string& name) {
  const auto found = model.tensors.find(name);
  if (found == model.tensors.end()) fail("the model has no tensor ", name);
  return found->second;
}

template <class Number>
void check_values(const std::vector<Number>& values, std::int64_t size, const std::string& name) {
  if (std::ssize(values) != size) fail(name, " has ", values.size(), " values, but needs ", size);
  const auto bad = std::ranges::find_if(values, [](Number value) { return !std::isfinite(value); });
  if (bad != values.end()) fail(name, " holds ", *bad, ", which is not a finite number");
}

void check_names(const std::vector<std::string>& names, Index count, const char* things) {
  if (!names.empty() && std::ssize(names) != count) {
    fail("the model has ", count, ' ', things, ", but ", names.size(), " names for them");
  }
}

}  // namespace

Tensors tensors_of(const Model& model, const TensorTable& table) {
  Tensors tensors;
  for (const TensorSpec& spec : table.specs()) tensors.push_back(tensor_of(model, spec.name));
  return tensors;
}

Model with_tensors(Model model, const TensorTable& table, Tensors tensors) {
  for (std::size_t index = 0; index < tensors.size(); ++index)
    model.tensors[table.specs()[index].name] = std::move(tensors[index]);
  return model;
}

void check(const Model& model) {
  const Network network = network_of(model);
  check_scaling(model.preprocessing, feature_count(model));
  if (model.preprocessing.normalization == Normalization::ranks &&
      model.preprocessing.mean.empty()) {
    fail("the model was not trained on ranks, so it cannot take them");
  }
  if (model.edges.scaling.mean.size() != model.edges.feature_names.size()) {
    fail("the model has edge features, but not their scaling");
  }
  for (const TensorSpec& spec : network.tensors.specs()) {
    check_values(tensor_of(model, spec.name), spec.size(), spec.name);
  }
  check_names(model.feature_names, feature_count(model), "inputs");
  check_names(model.class_names, output_count(model), "outputs");
  if (!model.target_offsets.empty())
    check_values(model.target_offsets, output_count(model), "the targets' offsets");
}

}  // namespace cugat
