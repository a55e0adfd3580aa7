// The batches of a ranker of links. A training step hides some links, and names the nodes that its
// two losses need. Validation's steps only store every node's vectors, which a Ranker then lists
// by.
#pragma once

#include "host/batches/drawn_batches.h"
#include "host/batches/fixed_batches.h"
#include "host/tasks/links/evaluation_pairs.h"
#include "host/tasks/links/ranker.h"

namespace cugat {

class RankerBatches final : public DrawnBatches {
 public:
  /// What an epoch is judged by.
  struct Validation {
    LabelledPairs pairs;
    EvaluationLists lists;
  };

  RankerBatches(Engine& engine, const PreparedData& prepared, const TrainOptions& options,
                const Links& trained, const Validation& validation)
      : RankerBatches(engine, prepared, options, trained, validation,
                      training_order(trained, prepared.model.readout.timed)) {}

  EpochScoring scoring(Engine& engine, const Network& network, const PassOptions& validation,
                       Arena& arena) const override;

 private:
  RankerBatches(Engine& engine, const PreparedData& prepared, const TrainOptions& options,
                const Links& trained, const Validation& validation,
                const std::vector<Index>& order);

  void store_links(Engine& engine, const Links& trained, const std::vector<Index>& order);
  void size_steps(const Recipe& recipe, const Links& trained);
  void store_validation(Engine& engine, const PreparedData& prepared, const Validation& validation);

  BatchView fill(BatchBuilder& builder, const Picked& picked) const override;
  RankingBatch plan_ranking(BatchBuilder& builder, const PickRankingStep& pick) const;

  const Model& model_;
  std::vector<Index> fanout_;
  LinkGraph graph_;
  PickRankingStep picker_;  ///< It points into the buffers that follow.
  Buffer<Index> ends_, pool_, target_offsets_, graph_at_, group_of_entry_;
  Buffer<std::uint8_t> both_ways_, roles_;
  /// For each place, its node, or without a fan-out its row of `whole_`.
  Buffer<Index> seeds_;
  float possible_pairs_ = 0;

  std::optional<FixedBatch> whole_;
  Buffer<Index> entry_rows_;

  std::optional<Queries> queries_;
  Buffer<Index> stored_rows_;  ///< Where validation's steps store each place's vectors.
  Buffer<Index> held_out_offsets_, held_out_;
};

}  // namespace cugat
