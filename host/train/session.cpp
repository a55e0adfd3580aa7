#include "host/train/session.h"

#include <algorithm>

#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

std::shared_ptr<Streams> own_streams(const Job& job, int threads) {
  Execution execution = job.options.execution;
  if (threads != 0) execution.threads = threads;
  return std::make_shared<Streams>(execution);
}

Buffer<std::byte> allocate(Engine& backend, std::size_t bytes) {
  require_memory("training", static_cast<double>(bytes), backend.free_bytes());
  return backend.allocate<std::byte>(bytes);
}

Schedule schedule_of(const Job& job, RunState* state, EpochRecord* history) {
  return {state,
          history,
          job.options.recipe.epochs,
          job.options.recipe.patience,
          job.updates(),
          job.options.recipe.select,
          job.options.recipe.loss_after_perfect};
}

}  // namespace

Session::Arrays::Arrays(const Job& job, std::byte* block) {
  Arena arena(block);
  state = arena.take<RunState>(1);
  ahead = arena.take<RunState>(1);
  for (float** flat : {&parameters, &gradients, &means, &squares, &best}) {
    *flat = arena.take<float>(job.network.tensors.size());
  }
  history = arena.take<EpochRecord>(job.options.recipe.epochs);
  scratch = arena.take<std::byte>(0);
  bytes = arena.bytes();
}

PassOptions Session::training_options(const Job& job, const Arrays& arrays) {
  const Recipe& recipe = job.options.recipe;
  return {.purpose = Purpose::train,
          .kernels = job.options.execution.kernels,
          .parameters = arrays.parameters,
          .schedule = schedule_of(job, arrays.state, arrays.history),
          .gradients = arrays.gradients,
          .dropout = {recipe.input_dropout, recipe.attention_dropout, recipe.feature_dropout,
                      recipe.block_dropout},
          .precision = job.options.execution.precision};
}

Session::Passes::Passes(Engine& engine, const Job& job, const Arrays& arrays) {
  const PassOptions train = training_options(job, arrays);
  const PassOptions validate{.purpose = Purpose::validate,
                             .kernels = train.kernels,
                             .parameters = arrays.parameters,
                             .schedule = train.schedule,
                             .precision = train.precision};
  const std::size_t validation_bytes =
      Pass(engine, job.network, *job.validation, validate, nullptr).scratch_bytes();

  // The passes take turns with one scratch, apart from an overlapped validation.
  Arena arena(arrays.scratch);
  std::byte* const apart = arena.take_bytes(job.overlaps ? validation_bytes : 0);
  std::byte* const shared = arena.take_bytes(0);
  validation.emplace(engine, job.network, *job.validation, validate, apart);
  scratch_bytes = validation_bytes;
  const auto pass_over = [&](const Batch& batch, const PassOptions& options) {
    Pass pass(engine, job.network, batch, options, shared);
    scratch_bytes = std::max(scratch_bytes, arena.bytes() + pass.scratch_bytes());
    return pass;
  };
  const PassOptions kept{Purpose::predict, train.kernels, arrays.best};
  kept_validation = pass_over(*job.validation, kept);
  if (job.test) kept_test = pass_over(*job.test, kept);

  for (const Batch& batch : job.training) {
    PassOptions options = train;
    options.batch = static_cast<Index>(training.size());
    if (job.overlaps && options.batch == 0) options.schedule.state = arrays.ahead;
    training.push_back(pass_over(batch, options));
  }
}

std::size_t Session::bytes(const Job& job) {
  const Arrays sizes(job, nullptr);
  if (!job.supply) return sizes.bytes + Passes(*job.engine, job, sizes).scratch_bytes;
  return sizes.bytes +
         Steps(*job.engine, job, training_options(job, sizes), nullptr).scratch_bytes();
}

bool Session::shares_launches(const Job& job) {
  if (job.supply || job.engine->on_cpu()) return false;
  const Passes passes(*job.engine, job, Arrays(job, nullptr));
  return job.engine->can_share(passes.validation->steps()) &&
         job.engine->can_share(passes.training.front().steps());
}

Session::Session(const Job& job, std::shared_ptr<Streams> streams)
    : job_(job),
      streams_(std::move(streams)),
      block_(allocate(backend(), bytes(job))),
      arrays_(job, block_.data()),
      schedule_(schedule_of(job, arrays_.state, arrays_.history)) {
  // Recording may run the epoch once, so it must find numbers. The gaps between the gradients are
  // never written again.
  const std::vector<float> zeros(job.network.tensors.size());
  for (float* flat :
       {arrays_.parameters, arrays_.gradients, arrays_.means, arrays_.squares, arrays_.best}) {
    upload(flat, zeros);
  }
  set_state({});
  if (job.supply) return;
  const Passes passes(backend(), job, arrays_);
  kept_validation_ = passes.kept_validation;
  kept_test_ = passes.kept_test;
  plan_epoch(passes);
}

