#include "host/train/session.h"

#include <algorithm>

#include "kernels/base/limits.h"

namespace cugat {
namespace {

std::unique_ptr<Engine> own_engine(const Job& job, int threads) {
  Execution execution = job.options.execution;
  if (threads != 0) execution.threads = threads;
  return execution.device == Device::cpu ? cpu_engine(execution) : cuda_engine(execution);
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
                      recipe.block_dropout}};
}

Session::Passes::Passes(Engine& engine, const Job& job, const Arrays& arrays) {
  PassOptions options{Purpose::predict, job.options.execution.kernels, arrays.best};
  const auto pass_over = [&](const Batch& batch) {
    return Pass(engine, job.network, batch, options, arrays.scratch);
  };
  kept_validation = pass_over(*job.validation);
  if (job.test) kept_test = pass_over(*job.test);

  options.purpose = Purpose::validate;
  options.parameters = arrays.parameters;
  options.schedule = schedule_of(job, arrays.state, arrays.history);
  validation = pass_over(*job.validation);

  options = training_options(job, arrays);
  for (const Batch& batch : job.training) {
    training.push_back(pass_over(batch));
    ++options.batch;
  }
}

std::size_t Session::Passes::scratch_bytes() const {
  std::size_t most =
      std::max(validation->scratch_bytes(), kept_test ? kept_test->scratch_bytes() : 0);
  for (const Pass& pass : training) most = std::max(most, pass.scratch_bytes());
  return most;
}

std::size_t Session::bytes(const Job& job) {
  const Arrays sizes(job, nullptr);
  if (!job.supply) return sizes.bytes + Passes(*job.engine, job, sizes).scratch_bytes();
  return sizes.bytes +
         Steps(*job.engine, job, training_options(job, sizes), nullptr).scratch_bytes();
}

Session::Session(const Job& job, int threads)
    : job_(job),
      engine_(own_engine(job, threads)),
      block_(allocate(*engine_, bytes(job))),
      arrays_(job, block_.data()),
      schedule_(schedule_of(job, arrays_.state, arrays_.history)) {
  // Recording may run the epoch once, so it must find numbers. The gaps between the gradients are
  // never written again.
  const std::vector<float> zeros(job.network.tensors.size());
  for (float* flat :
       {arrays_.parameters, arrays_.gradients, arrays_.means, arrays_.squares, arrays_.best}) {
    upload(flat, zeros);
  }
  const RunState fresh;
  backend().copy_to_device(arrays_.state, &fresh, sizeof fresh);
  if (job.supply) {
    steps_.emplace(*engine_, job, training_options(job, arrays_), arrays_.scratch)
        .record(optimizer(), keeper());
  } else {
    passes_.emplace(*engine_, job, arrays_);
    epoch_ = engine_->record([this] { run_epoch(); }, job.options.eager);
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

void Session::run_epoch() {
  Adam adam = optimizer();
  for (const Pass& pass : passes_->training) {
    engine_->annotate("training step", [&] {
      pass.enqueue();
      engine_->annotate("adam", [&] { engine_->enqueue(adam, nullptr); });
    });
    ++adam.batch;
  }
  engine_->annotate("validation", [&] {
    passes_->validation->enqueue();
    engine_->enqueue(keeper(), nullptr);
  });
}

void Session::enqueue_steps(std::int64_t count) {
  if (steps_) return steps_->enqueue(count);
  for (; count > 0; --count) engine_->annotate("epoch", epoch_);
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
  const RunState state{.seed = seed, .dropout_seed = dropout_seed(seed, 0)};
  backend().copy_to_device(arrays_.state, &state, sizeof state);
}

void Session::restore(const Snapshot& snapshot) {
  upload(arrays_.parameters, job_.network.tensors.flatten(snapshot.parameters));
  upload(arrays_.best, job_.network.tensors.flatten(snapshot.best));
  upload(arrays_.means, job_.network.tensors.flatten(snapshot.means));
  upload(arrays_.squares, job_.network.tensors.flatten(snapshot.squares));
  backend().copy_to_device(arrays_.history, snapshot.history.data(),
                           snapshot.history.size() * sizeof(EpochRecord));
  if (steps_) steps_->continue_from(snapshot.state.step);
  backend().copy_to_device(arrays_.state, &snapshot.state, sizeof snapshot.state);
}

RunState Session::look() { return backend().download(arrays_.state, 1).front(); }

std::vector<EpochRecord> Session::history(int first, int count) {
  return backend().download(arrays_.history + first, count);
}

Tensors Session::tensors_at(const float* device) {
  return job_.network.tensors.unflatten(backend().download(device, job_.network.tensors.size()));
}

std::vector<float> Session::kept_logits(Split split) {
  const Pass& pass = split == Split::test ? *passes_->kept_test : *passes_->kept_validation;
  engine_->annotate("test", [&] { pass.enqueue(); });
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
