// Where a run's batches come from. A source never changes once it is placed, so runs share it.
#pragma once

#include "host/batches/device_labels.h"
#include "host/batches/stored_matrix.h"
#include "host/model/stage.h"
#include "kernels/base/batching/batch_builder.h"

namespace cugat {

struct BatchRequest {
  Purpose purpose = Purpose::train;
  Index number = 0;                 ///< Which of a fixed source's batches.
  const RunState* state = nullptr;  ///< Any other source reads the step's number here.
  BatchFor when = BatchFor::this_step;
  float* validation_logits = nullptr;  ///< Where validation's batches gather theirs.
};

class BatchSource {
 public:
  virtual ~BatchSource() = default;

  /// Whether its batches already lie on the device, so that there is nothing to fill.
  virtual bool fixed() const = 0;
  /// The batches of an epoch's training, or of its validation.
  virtual Index steps(Purpose purpose) const = 0;
  /// Gives `builder` the operations that fill a batch. The view holds once they have run.
  virtual BatchView batch(BatchBuilder& builder, const BatchRequest& request) const = 0;
  /// Of all that validation scores, in the order in which its batches take it.
  virtual const DeviceLabels& validation_labels() const = 0;

  /// Whether a step gathers rows from host memory.
  virtual bool reads_host() const { return false; }
  /// The matrix that steps gather their features from, if there is one.
  virtual StoredMatrix* features() { return nullptr; }
  /// About how often each row of that is gathered.
  virtual std::span<const Index> uses() const { return {}; }
};

}  // namespace cugat