Session::Session(const Job& job, int threads) : Session(job, own_streams(job, threads)) {
  if (job.supply) {
    steps_.emplace(backend(), job, training_options(job, arrays_), arrays_.scratch)
        .record(optimizer(), keeper());
  } else {
    epoch_ = backend().record(streams_->epoch_of({&plan_}), job.options.eager);
  }
}

KeepBest Session::keeper() const {
  return {job_.network.tensors.trained_size(), arrays_.parameters, arrays_.best, arrays_.state};
}

Adam Session::optimizer() const {
  const Recipe& recipe = job_.options.recipe;
  const std::int64_t trained = job_.network.tensors.trained_size();
  return {.size = trained,
          .decayed = recipe.l2_first_layer_only ? job_.network.first_layer_size : trained,
          .parameters = arrays_.parameters,
          .gradients = arrays_.gradients,
          .means = arrays_.means,
          .squares = arrays_.squares,
          .learning_rate = recipe.learning_rate,
          .l2 = recipe.l2,
          .schedule = schedule_,
          .weight_decay = recipe.weight_decay};
}

void Session::plan_epoch(const Passes& passes) {
  for (Adam adam = optimizer(); const Pass& pass : passes.training) {
    const bool runs_ahead = job_.overlaps && adam.batch == 0;
    std::ranges::copy(pass.steps(), std::back_inserter(runs_ahead ? plan_.ahead : plan_.training));
    adam.ahead = runs_ahead ? arrays_.ahead : nullptr;
    plan_.training.push_back({adam, nullptr, "adam"});
    ++adam.batch;
  }
  plan_.validation = passes.validation->steps();
  plan_.validation.push_back({keeper(), nullptr, "keep"});
}

/// The parameters must be in place, since an overlapped run takes its next gradients now.
void Session::set_state(const RunState& state) {
  for (RunState* copy : {arrays_.state, arrays_.ahead})
    backend().copy_to_device(copy, &state, sizeof state);
  backend().enqueue(plan_.ahead);
}

Tensors Session::gradients() {
  if (!plan_.ahead.empty()) fail("the gradients are already those of the next step");
  return tensors_at(arrays_.gradients);
}

void Session::enqueue_steps(std::int64_t count) {
  if (steps_) return steps_->enqueue(count);
  for (; count > 0; --count) backend().annotate("epoch", epoch_);
}

void Session::upload(float* device, const std::vector<float>& values) {
  backend().copy_to_device(device, values.data(), values.size() * sizeof(float));
}

void Session::start(std::uint64_t seed) {
  std::vector<float> flat = job_.network.tensors.flatten(job_.first_tensors(seed));
  upload(arrays_.parameters, flat);
  upload(arrays_.best, flat);
  std::ranges::fill(flat, 0.0F);
  upload(arrays_.means, flat);
  upload(arrays_.squares, flat);
  if (steps_) steps_->continue_from(0);
  set_state({.seed = seed, .dropout_seed = dropout_seed(seed, 0)});
}

void Session::restore(const Snapshot& snapshot) {
  upload(arrays_.parameters, job_.network.tensors.flatten(snapshot.parameters));
  upload(arrays_.best, job_.network.tensors.flatten(snapshot.best));
  upload(arrays_.means, job_.network.tensors.flatten(snapshot.means));
  upload(arrays_.squares, job_.network.tensors.flatten(snapshot.squares));
  backend().copy_to_device(arrays_.history, snapshot.history.data(),
                           snapshot.history.size() * sizeof(EpochRecord));
  if (steps_) steps_->continue_from(snapshot.state.step);
  set_state(snapshot.state);
}

RunState Session::look() { return backend().download(arrays_.state, 1).front(); }

std::vector<EpochRecord> Session::history(int first, int count) {
  return backend().download(arrays_.history + first, count);
}

Tensors Session::tensors_at(const float* device) {
  return job_.network.tensors.unflatten(backend().download(device, job_.network.tensors.size()));
}

std::vector<float> Session::kept_logits(Split split) {
  const Pass& pass = split == Split::test ? *kept_test_ : *kept_validation_;
  backend().annotate("test", [&] { pass.enqueue(); });
  const Batch& batch = job_.batch(split);
  return rows_of(pass.logits(), batch.truth.outputs, batch.scored);
}

Snapshot Session::snapshot() {
  const RunState state = look();
  return {state,
          tensors_at(arrays_.parameters),
          best(),
          tensors_at(arrays_.means),
          tensors_at(arrays_.squares),
          history(0, state.epoch)};
}

}  // namespace cugat
