#include "host/model/values.h"

#include <algorithm>
#include <cmath>

#include "host/model/network.h"
#include "host/model/preprocess/scaling.h"
#include "host/model/sizes.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

const std::vector<float>& tensor_of(const NamedTensors& tensors, const std::string& name) {
  const auto found = tensors.find(name);
  if (found == tensors.end()) fail("the model has no tensor ", name);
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

void check_calibration(const Model& model) {
  const auto& [scale, shifts, thresholds, coverage, half_widths] = model.calibration;
  const Index outputs = output_count(model);
  if (!(scale > 0) || std::isinf(scale))
    fail("the calibration's scale must be above 0, not ", scale);
  if (!shifts.empty()) check_values(shifts, outputs, "the calibration's shifts");
  if (!thresholds.empty()) check_values(thresholds, outputs, "the calibration's thresholds");
  if (half_widths.empty()) return;
  check_values(half_widths, outputs, "the intervals' half widths");
  if (model.task != Task::regression || !(coverage > 0 && coverage < 1) ||
      std::ranges::min(half_widths) < 0)
    fail("intervals need a regression, a coverage between 0 and 1, and no negative width");
}

}  // namespace

Tensors tensors_of(const Model& model, const TensorTable& table, std::size_t member) {
  Tensors tensors;
  for (const TensorSpec& spec : table.specs())
    tensors.push_back(tensor_of(member_tensors(model, member), spec.name));
  return tensors;
}

NamedTensors named(const TensorTable& table, Tensors tensors) {
  NamedTensors by_name;
  for (std::size_t index = 0; index < tensors.size(); ++index)
    by_name[table.specs()[index].name] = std::move(tensors[index]);
  return by_name;
}

Model with_tensors(Model model, const TensorTable& table, Tensors tensors) {
  model.tensors = named(table, std::move(tensors));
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
  for (std::size_t member = 0; member < member_count(model); ++member) {
    for (const TensorSpec& spec : network.tensors.specs())
      check_values(tensor_of(member_tensors(model, member), spec.name), spec.size(), spec.name);
  }
  if (model.readout.level == Level::links &&
      (member_count(model) > 1 || model.calibration != Calibration{}))
    fail("a model of links can be neither an ensemble nor calibrated");
  check_calibration(model);
  check_names(model.feature_names, feature_count(model), "inputs");
  check_names(model.class_names, output_count(model), "outputs");
  if (!model.target_offsets.empty())
    check_values(model.target_offsets, output_count(model), "the targets' offsets");
}

}  // namespace cugat
