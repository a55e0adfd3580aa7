// Lays one run out in device memory, records its work, and replays that. The counters are on the
// device, so the host only counts replays.
//
// Fixed batches make one recording of a whole epoch. A small graph waits for its chain of launches,
// and the validation of one epoch and the first pass of the next read the same parameters. So on a
// GPU they overlap, which leaves only the gradients a step ahead:
//
//   plain:       pass, Adam, validation, keep
//   overlapped:  Adam -+- validation, keep -+
//                      +- the next pass ----+
//
// Any other source makes a recording for each kind of step, and one that scores the validation. To
// fill a batch is a long chain of small launches. So on a GPU two batches take turns, and each step
// fills that of the next, be it of training, of validation or of the next epoch:
//
//   plain:       fill, pass, Adam, count
//   overlapped:  -+- pass, Adam ---------------------------+- count
//                 +- hop 1 -+- hop 2 -+- plans, gathers ---+
//                           +---------+- transposes -------+
#pragma once

#include <map>
#include <optional>

#include "host/batches/batch_source.h"
#include "host/train/streams.h"

namespace cugat {

/// What an executor runs. All of it must outlive the executor.
struct TrainingSetup {
  const Network& network;
  const BatchSource& batches;
  const TrainOptions& options;
  bool overlaps;
};

/// A run's state on the device.
struct RunArrays {
  RunState *state, *ahead;  ///< See Adam::ahead.
  float *parameters, *gradients, *means, *squares, *best;
  EpochRecord* history;
  float* averages;  ///< Null unless the recipe averages the parameters.

  /// The parameters that are validated and kept.
  float* judged() const { return averages != nullptr ? averages : parameters; }
};

class Executor {
 public:
  /// Over null `memory` it only finds `bytes` and `can_share`.
  Executor(Engine& engine, const TrainingSetup& setup, std::byte* memory);

  std::size_t bytes() const { return bytes_; }
  /// Whether its launches could serve other runs too. cuBLAS, a sort, the staged kernels and the
  /// filling of batches serve one model at a time.
  bool can_share() const { return can_share_; }

  const RunArrays& arrays() const { return arrays_; }
  const Schedule& schedule() const { return schedule_; }
  /// The pieces in which an epoch can be enqueued. One of fixed batches is a single piece.
  Index steps() const { return training_steps_; }
  /// The epoch of fixed batches.
  const Plan& epoch() const { return plans_.begin()->second; }
  /// Whether the gradients are those of the next step.
  bool runs_ahead() const { return !ahead_.empty(); }

  /// As Engine::record, it may run a step of each purpose and the scoring once.
  void record(Streams& streams);
  /// Call it once the run's arrays are set. Throws Error if an epoch has no such step.
  void continue_from(Index step);
  /// An epoch's last step brings its validation.
  void enqueue(std::int64_t count);

 private:
  /// Which batch a step reads: a fixed source's, or else one of the two blocks that are filled.
  struct Place {
    Purpose purpose;
    Index number;
    auto operator<=>(const Place&) const = default;
  };
  /// Steps of one kind share a recording.
  struct Kind {
    Place own;
    std::optional<Place> next;  ///< The batch that it fills, unless that is its own.
    auto operator<=>(const Kind&) const = default;
  };
  /// A batch, and the pass that reads it.
  struct Slot {
    std::map<BatchFor, BatchBuilder> fills;
    std::optional<LivePass> pass;
    Plan first_fill;  ///< For when no step has come before.
  };

  /// Positions count the steps of two epochs, with their validation. Then the kinds repeat.
  Index positions() const { return 2 * (training_steps_ + validation_steps_); }
  Place place_at(Index position) const;
  Kind kind_at(Index position) const;

  void lay_out(Arena& arena, bool binds);
  PassOptions pass_options(const Place& place) const;
  Sequence optimizer(Index batch = 0, RunState* ahead = nullptr) const;
  Step keeper() const;
  Plan plan_epoch();
  Plan plan_step(const Kind& kind);
  void add_fill(Plan& plan, const BatchBuilder& batch, bool beside) const;
  void replay(const char* name);

  Engine& engine_;
  TrainingSetup setup_;
  bool fixed_;
  Index training_steps_, validation_steps_;
  std::size_t bytes_ = 0;
  bool can_share_ = false;

  RunArrays arrays_{};
  Schedule schedule_;
  EpochScoring figures_;
  std::byte *workspace_ = nullptr, *transposes_workspace_ = nullptr;  ///< A pass has its own.

  std::map<Place, Slot> slots_;
  std::map<Kind, Plan> plans_;
  Sequence ahead_;  ///< The pass that an overlapped epoch expects to have run.
  Plan scoring_;

  Streams* streams_ = nullptr;
  std::map<Kind, std::function<void()>> recorded_;
  std::function<void()> recorded_scoring_;
  Index position_ = 0;
  bool filled_ = false;  ///< Whether a step has filled the batch of that position.
};

}  // namespace cugat
