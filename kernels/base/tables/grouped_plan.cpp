#include "kernels/base/tables/grouped_plan.h"

#include <algorithm>
#include <utility>

#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

/// About two slabs for each SM of a large GPU, unless they would be too thin to pay for their sums.
constexpr std::int64_t kUsualSlabs = 256, kLeastSlabRows = 512;

MatrixPlace gradient_of(const MatrixPlace& place) {
  return {place.array + GroupArrays::kCount, place.offset};
}

std::vector<Product> reversed(std::span<const Product> products) {
  std::vector<Product> turned;
  for (const Product& each : products) {
    turned.push_back({gradient_of(each.output), gradient_of(each.input), each.rows, each.columns,
                      each.depth, each.weight, !each.transposed});
  }
  return turned;
}

}  // namespace

GroupedPlan::Groups::Groups(Engine& engine, std::vector<Product> products) {
  std::erase_if(products, [](const Product& each) { return each.rows == 0; });
  std::ranges::stable_sort(products, {}, &Product::output);
  std::vector<ProductGroup> group_list;
  std::vector<ProductTerm> term_list;
  for (const Product& each : products) {
    if (group_list.empty() || group_list.back().output != each.output) {
      group_list.push_back({each.output, each.rows, each.columns, op.term_count, 0, op.tiles});
      op.tiles += ceil_div(each.rows, GroupedProduct::kTileRows);
      op.widest = std::max(op.widest, each.columns);
    }
    term_list.push_back({each.input, each.weight, each.transposed ? op.scratch_floats : -1,
                         each.depth, each.columns});
    if (each.transposed) op.scratch_floats += std::int64_t{each.depth} * each.columns;
    group_list.back().end_term = ++op.term_count;
  }
  op.group_count = static_cast<Index>(group_list.size());
  groups = engine.upload(group_list);
  terms = engine.upload(term_list);
  op.groups = groups.data();
  op.terms = terms.data();
}

GroupedProduct GroupedPlan::Groups::bound(const float* weights, const GroupArrays& arrays) const {
  GroupedProduct product = op;
  product.weights = weights;
  product.arrays = arrays;
  return product;
}

GroupedPlan::GroupedPlan(Engine& engine, std::span<const Product> products)
    : forward_(engine, {products.begin(), products.end()}), backward_(engine, reversed(products)) {
  std::vector<Product> by_weight(products.begin(), products.end());
  std::ranges::stable_sort(by_weight, {}, &Product::weight);
  std::int64_t rows = 0;
  for (const Product& each : products) rows += each.rows;
  const std::int64_t slab_rows = std::max(kLeastSlabRows, ceil_div(rows, kUsualSlabs));

  std::vector<GradientSlab> slabs;
  std::vector<GradientSum> sums;
  Index& elements = gradient_.total.elements;
  for (const Product& each : by_weight) {
    const Index size = each.depth * each.columns;
    if (sums.empty() || sums.back().weight != each.weight) {
      sums.push_back({each.weight, gradient_.partial_floats, size, 0, elements});
      elements = checked_index(std::int64_t{elements} + size, "weights of a block");
    }
    for (std::int64_t first = 0; first < each.rows; first += slab_rows) {
      GradientSlab slab{{each.input.array, each.input.offset + first * each.depth},
                        gradient_of({each.output.array, each.output.offset + first * each.columns}),
                        gradient_.partial_floats,
                        static_cast<Index>(std::min(slab_rows, each.rows - first)),
                        each.depth,
                        each.columns};
      if (each.transposed) {
        std::swap(slab.left, slab.right);
        std::swap(slab.height, slab.width);
      }
      slabs.push_back(slab);
      ++sums.back().slabs;
      gradient_.partial_floats += size;
      gradient_.tallest = std::max(gradient_.tallest, slab.height);
      gradient_.widest = std::max(gradient_.widest, slab.width);
    }
  }
  slabs_ = engine.upload(slabs);
  sums_ = engine.upload(sums);
  gradient_.slabs = slabs_.data();
  gradient_.slab_count = static_cast<Index>(slabs.size());
  gradient_.total.sums = sums_.data();
  gradient_.total.count = static_cast<Index>(sums.size());
}

GroupedWeightGradient GroupedPlan::weight_gradient(float* gradients,
                                                   const GroupArrays& arrays) const {
  GroupedWeightGradient op = gradient_;
  op.total.gradients = gradients;
  op.arrays = arrays;
  return op;
}

}  // namespace cugat
