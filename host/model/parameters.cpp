#include "host/model/parameters.h"

#include "host/model/layers.h"
#include "kernels/base/arena.h"
#include "kernels/base/engine.h"

namespace cugat {
namespace {

/// Where column `column` of heads of `width` lies once each head is padded.
Index padded_column(Index column, Index width) {
  return column / width * padded(width) + column % width;
}

}  // namespace

ParameterLayout::ParameterLayout(const Model& model)
    : sizes_(sizes_of(model.layers)), attention_(model.attention) {
  for (const Layer& layer : sizes_) check_shape({layer.heads, padded(layer.width)});
  place(nullptr, &extents_);
}

std::vector<LayerParameters> ParameterLayout::place(float* flat, Extents* extents) const {
  Arena arena(flat);
  const auto taken = [&] { return static_cast<std::int64_t>(arena.bytes() / sizeof(float)); };
  Extents found;
  std::vector<LayerParameters> layers;
  for (const Layer& size : sizes_) {
    LayerParameters layer{layers.empty() ? padded(size.inputs) : layers.back().columns(),
                          size.heads, padded(size.width), size.residual};
    layer.weight = arena.take<float>(layer.inputs, layer.columns());
    if (attention_ == Attention::learned) {
      layer.scores = {arena.take<float>(layer.columns()), arena.take<float>(layer.columns()),
                      arena.take<float>(layer.heads), arena.take<float>(layer.heads)};
    }
    layer.bias = arena.take<float>(layer.columns());
    if (layer.residual == Residual::projected) {
      layer.residual_weight = arena.take<float>(layer.inputs, layer.columns());
    }
    if (layers.empty()) found.first_layer = taken();
    layers.push_back(layer);
  }
  found.trained = taken();
  for (LayerParameters& layer : layers) {
    if (layer.residual != Residual::identity) continue;
    layer.residual_weight = arena.take<float>(layer.inputs, layer.columns());
  }
  found.all = taken();
  if (extents != nullptr) *extents = found;
  return layers;
}

Index ParameterLayout::padded_input(std::size_t layer, Index input) const {
  return layer == 0 ? input : padded_column(input, sizes_[layer - 1].width);
}

/// Calls visit(in a layer, in the flat array) for each trained parameter.
template <class Layers, class Visit>
void ParameterLayout::for_each_pair(Layers& layers, float* flat, const Visit& visit) const {
  const std::vector<LayerParameters> places = bind(flat);
  for (std::size_t index = 0; index < places.size(); ++index) {
    auto& layer = layers[index];
    const LayerParameters& to = places[index];
    for (Index column = 0; column < layer.heads * layer.width; ++column) {
      const Index at = padded_column(column, layer.width);
      for (Index input = 0; input < layer.inputs; ++input) {
        const std::int64_t plain = std::int64_t{column} * layer.inputs + input;
        const std::int64_t turned = std::int64_t{padded_input(index, input)} * to.columns() + at;
        visit(layer.weight[plain], to.weight[turned]);
        if (layer.residual != Residual::projected) continue;
        visit(layer.residual_weight[plain], to.residual_weight[turned]);
      }
      visit(layer.bias[column], to.bias[at]);
      if (attention_ != Attention::learned) continue;
      visit(layer.att_src[column], to.scores.source[at]);
      visit(layer.att_dst[column], to.scores.target[at]);
    }
    for (Index head = 0; head < layer.heads && attention_ == Attention::learned; ++head) {
      visit(layer.att_src_bias[head], to.scores.source_bias[head]);
      visit(layer.att_dst_bias[head], to.scores.target_bias[head]);
    }
  }
}

std::vector<float> ParameterLayout::pack(const std::vector<Layer>& layers) const {
  std::vector<float> flat(size());
  for_each_pair(layers, flat.data(), [](float value, float& slot) { slot = value; });
  const std::vector<LayerParameters> places = bind(flat.data());
  for (std::size_t index = 0; index < places.size(); ++index) {
    const LayerParameters& to = places[index];
    if (to.residual != Residual::identity) continue;
    for (Index input = 0; input < sizes_[index].inputs; ++input) {
      float* row = to.residual_weight + std::int64_t{padded_input(index, input)} * to.columns();
      for (Index head = 0; head < to.heads; ++head) row[head * to.width + input] = 1.0F;
    }
  }
  return flat;
}

std::vector<Layer> ParameterLayout::unpack(std::vector<float> flat) const {
  std::vector<Layer> layers = sizes_;
  for (Layer& layer : layers) {
    for_each_tensor(layer, attention_, [](const char*, auto& values, const TensorShape& shape) {
      values.resize(elements(shape));
    });
  }
  for_each_pair(layers, flat.data(), [](float& value, float slot) { value = slot; });
  return layers;
}

}  // namespace cugat
