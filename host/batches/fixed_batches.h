// The batches of labelled nodes with no sampling: the whole graph, or a few graphs at a time. Each
// is cut down to the rows that can reach its scored nodes.
#pragma once

#include "cugat/trainer.h"
#include "host/batches/batch_source.h"
#include "host/batches/fixed_batch.h"

namespace cugat {

class FixedBatches final : public BatchSource {
 public:
  /// `validating` is the part of the data that validates.
  FixedBatches(Engine& engine, const PreparedData& prepared, const TrainOptions& options,
               Split validating);

  bool fixed() const override { return true; }
  Index steps(Purpose purpose) const override {
    return purpose == Purpose::train ? static_cast<Index>(training.size()) : 1;
  }
  BatchView batch(BatchBuilder& /*builder*/, const BatchRequest& request) const override {
    return request.purpose == Purpose::train ? training[request.number] : *validation;
  }
  const DeviceLabels& validation_labels() const override { return validation->device_labels; }

  std::vector<FixedBatch> training;
  std::optional<FixedBatch> validation;
};

}  // namespace cugat
