#include "host/model/layers.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/io/context.h"
#include "kernels/base/dropout.h"
#include "kernels/base/engine.h"

namespace cugat {
namespace {

void check_values(const std::vector<float>& values, std::int64_t size, const std::string& name) {
  if (std::ssize(values) != size) fail(name, " has ", values.size(), " values, but needs ", size);
  const auto bad = std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
  if (bad != values.end()) fail(name, " holds ", *bad, ", which is not a finite number");
}

void check_names(const std::vector<std::string>& names, Index count, const char* things) {
  if (!names.empty() && std::ssize(names) != count) {
    fail("the model has ", count, ' ', things, ", but ", names.size(), " names for them");
  }
}

}  // namespace

std::int64_t elements(const TensorShape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

void check_sizes(const std::vector<Layer>& layers) {
  if (layers.empty() || layers.size() > kMaxLayers) {
    fail("a model has from 1 to ", kMaxLayers, " layers, not ", layers.size());
  }
  for (std::size_t index = 0; index < layers.size(); ++index) {
    const Layer& layer = layers[index];
    naming(text("layer ", index), [&] {
      check_shape({layer.heads, layer.width});
      if (layer.inputs < 1) fail("it has ", layer.inputs, " inputs");
      if (index > 0 && layer.inputs != layers[index - 1].heads * layers[index - 1].width) {
        fail("it takes ", layer.inputs, " inputs, but the layer before gives ",
             layers[index - 1].heads, " x ", layers[index - 1].width);
      }
      if (layer.residual == Residual::identity && layer.inputs != layer.width) {
        fail("an identity residual needs ", layer.width, " inputs, not ", layer.inputs);
      }
    });
  }
}

void check(const Model& model) {
  check_sizes(model.layers);
  for (std::size_t index = 0; index < model.layers.size(); ++index) {
    for_each_tensor(model.layers[index], model.attention,
                    [&](const char* name, const auto& values, const TensorShape& shape) {
                      check_values(values, elements(shape), text("layers.", index, '.', name));
                    });
  }
  const Index inputs = model.layers.front().inputs;
  check_names(model.feature_names, inputs, "inputs");
  check_names(model.class_names, model.layers.back().width, "outputs");
  const Preprocessing& preprocessing = model.preprocessing;
  if (preprocessing.mean.empty() && preprocessing.deviation.empty()) return;
  check_values(preprocessing.mean, inputs, "the features' mean");
  check_values(preprocessing.deviation, inputs, "the features' deviation");
}

std::vector<Layer> initialize(std::vector<Layer> layers, Attention attention, std::uint64_t seed) {
  const std::uint64_t stream = split_mix(seed, 1);  // Dropout takes stream 0.
  std::uint64_t draws = 0;
  for (Layer& layer : layers) {
    for_each_tensor(layer, attention, [&](const char*, auto& values, const TensorShape& shape) {
      values.assign(elements(shape), 0.0F);
      if (shape.size() == 1) return;
      const double bound = std::sqrt(6.0 / (layer.width + (shape.size() == 2 ? layer.inputs : 1)));
      for (float& value : values) {
        const double uniform = static_cast<double>(split_mix(stream, draws++) >> 11) * 0x1p-53;
        value = static_cast<float>((2 * uniform - 1) * bound);
      }
    });
  }
  return layers;
}

std::vector<Layer> sizes_of(const std::vector<Layer>& layers) {
  std::vector<Layer> sizes;
  sizes.reserve(layers.size());
  for (const Layer& layer : layers) {
    sizes.push_back({layer.inputs, layer.heads, layer.width, layer.residual});
  }
  return sizes;
}

}  // namespace cugat
