// Running a network over related tables: in one pass, or a batch of trees at a time.
#pragma once

#include "host/batches/tables/stored_database.h"
#include "host/infer/inference.h"

namespace cugat {

/// It keeps the database on the device, for models that differ only in their tensors.
class TableInference {
 public:
  TableInference(Engine& engine, const PreparedData& prepared, const Network& network);

  /// Fills in the logits of `items`, and whichever of their embeddings and weights are wanted.
  void infer(const Inference& inference, std::span<const Index> items,
             Prediction& prediction) const;

  StoredDatabase& stored() { return stored_; }

 private:
  void infer_whole(const Inference& inference, std::span<const Index> items,
                   Prediction& prediction) const;
  void infer_trees(const Inference& inference, std::span<const Index> items,
                   Prediction& prediction) const;

  std::shared_ptr<const TableTensors> tensors_;
  StoredDatabase stored_;
};

}  // namespace cugat
