// A database on the device: each direction's sources in the order of time, and the scaled features.
#pragma once

#include "cugat/database.h"
#include "host/model/batch_view.h"
#include "host/model/tables/table_plan.h"
#include "kernels/base/batching/batch_builder.h"

namespace cugat {

/// Each row's sources in that direction, rising, and so oldest first.
Csr sources_along(const Database& database, const Direction& direction);

class StoredDatabase {
 public:
  /// All three must outlive it. Throws Error if the data is not of the schema.
  StoredDatabase(Engine& engine, const Database& data, const Schema& of_model,
                 const TableTensors& of_network);

  const Database& database;
  const Schema& schema;
  const TableTensors& tensors;

  const DatabaseRows& rows() const { return rows_; }
  Index first_node(Index table) const { return first_nodes_[table]; }
  /// A direction's sources on the host, as rows of their table. It has none while it is hidden.
  Csr download(Engine& engine, Index direction) const;
  /// Hides those directions of the layout, and shows all others.
  void hide(Engine& engine, const std::vector<bool>& directions);

  /// Gives the batch the inputs of the forest's rows.
  void attach(BatchBuilder& builder, const TablePlan& plan, const Forest& forest, bool gradients,
              BatchView& batch) const;

 private:
  struct Inputs {
    Buffer<Index> offsets, columns;
    Buffer<float> values;
  };
  /// Of a wide table's non-zero inputs.
  struct Entries {
    Index longest = 0, all = 0;
  };

  void store_times(Engine& engine);
  void store_directions(Engine& engine);
  Inputs store_inputs(Engine& engine, bool wide);

  std::vector<Index> first_nodes_;  ///< [tables + 1]
  std::vector<StoredDirection> host_directions_;
  std::vector<Entries> wide_entries_;
  DatabaseRows rows_;
  Buffer<double> times_;
  Buffer<StoredDirection> directions_;
  Buffer<Index> offsets_, sources_;
  Inputs narrow_, wide_;
};

}  // namespace cugat
