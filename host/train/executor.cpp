#include "host/train/executor.h"

#include <algorithm>
#include <array>

#include "host/batches/row_budgets.h"
#include "host/model/lists.h"

namespace cugat {

Executor::Executor(Engine& engine, const TrainingSetup& setup, std::byte* memory)
    : engine_(engine),
      setup_(setup),
      fixed_(setup.batches.fixed()),
      training_steps_(fixed_ ? 1 : setup.batches.steps(Purpose::train)),
      validation_steps_(fixed_ ? 0 : setup.batches.steps(Purpose::validate)) {
  const Recipe& recipe = setup.options.recipe;
  Arena arena(memory);
  arrays_.state = arena.take<RunState>(1);
  arrays_.ahead = arena.take<RunState>(1);
  for (float** flat :
       {&arrays_.parameters, &arrays_.gradients, &arrays_.means, &arrays_.squares, &arrays_.best})
    *flat = arena.take<float>(setup.network.tensors.size());
  if (recipe.average_weights) arrays_.averages = arena.take<float>(setup.network.tensors.size());
  arrays_.history = arena.take<EpochRecord>(recipe.epochs);
  schedule_ = {arrays_.state,
               arrays_.history,
               recipe.epochs,
               recipe.patience,
               setup.batches.steps(Purpose::train),
               recipe.select,
               recipe.loss_after_perfect,
               recipe.warm_up};

  if (fixed_) {
    for (Index batch = 0; batch < schedule_.batches; ++batch)
      slots_.try_emplace({Purpose::train, batch});
    slots_.try_emplace({Purpose::validate, 0});
  } else {
    for (Index position = 0; position < positions(); ++position)
      slots_.try_emplace(place_at(position));
    figures_ =
        setup.batches.scoring(engine, setup.network, pass_options({Purpose::validate, 0}), arena);
    scoring_.push_back({"scoring"});
    for (const Operation& op : std::exchange(figures_.operations, {}))
      scoring_.front().operations.push_back({op});
  }
  lay_out(arena, memory != nullptr);
  bytes_ = arena.bytes();
  if (memory == nullptr) return;

  for (Index position = 0; position < positions(); ++position) {
    const Kind kind = kind_at(position);
    if (!plans_.contains(kind)) plans_[kind] = fixed_ ? plan_epoch() : plan_step(kind);
  }
  if (fixed_) return;
  for (Step& step : scoring_.front().operations) step.workspace = workspace_;
  scoring_.front().operations.push_back(keeper());
}

/// Finds what the batches and their passes need. With `binds`, it then makes them there.
void Executor::lay_out(Arena& arena, bool binds) {
  const BatchSource& source = setup_.batches;
  const auto widen = [](std::size_t& most, std::size_t bytes) { most = std::max(most, bytes); };
  // Training and validation share their memory, unless they run at once.
  const auto scratch_of = [&](const Place& place) {
    return fixed_ && setup_.overlaps && place.purpose == Purpose::validate ? 1 : 0;
  };
  const auto block_of = [&](const Place& place) { return fixed_ ? 0 : place.number; };
  std::array<std::size_t, 2> batch_bytes{}, pass_bytes{}, workspace_bytes{};
  for (const Phase& phase : scoring_)
    widen(workspace_bytes[0], engine_.workspace_bytes(phase.operations));
  can_share_ = fixed_ && !binds;
  for (const auto& [place, slot] : slots_) {
    BatchBuilder sizing(engine_, nullptr);
    const Pass pass(engine_, setup_.network, source.batch(sizing, {place.purpose, place.number}),
                    pass_options(place), nullptr);
    widen(pass_bytes[scratch_of(place)], pass.scratch_bytes());
    widen(batch_bytes[block_of(place)], sizing.bytes());
    for (std::size_t index = 0; const Operation& op : sizing.operations())
      widen(workspace_bytes[sizing.transposes(index++) && setup_.overlaps ? 1 : 0],
            engine_.workspace_bytes(op));
    can_share_ = can_share_ && (place.number > 0 || engine_.can_share(pass.steps()));
  }
  const auto take = [&](const std::array<std::size_t, 2>& bytes) {
    return std::array{arena.take_bytes(bytes[0]), arena.take_bytes(bytes[1])};
  };
  const std::array blocks = take(batch_bytes), scratch = take(pass_bytes),
                   workspaces = take(workspace_bytes);
  if (!binds) return;

  workspace_ = workspaces[0];
  transposes_workspace_ = workspaces[setup_.overlaps ? 1 : 0];
  for (auto& [key, slot] : slots_) {
    const Place place = key;
    std::byte* const block = blocks[block_of(place)];
    BatchView batch;
    for (const BatchFor when : {BatchFor::this_step, BatchFor::next_step, BatchFor::next_epoch}) {
      BatchBuilder& builder = slot.fills.try_emplace(when, engine_, block).first->second;
      batch = source.batch(builder,
                           {place.purpose, place.number, arrays_.state, when, figures_.stored});
    }
    slot.pass.emplace(
        engine_, setup_.network, batch, pass_options(place), scratch[scratch_of(place)],
        [&] { return find_row_budgets(engine_, source, place.purpose, block, workspace_); });
    add_fill(slot.first_fill, slot.fills.at(BatchFor::this_step), false);
  }
}

PassOptions Executor::pass_options(const Place& place) const {
  const Execution& execution = setup_.options.execution;
  PassOptions options{
      .purpose = place.purpose,
      .kernels = execution.kernels,
      .parameters = place.purpose == Purpose::train ? arrays_.parameters : arrays_.judged(),
      .schedule = schedule_,
      .precision = execution.precision};
  if (place.purpose != Purpose::train) return options;
  options.gradients = arrays_.gradients;
  options.dropout = dropout_of(setup_.options.recipe);
  if (fixed_) options.batch = place.number;
  if (fixed_ && setup_.overlaps && place.number == 0) options.schedule.state = arrays_.ahead;
  return options;
}

Sequence Executor::optimizer(Index batch, RunState* ahead) const {
  const Recipe& recipe = setup_.options.recipe;
  const Network& network = setup_.network;
  const std::int64_t decayed =
      recipe.l2_first_layer_only ? network.first_layer_size : network.tensors.trained_size();
  Sequence steps;
  for (std::int64_t begin = 0; const ParameterGroup& group : network.groups) {
    steps.push_back({Adam{.size = group.end - begin,
                          .decayed = std::clamp(decayed, begin, group.end) - begin,
                          .parameters = arrays_.parameters + begin,
                          .gradients = arrays_.gradients + begin,
                          .means = arrays_.means + begin,
                          .squares = arrays_.squares + begin,
                          .learning_rate = recipe.learning_rate * group.rate,
                          .l2 = recipe.l2,
                          .schedule = schedule_,
                          .batch = batch,
                          .weight_decay = group.decays ? recipe.weight_decay : 0.0F,
                          .ahead = begin == 0 ? ahead : nullptr,
                          .averages = recipe.average_weights ? arrays_.averages + begin : nullptr},
                     nullptr, "adam"});
    begin = group.end;
  }
  return steps;
}

Step Executor::keeper() const {
  return {KeepBest{setup_.network.tensors.trained_size(), arrays_.judged(), arrays_.best,
                   arrays_.state},
          nullptr, "keep"};
}

Plan Executor::plan_epoch() {
  const auto pass_of = [&](const Place& place) { return slots_.at(place).pass->pass().steps(); };
  Phase training{"training"}, validation{"validation", pass_of({Purpose::validate, 0})};
  for (Index batch = 0; batch < schedule_.batches; ++batch) {
    const bool ahead = setup_.overlaps && batch == 0;
    extend(ahead ? ahead_ : training.operations, pass_of({Purpose::train, batch}));
    extend(training.operations, optimizer(batch, ahead ? arrays_.ahead : nullptr));
  }
  validation.operations.push_back(keeper());
  // The empty phases keep a plain plan in step with an overlapped one of the same group.
  if (!setup_.overlaps) return {training, {}, {}, validation};
  validation.stream = Stream::side;
  const Phase fork{.stream = Stream::side, .after = {Stream::main}}, join{.after = {Stream::side}};
  return {training, fork, {"training", ahead_}, validation, join};
}

/// If `beside`, the fill takes the two other streams, and each transpose waits only for its hop.
void Executor::add_fill(Plan& plan, const BatchBuilder& batch, bool beside) const {
  for (std::size_t index = 0; const Operation& op : batch.operations()) {
    const bool transposes = batch.transposes(index);
    const Stream stream = !beside ? Stream::main : transposes ? Stream::transposes : Stream::side;
    if (index++ == 0 || plan.back().stream != stream) {
      plan.push_back({beside ? "next batch" : "batch", {}, stream});
      if (stream == Stream::transposes) plan.back().after = {Stream::side};
    }
    plan.back().operations.push_back({op, transposes ? transposes_workspace_ : workspace_});
  }
}

Plan Executor::plan_step(const Kind& kind) {
  Slot& slot = slots_.at(kind.own);
  Plan plan = slot.first_fill;
  Phase count{"count", {{NextStep{arrays_.state, setup_.batches.steps(kind.own.purpose)}}}};
  if (kind.next) {
    plan = {{.stream = Stream::side, .after = {Stream::main}},
            {.stream = Stream::transposes, .after = {Stream::main}}};
    // Validation has the same batches in every epoch, so its first is also that of the next.
    const BatchFor when =
        kind.next->purpose == kind.own.purpose ? BatchFor::next_step : BatchFor::next_epoch;
    add_fill(plan, slots_.at(*kind.next).fills.at(when), true);
    count.after = {Stream::side, Stream::transposes};  // The fill reads the count.
  }
  plan.push_back({.pass = &*slot.pass});
  if (kind.own.purpose == Purpose::train) plan.push_back({"adam", optimizer()});
  plan.push_back(std::move(count));
  return plan;
}

Executor::Place Executor::place_at(Index position) const {
  const bool trains = position % (positions() / 2) < training_steps_;
  return {trains ? Purpose::train : Purpose::validate,
          setup_.overlaps && !fixed_ ? position % 2 : 0};
}

Executor::Kind Executor::kind_at(Index position) const {
  return {place_at(position),
          setup_.overlaps && !fixed_ ? std::optional(place_at(position + 1)) : std::nullopt};
}

void Executor::record(Streams& streams) {
  streams_ = &streams;
  const bool eager = setup_.options.eager;
  // The last step of each purpose is tried. Between them they do all that any other does.
  for (const Index position : {training_steps_ - 1, positions() / 2 - 1}) {
    const Kind kind = kind_at(position);
    if (recorded_.contains(kind)) continue;
    if (kind.next) streams.work_of({&slots_.at(kind.own).first_fill})();
    recorded_[kind] = engine_.record(streams.work_of({&plans_.at(kind)}), eager);
  }
  for (const auto& [kind, plan] : plans_) {
    if (recorded_.contains(kind)) continue;
    const std::function<void()> work = streams.work_of({&plan});
    recorded_[kind] = eager ? work : engine_.capture(work);
  }
  if (fixed_) return;
  // The scoring's trial run must find numbers.
  const std::vector<float> zeros(figures_.floats);
  engine_.copy_to_device(figures_.stored, zeros.data(), zeros.size() * sizeof(float));
  recorded_scoring_ = engine_.record(streams.work_of({&scoring_}), eager);
}

void Executor::continue_from(Index step) {
  if (step >= training_steps_) fail("the checkpoint is damaged: an epoch has no step ", step);
  position_ = step;
  filled_ = false;
  engine_.enqueue(ahead_);
}

void Executor::replay(const char* name) {
  const Kind kind = kind_at(position_);
  if (kind.next && !filled_) streams_->work_of({&slots_.at(kind.own).first_fill})();
  engine_.annotate(name, recorded_.at(kind));
  filled_ = true;
  position_ = (position_ + 1) % positions();
}

void Executor::enqueue(std::int64_t count) {
  for (; count > 0; --count) {
    replay(fixed_ ? "epoch" : "training step");
    if (place_at(position_).purpose == Purpose::train) continue;
    for (Index step = 0; step < validation_steps_; ++step) replay("validation step");
    recorded_scoring_();
  }
}

}  // namespace cugat
