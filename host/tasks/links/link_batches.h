// The batches of links. A training step predicts some links, against as many unlinked pairs, from
// the graph without them: either all the rest of it, or a sample around the pairs.
#pragma once

#include "host/batches/drawn_batches.h"
#include "host/batches/fixed_batches.h"
#include "host/tasks/links/evaluation_pairs.h"

namespace cugat {

class LinkBatches final : public DrawnBatches {
 public:
  /// A training step predicts `step_links` of `trained`. Without a fan-out, an epoch is one step.
  LinkBatches(Engine& engine, const PreparedData& prepared, const TrainOptions& options,
              const Links& trained, const LabelledPairs& validation, Index step_links);

 private:
  BatchView fill(BatchBuilder& builder, const Picked& picked) const override;
  Index* pick_links(BatchBuilder& builder, const BatchOrder& order, BatchView& batch) const;

  std::vector<Index> fanout_;
  PickLinks picker_;  ///< It points into the buffers that follow.
  Buffer<Index> offsets_, highs_, sources_, targets_, target_offsets_, graph_of_;
  Buffer<Ways> ways_;

  // Without a fan-out.
  std::optional<FixedBatch> whole_;
  Buffer<Index> entry_rows_;
  Buffer<Index> row_of_node_;  ///< Empty unless `whole_` is renumbered. Pairs are drawn as nodes.
};

}  // namespace cugat
