// A layout with a number of rows for each set: where all of a batch lies, and its grouped products.
#pragma once

#include "host/model/tables/table_tensors.h"
#include "kernels/base/tables/grouped_plan.h"

namespace cugat {

/// It never changes once it is made, so every batch of these sizes shares it.
class TablePlan {
 public:
  /// The GroupArrays of a block. The encoder reads its two inputs from the second and the third.
  enum Array : Index { kRows, kValues, kOfSources, kOfTargets, kOwn };
  static constexpr Array kFeatures = kValues, kContext = kOfSources;

  /// What a block reads and writes. Each is the first of all the batch's.
  struct Layer {
    Index rows = 0;  ///< That it updates.
    Index source_slots = 0, target_slots = 0;
    GroupedPlan products;
  };

  TablePlan(Engine& engine, const Schema& schema, const TableTensors& tensors,
            const std::vector<Index>& set_rows);

  BatchSlots slots() const {
    return {sets_.data(), bundles_.data(), static_cast<Index>(sets_.size()),
            static_cast<Index>(bundles_.size())};
  }
  Index rows() const { return sets.back().first_row; }

  /// Each of these ends with one more, which holds the totals.
  std::vector<BatchSet> sets;
  std::vector<Bundle> bundles;
  std::optional<GroupedPlan> encoder;
  std::vector<Layer> layers;

 private:
  void place(const Schema& schema, const TableLayout& layout, const std::vector<Index>& set_rows);
  Index rows_of_set(Index set) const { return sets[set + 1].first_row - sets[set].first_row; }
  std::vector<Product> encoder_products(const TableTensors& tensors) const;
  std::vector<Product> block_products(const TableTensors& tensors, int block) const;

  Buffer<BatchSet> sets_;
  Buffer<Bundle> bundles_;
};

}  // namespace cugat
