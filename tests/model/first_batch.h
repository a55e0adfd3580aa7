// The batch of a run's first training step, fixed or sampled, for a reference to read.
#pragma once

#include <vector>

#include "host/train/job.h"

namespace cugat::test {

/// A batch of labelled nodes with dense inputs, on the host.
struct HostBatch {
  /// Edge k runs from row `from[k]` to row `to[k]`, and has the number `ids[k]`.
  struct Graph {
    Index targets;
    std::vector<Index> from, to, ids;
  };

  Index rows;
  std::vector<float> inputs;  ///< [rows, padded inputs]
  std::vector<Graph> layers;
  std::vector<float> edge_inputs, edge_weights;  ///< By an edge's number.
  std::vector<Index> labels;                     ///< Of the first rows; -1 for none.
  double terms;                                  ///< What the summed loss is divided by.
};

struct FirstStep {
  Tensors gradients;
  std::vector<float> embeddings;  ///< Of the whole capacity. A row that was not computed is NaN.
  double written;                 ///< The share of the scratch memory.
};

class FirstBatch {
 public:
  /// The job must outlive it.
  explicit FirstBatch(const Job& job);

  const BatchView& view() const { return view_; }
  HostBatch download() const;
  /// A training pass over `batch`, which is view() or made from it. `edit` may change its steps.
  FirstStep step(Engine& engine, const BatchView& batch,
                 const std::function<void(Sequence&)>& edit = {}) const;
  /// The step's gradients if the dense products stay in fp32, whatever the job's precision.
  Tensors gradients_with_fp32_products() const;

 private:
  const Job& job_;
  Engine& engine_;
  Buffer<RunState> state_;
  Buffer<std::byte> memory_;
  BatchView view_;
};

}  // namespace cugat::test
