#include "host/train/steps.h"

#include <algorithm>
#include <array>

#include "host/train/row_budgets.h"

namespace cugat {

Steps::Steps(Engine& engine, const Job& job, const PassOptions& training, std::byte* scratch)
    : engine_(engine),
      job_(job),
      schedule_(training.schedule),
      validation_steps_(job.supply->steps(Purpose::validate)) {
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
  for (Index position = 0; position < positions(); ++position)
    slots_.try_emplace(place_at(position));

  // Training and validation never run at once, so they share their memory.
  std::array<std::size_t, 2> batch_bytes{};
  std::size_t pass_bytes = 0, workspace_bytes = 0, transposer_bytes = 0;
  const auto widen = [](std::size_t& most, std::size_t bytes) { most = std::max(most, bytes); };
  for (const Purpose purpose : {Purpose::train, Purpose::validate}) {
    BatchBuilder sizing(engine, nullptr);
    const Feed feed = supply.feed(sizing, purpose, nullptr);
    for (std::size_t block = 0; block < batch_bytes.size(); ++block) {
      if (slots_.contains({purpose, block})) widen(batch_bytes[block], sizing.bytes());
    }
    for (std::size_t index = 0; const Operation& op : sizing.operations()) {
      const bool apart = sizing.transposes(index++) && job.overlaps;
      widen(apart ? transposer_bytes : workspace_bytes, engine.workspace_bytes(op));
    }
    widen(pass_bytes,
          Pass(engine, job.network, feed.batch, options_for(purpose), nullptr).scratch_bytes());
  }
  for (const Operation& op : judgement_) widen(workspace_bytes, engine.workspace_bytes(op));
  const std::array blocks{arena.take_bytes(batch_bytes[0]), arena.take_bytes(batch_bytes[1])};
  std::byte* const for_pass = arena.take_bytes(pass_bytes);
  workspace_ = arena.take_bytes(workspace_bytes);
  transposer_workspace_ = job.overlaps ? arena.take_bytes(transposer_bytes) : workspace_;
  scratch_bytes_ = arena.bytes();
  if (scratch == nullptr) return;

  for (auto& [place, slot] : slots_) {
    for (const BatchFor step : {BatchFor::this_step, BatchFor::next_step, BatchFor::next_epoch}) {
      BatchBuilder& builder =
          slot.fills.try_emplace(step, engine, blocks[place.block]).first->second;
      slot.feed = supply.feed(builder, place.purpose, schedule_.state, step);
    }
    const Place& at = place;
    slot.pass.emplace(engine, job.network, slot.feed.batch, options_for(at.purpose), for_pass, [&] {
      return find_row_budgets(engine, supply, at.purpose, blocks[at.block], workspace_);
    });
  }
  if (!job.overlaps) return;
  sampler_ = cuda_engine(job.options.execution);
  transposer_ = cuda_engine(job.options.execution);
}

Steps::Place Steps::place_at(Index position) const {
  const bool trains = position % (positions() / 2) < schedule_.batches;
  return {trains ? Purpose::train : Purpose::validate,
          job_.overlaps ? static_cast<std::size_t>(position % 2) : 0};
}

Steps::Kind Steps::kind_at(Index position) const {
  return {place_at(position), job_.overlaps ? std::optional(place_at(position + 1)) : std::nullopt};
}

void Steps::fill(const Place& place) {
  const BatchBuilder& batch = slots_.at(place).fills.at(BatchFor::this_step);
  engine_.annotate("batch", [&] {
    for (std::size_t index = 0; const Operation& op : batch.operations())
      engine_.enqueue(op, batch.transposes(index++) ? transposer_workspace_ : workspace_);
  });
}

void Steps::fork_fill(const Kind& kind) {
  // Validation has the same batches in every epoch, so its first is also that of the next.
  const BatchFor step =
      kind.next->purpose == kind.own.purpose ? BatchFor::next_step : BatchFor::next_epoch;
  const BatchBuilder& batch = slots_.at(*kind.next).fills.at(step);
  sampler_->follow(engine_);
  transposer_->follow(engine_);
  sampler_->annotate("next batch", [&] {
    for (std::size_t index = 0; index < batch.operations().size(); ++index) {
      const Operation& op = batch.operations()[index];
      if (!batch.transposes(index)) {
        sampler_->enqueue(op, workspace_);
        continue;
      }
      if (!batch.transposes(index - 1)) transposer_->follow(*sampler_);
      transposer_->enqueue(op, transposer_workspace_);
    }
  });
}

void Steps::step(const Kind& kind, const Adam& adam) {
  kind.next ? fork_fill(kind) : fill(kind.own);
  Slot& slot = slots_.at(kind.own);
  kind.own.purpose == Purpose::train ? train(slot, adam) : validate(slot);
  if (kind.next) {  // Dealing reads the count.
    engine_.follow(*sampler_);
    engine_.follow(*transposer_);
  }
  engine_.enqueue(NextStep{schedule_.state, job_.supply->steps(kind.own.purpose)}, nullptr);
}

void Steps::train(Slot& slot, const Adam& adam) {
  slot.pass->enqueue();
  engine_.annotate("adam", [&] { engine_.enqueue(adam, nullptr); });
}

void Steps::validate(Slot& slot) {
  const Flow& logits = slot.pass->enqueue().output();
  engine_.enqueue(StoreRows{slot.feed.scored, logits.columns(), logits.values, nullptr,
                            slot.feed.first_item, validation_logits_},
                  nullptr);
}

void Steps::judge() {
  engine_.annotate("judgement", [&] {
    for (const Operation& op : judgement_) engine_.enqueue(op, workspace_);
  });
}

void Steps::record(const Adam& adam, const KeepBest& keep) {
  const bool eager = job_.options.eager;
  // The last step of each purpose is tried. Between them they do all that any other does.
  const auto work_of = [&](const Kind& kind) { return [this, kind, adam] { step(kind, adam); }; };
  for (const Index position : {schedule_.batches - 1, positions() / 2 - 1}) {
    const Kind kind = kind_at(position);
    if (kind.next) fill(kind.own);
    recorded_[kind] = engine_.record(work_of(kind), eager);
  }
  for (Index position = 0; position < positions(); ++position) {
    const Kind kind = kind_at(position);
    if (recorded_.contains(kind)) continue;
    recorded_[kind] = eager ? work_of(kind) : engine_.capture(work_of(kind));
  }

  // The judgement's trial run must find numbers.
  const Slot& validation = slots_.at(place_at(schedule_.batches));
  const std::vector<float> zeros(static_cast<std::size_t>(job_.supply->validation_items()) *
                                 validation.pass->pass().output().columns());
  engine_.copy_to_device(validation_logits_, zeros.data(), zeros.size() * sizeof(float));
  judgement_.emplace_back(keep);
  recorded_judgement_ = engine_.record([this] { judge(); }, eager);
}

void Steps::continue_from(Index step) {
  if (step >= schedule_.batches) fail("the checkpoint is damaged: an epoch has no step ", step);
  position_ = step;
  filled_ = false;
}

void Steps::replay(const char* name) {
  const Kind kind = kind_at(position_);
  if (kind.next && !filled_) fill(kind.own);
  engine_.annotate(name, recorded_.at(kind));
  filled_ = true;
  position_ = (position_ + 1) % positions();
}

void Steps::enqueue(std::int64_t count) {
  for (; count > 0; --count) {
    replay("training step");
    if (place_at(position_).purpose == Purpose::train) continue;
    for (Index step = 0; step < validation_steps_; ++step) replay("validation step");
    recorded_judgement_();
  }
}

}  // namespace cugat
