// A database with no times as one batch that never changes.
#pragma once

#include "host/batches/tables/stored_database.h"
#include "host/model/preprocess/prepared_data.h"

namespace cugat {

/// Its first rows are those of the labelled table.
class WholeDatabase {
 public:
  /// With `gradients`, the transposes are built too. It does not need `stored` afterwards.
  WholeDatabase(Engine& engine, const StoredDatabase& stored, bool gradients);
  WholeDatabase(const WholeDatabase&) = delete;
  WholeDatabase& operator=(const WholeDatabase&) = delete;

  /// Gives the batch the labels that `prepared` shows, if its model reads any.
  void show_labels(Engine& engine, const PreparedData& prepared);

  const TablePlan plan;
  BatchView batch;
  std::shared_ptr<const Topology> slots;  ///< From source slots to target slots.

 private:
  void fill_inputs(Engine& engine, const StoredDatabase& stored, bool gradients);

  Buffer<std::byte> inputs_;
  Buffer<float> known_labels_;
  std::vector<GraphPlan> layers_;
};

}  // namespace cugat
