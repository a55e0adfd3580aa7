// A model's parameters as the kernels read them: one flat array, with every width padded by zeros
// and every weight transposed. The padding has no gradient, so it stays zero.
#pragma once

#include <vector>

#include "cugat/model.h"
#include "kernels/base/operations.h"

namespace cugat {

constexpr Index padded(Index width) { return round_up(width, kWidthMultiple); }

/// One layer's share of the array. The sizes include the padding.
struct LayerParameters {
  Index inputs = 0;
  Index heads = 0;
  Index width = 0;
  Residual residual = Residual::none;
  float* weight = nullptr;  ///< [inputs, heads * width]
  ScoreParameters scores;
  float* bias = nullptr;             ///< [heads * width]
  float* residual_weight = nullptr;  ///< [inputs, heads * width]; fixed for an identity.

  Index columns() const { return heads * width; }
};

class ParameterLayout {
 public:
  /// Reads only the sizes of the layers.
  explicit ParameterLayout(const Model& model);

  // In floats. The array holds the first layer, the other trained parameters, then the fixed ones.
  std::int64_t first_layer_size() const { return extents_.first_layer; }
  std::int64_t trained_size() const { return extents_.trained; }
  std::int64_t size() const { return extents_.all; }

  /// Where each layer lies in `flat`, which may be null or in device memory.
  std::vector<LayerParameters> bind(float* flat) const { return place(flat, nullptr); }

  std::vector<float> pack(const std::vector<Layer>& layers) const;
  std::vector<Layer> unpack(std::vector<float> flat) const;

 private:
  struct Extents {
    std::int64_t first_layer = 0;
    std::int64_t trained = 0;
    std::int64_t all = 0;
  };

  std::vector<LayerParameters> place(float* flat, Extents* extents) const;
  Index padded_input(std::size_t layer, Index input) const;
  template <class Layers, class Visit>
  void for_each_pair(Layers& layers, float* flat, const Visit& visit) const;

  std::vector<Layer> sizes_;
  Attention attention_;
  Extents extents_;
};

}  // namespace cugat
