// Batches of trees: each labelled row with the latest rows before its own time.
#pragma once

#include "host/batches/tables/stored_database.h"

namespace cugat {

class TreeSampler {
 public:
  /// What a batch's operations leave on the device, beside its view.
  struct Trees {
    BatchView batch;
    const Index* nodes = nullptr;  ///< [rows]
    ListTreeEdges edges;
  };

  /// A batch has `seeds` trees. `stored` must outlive the sampler.
  TreeSampler(Engine& engine, const StoredDatabase& stored, Index seeds);

  const TablePlan& plan() const { return plan_; }
  Index seeds() const { return plan_.sets[1].first_row; }
  /// Gives `builder` the operations that grow the trees of the data set's `items`.
  Trees sample(BatchBuilder& builder, const Index* items, bool gradients) const;

 private:
  ListTreeEdges grow(BatchBuilder& builder, const Forest& forest) const;

  const StoredDatabase& stored_;
  TablePlan plan_;
  Buffer<Index> item_nodes_;
  Buffer<double> item_times_;
};

}  // namespace cugat
