// The tensors of a model's layers: their names, their shapes and their first values.
#pragma once

#include <cstdint>
#include <vector>

#include "cugat/model.h"

namespace cugat {

inline constexpr std::size_t kMaxLayers = 256;

using TensorShape = std::vector<std::int64_t>;

std::int64_t elements(const TensorShape& shape);

/// Calls visit(name, values, shape) for each tensor that the layer must hold.
template <class AnyLayer, class Visit>
void for_each_tensor(AnyLayer& layer, Attention attention, const Visit& visit) {
  const std::int64_t columns = std::int64_t{layer.heads} * layer.width;
  visit("lin.weight", layer.weight, TensorShape{columns, layer.inputs});
  if (attention == Attention::learned) {
    visit("att_src", layer.att_src, TensorShape{1, layer.heads, layer.width});
    visit("att_dst", layer.att_dst, TensorShape{1, layer.heads, layer.width});
    visit("att_src_bias", layer.att_src_bias, TensorShape{layer.heads});
    visit("att_dst_bias", layer.att_dst_bias, TensorShape{layer.heads});
  }
  visit("bias", layer.bias, TensorShape{columns});
  if (layer.residual == Residual::projected) {
    visit("res.weight", layer.residual_weight, TensorShape{columns, layer.inputs});
  }
}

/// Throws Error unless each layer's sizes are in range and follow from the layer before.
void check_sizes(const std::vector<Layer>& layers);

/// Throws Error unless the model keeps every contract of model.h and its numbers are finite.
void check(const Model& model);

/// Fills layers that have only their sizes: Glorot uniform for each head, and biases of zero.
std::vector<Layer> initialize(std::vector<Layer> layers, Attention attention, std::uint64_t seed);

/// The layers without their values.
std::vector<Layer> sizes_of(const std::vector<Layer>& layers);

}  // namespace cugat
