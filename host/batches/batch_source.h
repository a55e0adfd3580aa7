// Where a run's batches come from. A source never changes once it is set up, so runs share it.
#pragma once

#include "host/batches/device_labels.h"
#include "host/batches/stored_matrix.h"
#include "host/model/network.h"
#include "kernels/base/batching/batch_builder.h"

namespace cugat {

struct BatchRequest {
  Purpose purpose = Purpose::train;
  Index number = 0;                 ///< Which of a fixed source's batches.
  const RunState* state = nullptr;  ///< Any other source reads the step's number here.
  BatchFor when = BatchFor::this_step;
  float* validation_logits = nullptr;  ///< Where validation's batches store their logits.
};

/// How an epoch is judged from the rows that its validation steps store.
struct EpochScoring {
  float* stored = nullptr;  ///< BatchRequest::validation_logits.
  std::size_t floats = 0;   ///< Its size.
  std::vector<Operation> operations;
};

class BatchSource {
 public:
  virtual ~BatchSource() = default;

  /// Whether its batches already lie on the device, so that there is nothing to fill.
  virtual bool fixed() const = 0;
  /// The number of batches in an epoch's training, or in its validation.
  virtual Index steps(Purpose purpose) const = 0;
  /// Gives `builder` the operations that fill a batch. The view holds once they have run.
  virtual BatchView batch(BatchBuilder& builder, const BatchRequest& request) const = 0;
  /// Takes its arrays from `arena`. `validation` are the options of those steps' passes. A fixed
  /// source needs none, as its one pass takes the metrics itself.
  virtual EpochScoring scoring(Engine& /*engine*/, const Network& /*network*/,
                               const PassOptions& /*validation*/, Arena& /*arena*/) const {
    return {};
  }

  /// Whether a step gathers rows from host memory.
  virtual bool reads_host() const { return false; }
  /// The matrix that steps gather their features from, if there is one.
  virtual StoredMatrix* features() { return nullptr; }
  /// About how often each row of `features` is gathered.
  virtual std::span<const Index> uses() const { return {}; }
};

}  // namespace cugat
