// A whole data set's edges and inputs, kept so that batches can be cut from them on the device.
#pragma once

#include <functional>
#include <optional>

#include "host/batches/stored_matrix.h"
#include "host/model/batch_view.h"
#include "host/model/preprocess/prepared_data.h"
#include "kernels/base/batching/batch_builder.h"

namespace cugat {

/// A CSR pattern on the device, with what the host must know to bound a batch of its rows.
struct StoredRows {
  StoredRows() = default;
  /// `host` is in host memory. A CPU engine keeps that memory, and a GPU copies it.
  StoredRows(Engine& engine, Adjacency host);

  SourceGraph source() const {
    return {rows.rows(),    rows.entries(), rows.row_offsets.data(), rows.neighbours.data(),
            weights.data(), loops};
  }

  Adjacency rows;
  Buffer<float> weights;
  bool loops = false;
  RowLengths lengths;
  std::vector<Index> column_lengths;
  Index longest_column = 0;
};

/// What HiddenLinks calls the link between two nodes, or -1.
using LinkOf = std::function<Index(Index, Index)>;

/// The edges that a model attends over, with their inputs or fixed weights.
class StoredEdges {
 public:
  /// Stores the model's edges. Rows follow PreparedData::node_order. With `link_of`, it also finds
  /// the link of each edge.
  StoredEdges(Engine& engine, const PreparedData& prepared, const LinkOf& link_of = {});

  const StoredRows& graph() const { return graph_; }
  const Index* link_of_entry() const { return link_of_entry_.data(); }
  bool on_host() const { return inputs_.on_host(); }

  /// Gives the batch the edges of a sample: its last layer reads the first hop.
  void attach(BatchBuilder& builder, const Sample& sample, bool gradients, BatchView& batch) const;
  /// Gives all the batch's layers the same rows and edges.
  void attach(BatchBuilder& builder, const EdgeList& list, Extent rows, Extent edges,
              bool gradients, BatchView& batch) const;

 private:
  void attach_values(BatchBuilder& builder, const EdgeList& list, Extent edges,
                     BatchView& batch) const;
  std::optional<Index> longest_outgoing(bool gradients) const {
    return gradients ? std::optional(graph_.longest_column) : std::nullopt;
  }

  std::size_t layers_;
  StoredRows graph_;
  StoredMatrix inputs_;
  Buffer<Index> link_of_entry_;
};

/// The inputs of all nodes, and the training labels if the model reads them.
class StoredNodes {
 public:
  StoredNodes(Engine& engine, const PreparedData& prepared, bool half);

  StoredMatrix& widest() { return unscaled_.store().columns > 0 ? unscaled_ : dense_; }
  bool on_host() const { return unscaled_.on_host() || dense_.on_host() || labels_.on_host(); }

  /// Gives the batch these nodes' inputs.
  void attach(BatchBuilder& builder, const Index* nodes, Extent rows, bool gradients,
              BatchView& batch) const;

 private:
  Index columns_;
  StoredMatrix unscaled_, dense_, labels_;  ///< A batch has the first two side by side.
  std::optional<StoredRows> sparse_;
};

}  // namespace cugat
