#include "host/train/steps.h"

#include <algorithm>

#include "host/train/row_budgets.h"

namespace cugat {

Steps::Steps(Engine& engine, const Job& job, const PassOptions& training, std::byte* scratch)
    : engine_(engine),
      job_(job),
      schedule_(training.schedule),
      overlaps_(job.supply->reads_host()) {
  const Supply& supply = *job.supply;
  const PassOptions predicting{.kernels = training.kernels,
                               .parameters = training.parameters,
                               .precision = training.precision};
  const auto options_for = [&](Purpose purpose) {
    return purpose == Purpose::train ? training : predicting;
  };
  Arena arena(scratch);
  Validate figures = supply.validation_answers().validation();
  figures.scored.logits = validation_logits_ =
      arena.take<float>(supply.validation_items(), figures.scored.width);
  judgement_ = judging(figures, supply.validation_answers().negatives(), schedule_);

  // Training and validation never run at once, so they share their memory.
  std::size_t batch_bytes = 0, pass_bytes = 0, workspace_bytes = 0;
  for (const Purpose purpose : {Purpose::train, Purpose::validate}) {
    BatchBuilder sizing(engine, nullptr);
    const Feed feed = supply.feed(sizing, purpose, nullptr);
    batch_bytes = std::max(batch_bytes, sizing.bytes());
    workspace_bytes = std::max(workspace_bytes, sizing.workspace_bytes());
    pass_bytes = std::max(
        pass_bytes,
        Pass(engine, job.network, feed.batch, options_for(purpose), nullptr).scratch_bytes());
  }
  for (const Operation& op : judgement_)
    workspace_bytes = std::max(workspace_bytes, engine.workspace_bytes(op));
  const std::array batches{arena.take_bytes(batch_bytes),
                           arena.take_bytes(overlaps_ ? batch_bytes : 0)};
  std::byte* const for_pass = arena.take_bytes(pass_bytes);
  workspace_ = arena.take_bytes(workspace_bytes);
  scratch_bytes_ = arena.bytes();
  if (scratch == nullptr) return;

  const auto bind = [&](Slot& slot, Purpose purpose, std::byte* memory) {
    for (const Index ahead : {0, 1}) {
      BatchBuilder builder(engine, memory);
      slot.feed = supply.feed(builder, purpose, schedule_.state, ahead);
      (ahead == 0 ? slot.fill : slot.fill_ahead) = builder.operations();
    }
    slot.pass.emplace(engine, job.network, slot.feed.batch, options_for(purpose), for_pass, [&] {
      return find_row_budgets(engine, supply, purpose, memory, workspace_);
    });
  };
  bind(training_[0], Purpose::train, batches[0]);
  bind(validation_, Purpose::validate, batches[0]);
  if (!overlaps_) return;
  bind(training_[1], Purpose::train, batches[1]);
  side_ = cuda_engine(job.options.execution);
}

void Steps::run(Engine& engine, const char* name, const std::vector<Operation>& operations) {
  engine.annotate(name, [&] {
    for (const Operation& op : operations) engine.enqueue(op, workspace_);
  });
}

void Steps::train(std::size_t slot, const Adam& adam) {
  if (overlaps_) {
    side_->follow(engine_);
    run(*side_, "next batch", training_[1 - slot].fill_ahead);
  } else {
    run(engine_, "batch", training_[slot].fill);
  }
  training_[slot].pass->enqueue();
  run(engine_, "adam", {adam});
  if (overlaps_) engine_.follow(*side_);
  engine_.enqueue(NextStep{schedule_.state, schedule_.batches}, nullptr);
}

void Steps::validate() {
  run(engine_, "batch", validation_.fill);
  const Flow& logits = validation_.pass->enqueue().output();
  const Feed& feed = validation_.feed;
  engine_.enqueue(StoreRows{feed.scored, logits.columns(), logits.values, nullptr, feed.first_item,
                            validation_logits_},
                  nullptr);
  engine_.enqueue(NextStep{schedule_.state, job_.supply->steps(Purpose::validate)}, nullptr);
}

void Steps::record(const Adam& adam, const KeepBest& keep) {
  const bool eager = job_.options.eager;
  if (overlaps_)
    first_fill_ = engine_.record([this] { run(engine_, "batch", training_[0].fill); }, eager);
  for (std::size_t slot = 0; slot < (overlaps_ ? 2 : 1); ++slot)
    training_steps_[slot] = engine_.record([this, slot, adam] { train(slot, adam); }, eager);
  validation_step_ = engine_.record([this] { validate(); }, eager);

  // The judgement's trial run must find numbers.
  const std::vector<float> zeros(static_cast<std::size_t>(job_.supply->validation_items()) *
                                 validation_.pass->pass().output().columns());
  engine_.copy_to_device(validation_logits_, zeros.data(), zeros.size() * sizeof(float));
  judgement_.emplace_back(keep);
  judge_ = engine_.record([this] { run(engine_, "judgement", judgement_); }, eager);
}

void Steps::continue_from(Index step) {
  if (step >= schedule_.batches) fail("the checkpoint is damaged: an epoch has no step ", step);
  next_ = step;
  filled_.reset();
}

void Steps::enqueue(std::int64_t count) {
  for (; count > 0; --count) {
    if (overlaps_ && !filled_) first_fill_();
    const std::size_t slot = filled_.value_or(0);
    engine_.annotate("training step", training_steps_[slot]);
    if (overlaps_) filled_ = 1 - slot;
    if (++next_ < schedule_.batches) continue;

    next_ = 0;
    filled_.reset();
    for (Index step = 0; step < job_.supply->steps(Purpose::validate); ++step)
      engine_.annotate("validation step", validation_step_);
    judge_();
  }
}

}  // namespace cugat
