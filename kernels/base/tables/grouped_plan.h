// The lists of a grouped product and of its two gradients, on the device.
#pragma once

#include <span>

#include "kernels/base/runtime/engine.h"

namespace cugat {

/// output[rows, columns] += input[rows, depth] weight. Matrices at different places do not overlap.
struct Product {
  MatrixPlace input, output;
  Index rows = 0, depth = 0, columns = 0;
  std::int64_t weight = 0;  ///< Its place among the parameters. Several products may share it.
  bool transposed = false;  ///< The weight is stored as [columns, depth].
};

class GroupedPlan {
 public:
  GroupedPlan(Engine& engine, std::span<const Product> products);

  /// Each output becomes the sum of its products.
  GroupedProduct forward(const float* weights, const GroupArrays& arrays) const {
    return forward_.bound(weights, arrays);
  }
  /// From the outputs' gradients to the inputs'.
  GroupedProduct backward(const float* weights, const GroupArrays& arrays) const {
    return backward_.bound(weights, arrays);
  }
  GroupedWeightGradient weight_gradient(float* gradients, const GroupArrays& arrays) const;

 private:
  struct Groups {
    Groups(Engine& engine, std::vector<Product> products);
    GroupedProduct bound(const float* weights, const GroupArrays& arrays) const;

    GroupedProduct op;
    Buffer<ProductGroup> groups;
    Buffer<ProductTerm> terms;
  };

  Groups forward_, backward_;
  GroupedWeightGradient gradient_;
  Buffer<GradientSlab> slabs_;
  Buffer<GradientSum> sums_;
};

}  // namespace cugat
