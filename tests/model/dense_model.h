// The whole model in float64 on dense matrices, straight from the formulas of docs/model.md. It
// shares only the dropout masks with the product, and takes gradients by central differences.
#pragma once

#include <vector>

#include "cugat/trainer.h"

namespace cugat::test {

using Doubles = std::vector<double>;

/// Which masks a training step draws.
struct Masks {
  Recipe rates{.input_dropout = 0, .attention_dropout = 0, .feature_dropout = 0};
  std::uint64_t seed = 0;
  Index batch = 0;
  std::vector<Index> row_order;  ///< The node in each of the product's first rows.
};

class DenseModel {
 public:
  DenseModel(const Dataset& dataset, const Model& model, Masks masks = {});

  struct Outputs {
    Doubles logits;                  ///< [nodes, outputs]
    Doubles embeddings;              ///< [nodes, last hidden columns]
    std::vector<Doubles> attention;  ///< For each layer, [edges by target then source, heads].
  };
  Outputs forward() const;
  double loss(const std::vector<Index>& nodes) const;
  Doubles gradient(const std::vector<Index>& nodes);

  Doubles parameters;  ///< In the order of flatten.

 private:
  void connect();
  void normalize();
  Doubles layer_output(std::size_t index, const Doubles& x, const double*& next,
                       Doubles& kept) const;

  const Dataset& data_;
  Model model_;
  Masks masks_;
  std::size_t nodes_;
  std::vector<std::vector<bool>> joined_;  ///< [target][source]
  Doubles inputs_;
  std::vector<Index> row_;
  std::vector<Index> entry_;  ///< The number of each input among those that are not zero.
  std::vector<std::vector<Index>> edge_;
};

}  // namespace cugat::test
