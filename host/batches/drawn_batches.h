// Batches that each step cuts on the device from a stored data set. A step picks its items, which
// are nodes, graphs or pairs, and then a subclass adds the rows and the edges that they need.
#pragma once

#include <optional>

#include "cugat/trainer.h"
#include "host/batches/batch_source.h"
#include "host/batches/stored_graph.h"

namespace cugat {

class DrawnBatches : public BatchSource {
 public:
  bool fixed() const final { return false; }
  Index steps(Purpose purpose) const final { return items(purpose).order.steps; }
  BatchView batch(BatchBuilder& builder, const BatchRequest& request) const final;
  EpochScoring scoring(Engine& engine, const Network& network, const PassOptions& validation,
                       Arena& arena) const override;

  bool reads_host() const final { return edges_.on_host() || (nodes_ && nodes_->on_host()); }
  StoredMatrix* features() final { return nodes_ ? &nodes_->widest() : nullptr; }
  std::span<const Index> uses() const final { return edges_.graph().column_lengths; }

 protected:
  /// The nodes, graphs or pairs of an epoch's training or validation.
  struct Items {
    BatchOrder order;
    Buffer<Index> ids;
    std::optional<DeviceLabels> labels;
  };

  /// One step's share of the items, on the device.
  struct Picked {
    BatchOrder order;
    Extent count;
    const std::uint64_t* seed;  ///< For the step's other draws.
    bool training;
  };

  /// Stores the edges. With `link_of` it also finds the link of each, so that a step can hide it.
  DrawnBatches(Engine& engine, const PreparedData& prepared, const LinkOf& link_of = {})
      : edges_(engine, prepared, link_of) {}

  virtual BatchView fill(BatchBuilder& builder, const Picked& picked) const = 0;

  static BatchOrder order_of(std::size_t items, Index batch_size, bool shuffled);
  static Items labelled(Engine& engine, const PreparedData& prepared, const std::vector<Index>& ids,
                        Index batch_size, bool shuffled);
  /// Stores the labelled nodes or graphs as the items, and the nodes' inputs.
  void store_labelled(Engine& engine, const PreparedData& prepared, const TrainOptions& options,
                      Index batch_size, Split validating);
  /// Gives the ids of the step's items, `width` for each, and in training gives the batch its loss.
  Index* pick(BatchBuilder& builder, const Picked& picked, Index width, BatchView& batch) const;
  /// Gives the batch a sample around the seeds, and replaces those by their rows.
  void sample(BatchBuilder& builder, const Picked& picked, Index* seeds, Extent count,
              std::span<const Index> fanout, const HiddenLinks& hidden, BatchView& batch) const;

  StoredEdges edges_;
  std::optional<StoredNodes> nodes_;
  Items training_, validation_;

 private:
  const Items& items(Purpose purpose) const {
    return purpose == Purpose::train ? training_ : validation_;
  }
};

/// Labelled nodes, with a sample of their neighbours.
class SampledNodes final : public DrawnBatches {
 public:
  SampledNodes(Engine& engine, const PreparedData& prepared, const TrainOptions& options,
               Index batch_size, Split validating);

 private:
  BatchView fill(BatchBuilder& builder, const Picked& picked) const override;

  std::vector<Index> fanout_;
};

/// Labelled graphs, each of them whole.
class WholeGraphs final : public DrawnBatches {
 public:
  WholeGraphs(Engine& engine, const PreparedData& prepared, const TrainOptions& options,
              Index batch_size, Split validating);

 private:
  BatchView fill(BatchBuilder& builder, const Picked& picked) const override;

  Buffer<Index> graph_offsets_;
  RowLengths graph_nodes_, graph_edges_;
};

}  // namespace cugat
