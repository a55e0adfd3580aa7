#include "host/model/tensors.h"

#include <utility>

#include "kernels/base/runtime/dropout.h"

namespace cugat {
namespace {

/// Takes room for a tensor at the end of an array of `size` floats, on a 256-byte boundary.
std::int64_t take_room(std::int64_t& size, const Heads& outputs,
                       const std::optional<Heads>& inputs) {
  const std::int64_t floats =
      std::int64_t{outputs.padded_columns()} * (inputs ? inputs->padded_columns() : 1);
  return std::exchange(size, size + round_up<std::int64_t>(floats, 64));
}

/// Calls visit(place in a file's tensor, place in the device's) for each value.
template <class Visit>
void for_each_place(const TensorSpec& spec, const Visit& visit) {
  const Heads inputs = spec.inputs.value_or(Heads{1, 1});
  const std::int64_t pitch = spec.outputs.padded_columns();
  std::int64_t plain = 0;
  for (Index output = 0; output < spec.outputs.columns(); ++output) {
    const Index column = spec.outputs.place(output);
    for (Index input = 0; input < inputs.columns(); ++input) {
      visit(plain++, inputs.place(input) * pitch + column);
    }
  }
}

}  // namespace

Parameter TensorTable::add(TensorSpec spec) {
  if (spec.shape.empty()) {
    spec.shape = {spec.outputs.columns()};
    if (spec.inputs) spec.shape.push_back(spec.inputs->columns());
  }
  offsets_.push_back(take_room(trained_size_, spec.outputs, spec.inputs));
  specs_.push_back(std::move(spec));
  return {offsets_.back()};
}

Parameter TensorTable::add_identity(const Heads& outputs, const Heads& inputs) {
  identities_.push_back({outputs, inputs, {take_room(fixed_size_, outputs, inputs), true}});
  return identities_.back().place;
}

float* TensorTable::locate(float* flat, const Parameter& parameter) const {
  if (flat == nullptr || !parameter) return nullptr;
  return flat + parameter.offset + (parameter.fixed ? trained_size_ : 0);
}

Tensors TensorTable::initialize(std::uint64_t seed) const {
  const std::uint64_t stream = split_mix(seed, 1);  // Dropout takes stream 0.
  std::uint64_t draws = 0;
  Tensors tensors;
  for (const TensorSpec& spec : specs_) {
    std::vector<float>& values = tensors.emplace_back(spec.size(), spec.constant);
    if (const std::int64_t inputs = spec.identity ? spec.inputs->columns() : 0; inputs > 0) {
      for (Index output = 0; output < spec.outputs.columns(); ++output)
        values[output * inputs + output % inputs] = 1.0F;
      continue;
    }
    if (spec.bound == 0) continue;
    for (float& value : values) {
      const double uniform = static_cast<double>(split_mix(stream, draws++) >> 11) * 0x1p-53;
      value = static_cast<float>((2 * uniform - 1) * spec.bound);
    }
  }
  return tensors;
}

std::vector<float> TensorTable::flatten(const Tensors& tensors) const {
  std::vector<float> flat(size());
  for (std::size_t index = 0; index < specs_.size(); ++index) {
    for_each_place(specs_[index], [&](std::int64_t plain, std::int64_t place) {
      flat[offsets_[index] + place] = tensors[index][plain];
    });
  }
  for (const auto& [outputs, inputs, place] : identities_) {
    float* matrix = locate(flat.data(), place);
    for (Index output = 0; output < outputs.columns(); ++output) {
      const std::int64_t row = inputs.place(output % outputs.width);
      matrix[row * outputs.padded_columns() + outputs.place(output)] = 1.0F;
    }
  }
  return flat;
}

Tensors TensorTable::unflatten(const std::vector<float>& flat) const {
  Tensors tensors;
  for (std::size_t index = 0; index < specs_.size(); ++index) {
    std::vector<float>& values = tensors.emplace_back(specs_[index].size());
    for_each_place(specs_[index], [&](std::int64_t plain, std::int64_t place) {
      values[plain] = flat[offsets_[index] + place];
    });
  }
  return tensors;
}

}  // namespace cugat
