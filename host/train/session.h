// One run at a time: its memory, and its epoch, recorded once.
//
//   const Job job(dataset, options);
//   Session session(job);
//   session.start(seed);
//   session.enqueue_epochs(100);
//   const RunState state = session.look();
#pragma once

#include <functional>
#include <vector>

#include "host/model/pass.h"
#include "host/train/epoch.h"
#include "host/train/job.h"
#include "host/train/steps.h"

namespace cugat {

/// All that a run's future depends on.
struct Snapshot {
  RunState state;
  Tensors parameters, best, means, squares;
  std::vector<EpochRecord> history;
};

class Session {
 public:
  /// The job must outlive it. On the CPU, `threads` replaces the job's number unless it is 0.
  /// Throws Error, before it allocates, if the memory is not there.
  explicit Session(const Job& job, int threads = 0);
  /// For a Cohort, which records the epoch and enqueues it. The job must have fixed batches.
  Session(const Job& job, std::shared_ptr<Streams> streams);

  /// The device memory of one session.
  static std::size_t bytes(const Job& job);
  /// Whether the job suits a Cohort. cuBLAS, a sort, the staged kernels and the making of batches
  /// serve one model at a time, so runs that need them do better on a stream each.
  static bool shares_launches(const Job& job);

  void start(std::uint64_t seed);
  void restore(const Snapshot& snapshot);

  /// On a GPU this returns at once. Epochs after the run has stopped change nothing.
  void enqueue_epochs(int count) { enqueue_steps(std::int64_t{count} * steps()); }
  /// The pieces in which an epoch can be enqueued. One of fixed batches is a single piece.
  Index steps() const { return steps_ ? schedule_.batches : 1; }
  void enqueue_steps(std::int64_t count);

  // These wait for the epochs.
  RunState look();
  std::vector<EpochRecord> history(int first, int count);
  Tensors best() { return tensors_at(arrays_.best); }
  Tensors parameters() { return tensors_at(arrays_.parameters); }
  /// Of the last step, without the L2 term. On a GPU, only TrainOptions::eager is sure to keep
  /// them.
  Tensors gradients();
  /// Of the kept parameters, for the scored nodes of Job::batch.
  std::vector<float> kept_logits(Split split);
  Snapshot snapshot();

  const Schedule& schedule() const { return schedule_; }
  const EpochPlan& plan() const { return plan_; }
  /// For timing: on a GPU it is a cuda::CudaEngine, whose stream the epochs run on.
  Engine& backend() { return streams_->main(); }

 private:
  struct Arrays {
    Arrays(const Job& job, std::byte* block);

    RunState *state, *ahead;  ///< See Adam::ahead.
    float *parameters, *gradients, *means, *squares, *best;
    EpochRecord* history;
    std::byte* scratch;  ///< The rest of the block.
    std::size_t bytes;   ///< Before the scratch.
  };
  static PassOptions training_options(const Job& job, const Arrays& arrays);
  struct Passes {
    Passes(Engine& engine, const Job& job, const Arrays& arrays);

    std::size_t scratch_bytes = 0;
    std::vector<Pass> training;
    std::optional<Pass> validation;
    std::optional<Pass> kept_validation, kept_test;  ///< With the kept parameters.
  };

  Adam optimizer() const;
  KeepBest keeper() const;
  void plan_epoch(const Passes& passes);
  void set_state(const RunState& state);
  void upload(float* device, const std::vector<float>& values);
  Tensors tensors_at(const float* device);

  const Job& job_;
  std::shared_ptr<Streams> streams_;
  Buffer<std::byte> block_;
  Arrays arrays_;
  Schedule schedule_;

  // For fixed batches,
  std::optional<Pass> kept_validation_, kept_test_;
  EpochPlan plan_;
  std::function<void()> epoch_;
  // or for a Supply.
  std::optional<Steps> steps_;
};

}  // namespace cugat
