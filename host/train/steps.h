// An epoch as replays of recorded steps: one for each training batch, one for each validation
// batch, and the judgement. The steps make the batches, so the host only counts.
//
// Making a batch is a long chain of small launches. So on a GPU two batches take turns, and each
// step makes that of the next one, be it of training, of validation or of the next epoch:
//
//   plain:       batch, pass, Adam, count
//   overlapped:  -+- pass, Adam ---------------------------+- count
//                 +- hop 1 -+- hop 2 -+- plans, gathers ---+
//                           +---------+- transposes -------+
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "host/model/live_pass.h"
#include "host/train/job.h"

namespace cugat {

class Steps {
 public:
  /// `training` is as for a Pass. Over null `scratch` it only finds its size.
  Steps(Engine& engine, const Job& job, const PassOptions& training, std::byte* scratch);

  std::size_t scratch_bytes() const { return scratch_bytes_; }

  /// As Engine::record, it may run a step of each purpose and the judgement once.
  void record(const Adam& adam, const KeepBest& keep);
  /// When the run's state has been set. Throws Error if an epoch has no such step.
  void continue_from(Index step);
  /// An epoch's last step brings its validation.
  void enqueue(std::int64_t count);

 private:
  /// Which batch a step reads: what for, and in which of the two blocks of memory.
  struct Place {
    Purpose purpose;
    std::size_t block;
    auto operator<=>(const Place&) const = default;
  };
  /// Steps of one kind share a recording.
  struct Kind {
    Place own;
    std::optional<Place> next;  ///< The batch that it makes, unless that is its own.
    auto operator<=>(const Kind&) const = default;
  };
  /// A batch, and the pass that reads it.
  struct Slot {
    std::map<BatchFor, BatchBuilder> fills;
    Feed feed;
    std::optional<LivePass> pass;
  };

  /// Positions count the steps of two epochs, with their validation. Then the kinds repeat.
  Index positions() const { return 2 * (schedule_.batches + validation_steps_); }
  Place place_at(Index position) const;
  Kind kind_at(Index position) const;

  void fill(const Place& place);
  void fork_fill(const Kind& kind);
  void step(const Kind& kind, const Adam& adam);
  void train(Slot& slot, const Adam& adam);
  void validate(Slot& slot);
  void judge();
  void replay(const char* name);

  Engine& engine_;
  const Job& job_;
  Schedule schedule_;
  Index validation_steps_;
  std::unique_ptr<Engine> sampler_, transposer_;  ///< The branches of an overlapped step.
  std::map<Place, Slot> slots_;
  Index position_ = 0;
  bool filled_ = false;  ///< Whether a step has made the batch of that position.
  float* validation_logits_ = nullptr;
  std::vector<Operation> judgement_;
  std::byte* workspace_ = nullptr;  ///< Not for the pass, which has its own.
  std::byte* transposer_workspace_ = nullptr;
  std::size_t scratch_bytes_ = 0;

  std::map<Kind, std::function<void()>> recorded_;
  std::function<void()> recorded_judgement_;
};

}  // namespace cugat
