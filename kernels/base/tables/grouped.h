// Many products with weights of their own, as one operation. Their sizes and places are lists in
// device memory, so the launches do not grow with a schema. grouped_plan.h makes the lists.
#pragma once

#include <cstdint>

#include "kernels/base/runtime/extent.h"

namespace cugat {

/// The last of `count` records whose `first` is at most `index`. Those must rise from 0.
template <class Record>
CUGAT_PORTABLE const Record& record_holding(const Record* records, Index count,
                                            Index Record::* first, Index index) {
  Index low = 0;
  for (Index high = count - 1; low < high;) {
    const Index middle = high - (high - low) / 2;
    if (records[middle].*first <= index) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return records[low];
}

/// A row-major matrix within one of the GroupArrays.
struct MatrixPlace {
  Index array = 0;
  std::int64_t offset = 0;

  auto operator<=>(const MatrixPlace&) const = default;
};

/// The arrays that the products read and write. The gradient of array a is array a + kCount.
struct GroupArrays {
  static constexpr Index kCount = 5;

  float* arrays[2 * kCount]{};

  CUGAT_PORTABLE float* at(const MatrixPlace& place) const {
    return arrays[place.array] + place.offset;
  }
};

/// input[rows, depth] weight[depth, columns]
struct ProductTerm {
  MatrixPlace input;
  std::int64_t weight = 0;
  std::int64_t scratch = -1;  ///< If the weight is stored transposed: where a CPU may turn it.
  Index depth = 0;
  Index columns = 0;

  CUGAT_PORTABLE bool transposed() const { return scratch >= 0; }
};

/// output[rows, columns] = the sum of its terms, in their order
struct ProductGroup {
  MatrixPlace output;
  Index rows = 0;
  Index columns = 0;
  Index first_term = 0, end_term = 0;
  Index first_tile = 0;
};

/// A row's result does not depend on its place, or on any other row.
struct GroupedProduct {
  static constexpr bool kUsesWorkspace = true;
  static constexpr Index kTileRows = 64;

  const ProductGroup* groups = nullptr;  ///< None is empty.
  const ProductTerm* terms = nullptr;
  Index group_count = 0, term_count = 0, tiles = 0;
  Index widest = 0;  ///< Of the groups' columns.
  std::int64_t scratch_floats = 0;
  const float* weights = nullptr;
  GroupArrays arrays;

  CUGAT_PORTABLE const ProductGroup& group_of(Index tile) const {
    return record_holding(groups, group_count, &ProductGroup::first_tile, tile);
  }
};

/// Some rows' share of a weight's gradient: partial[height, width] = left^T right.
struct GradientSlab {
  MatrixPlace left, right;  ///< [rows, height] and [rows, width]
  std::int64_t partial = 0;
  Index rows = 0, height = 0, width = 0;
};

/// A weight's gradient is the sum of its slabs' partials, which follow each other.
struct GradientSum {
  std::int64_t weight = 0, partials = 0;
  Index size = 0, slabs = 0;
  Index first_element = 0;  ///< The sizes of the weights before it.
};

/// Adds up each element's partials in order, once all slabs are done.
struct FinishGradients {
  const GradientSum* sums = nullptr;
  Index count = 0, elements = 0;
  const float* partials = nullptr;
  float* gradients = nullptr;

  CUGAT_PORTABLE Extent extent() const { return {elements}; }
  CUGAT_PORTABLE void visit(Index element) const {
    const GradientSum sum = record_holding(sums, count, &GradientSum::first_element, element);
    const Index at = element - sum.first_element;
    float total = 0.0F;
    for (std::int64_t slab = 0; slab < sum.slabs; ++slab)
      total += partials[sum.partials + slab * sum.size + at];
    gradients[sum.weight + at] = total;
  }
};

struct GroupedWeightGradient {
  static constexpr bool kUsesWorkspace = true;

  const GradientSlab* slabs = nullptr;
  Index slab_count = 0;
  Index tallest = 0, widest = 0;  ///< Of the slabs' results.
  std::int64_t partial_floats = 0;
  FinishGradients total;  ///< Its `partials` are the workspace.
  GroupArrays arrays;
};

}  // namespace cugat
