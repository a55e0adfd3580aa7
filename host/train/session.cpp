#include "host/train/session.h"

#include <algorithm>

#include "kernels/base/limits.h"

namespace cugat {
namespace {

static_assert(sizeof(EpochRecord) == Schedule::kRecordFloats * sizeof(float));

std::unique_ptr<Engine> own_engine(const Job& job, int threads) {
  Execution execution = job.options.execution;
  if (threads != 0) execution.threads = threads;
  return execution.device == Device::cpu ? cpu_engine(execution) : cuda_engine(execution);
}

Buffer<std::byte> allocate(Engine& backend, std::size_t bytes) {
  require_memory("training", static_cast<double>(bytes), backend.free_bytes());
  return backend.allocate<std::byte>(bytes);
}

Schedule schedule_of(const Job& job, RunState* state, float* history) {
  return {state, history, job.options.recipe.epochs, job.options.recipe.patience,
          static_cast<Index>(job.training.size())};
}

}  // namespace

Session::Arrays::Arrays(const Job& job, std::byte* block) {
  Arena arena(block);
  state = arena.take<RunState>(1);
  dropout_seed = state != nullptr ? &state->dropout_seed : nullptr;
  for (float** flat : {&parameters, &gradients, &means, &squares, &best}) {
    *flat = arena.take<float>(job.layout.size());
  }
  history = arena.take<float>(job.options.recipe.epochs, Schedule::kRecordFloats);
  scratch = arena.take<std::byte>(0);
  bytes = arena.bytes();
}

Session::Passes::Passes(Engine& engine, const Job& job, const Arrays& arrays) {
  const Recipe& recipe = job.options.recipe;
  PassOptions options{job.problem.model.attention, job.options.execution.kernels,
                      job.layout.bind(arrays.best)};
  if (job.test) test.emplace(engine, *job.test, options, arrays.scratch);

  options.parameters = job.layout.bind(arrays.parameters);
  options.schedule = schedule_of(job, arrays.state, arrays.history);
  validation.emplace(engine, *job.validation, options, arrays.scratch);

  options.gradients = job.layout.bind(arrays.gradients);
  options.dropout = {recipe.input_dropout, recipe.attention_dropout, recipe.feature_dropout};
  options.dropout_seed = arrays.dropout_seed;
  for (const Batch& batch : job.training) {
    training.emplace_back(engine, batch, options, arrays.scratch);
    ++options.batch;
  }
}

std::size_t Session::Passes::scratch_bytes() const {
  std::size_t most = std::max(validation->scratch_bytes(), test ? test->scratch_bytes() : 0);
  for (const Pass& pass : training) most = std::max(most, pass.scratch_bytes());
  return most;
}

std::size_t Session::bytes(const Job& job) {
  const Arrays sizes(job, nullptr);
  return sizes.bytes + Passes(*job.engine, job, sizes).scratch_bytes();
}

Session::Session(const Job& job, int threads)
    : job_(job),
      engine_(own_engine(job, threads)),
      block_(allocate(*engine_, bytes(job))),
      arrays_(job, block_.data()),
      schedule_(schedule_of(job, arrays_.state, arrays_.history)),
      passes_(*engine_, job, arrays_) {
  // Recording may run the epoch once, so it must find numbers. The gaps between the gradients are
  // never written again.
  const std::vector<float> zeros(job.layout.size());
  for (float* flat :
       {arrays_.parameters, arrays_.gradients, arrays_.means, arrays_.squares, arrays_.best}) {
    upload(flat, zeros);
  }
  const RunState fresh;
  backend().copy_to_device(arrays_.state, &fresh, sizeof fresh);
  epoch_ = engine_->record([this] { run_epoch(); }, job.options.eager);
}

void Session::run_epoch() {
  const Recipe& recipe = job_.options.recipe;
  const ParameterLayout& layout = job_.layout;
  Adam adam{
      .size = layout.trained_size(),
      .decayed = recipe.l2_first_layer_only ? layout.first_layer_size() : layout.trained_size(),
      .parameters = arrays_.parameters,
      .gradients = arrays_.gradients,
      .means = arrays_.means,
      .squares = arrays_.squares,
      .learning_rate = recipe.learning_rate,
      .l2 = recipe.l2,
      .schedule = schedule_};
  for (const Pass& pass : passes_.training) {
    engine_->annotate("training step", [&] {
      pass.enqueue();
      engine_->annotate("adam", [&] { engine_->enqueue(adam, nullptr); });
    });
    ++adam.batch;
  }
  engine_->annotate("validation", [&] {
    passes_.validation->enqueue();
    engine_->enqueue(KeepBest{adam.size, arrays_.parameters, arrays_.best, arrays_.state}, nullptr);
  });
}

void Session::enqueue_epochs(int count) {
  for (int epoch = 0; epoch < count; ++epoch) engine_->annotate("epoch", epoch_);
}

void Session::upload(float* device, const std::vector<float>& values) {
  backend().copy_to_device(device, values.data(), values.size() * sizeof(float));
}

void Session::start(std::uint64_t seed) {
  std::vector<float> flat = job_.layout.pack(job_.first_layers(seed));
  upload(arrays_.parameters, flat);
  upload(arrays_.best, flat);
  std::ranges::fill(flat, 0.0F);
  upload(arrays_.means, flat);
  upload(arrays_.squares, flat);
  const RunState state{.seed = seed, .dropout_seed = dropout_seed(seed, 0)};
  backend().copy_to_device(arrays_.state, &state, sizeof state);
}

void Session::restore(const Snapshot& snapshot) {
  upload(arrays_.parameters, job_.layout.pack(snapshot.parameters));
  upload(arrays_.best, job_.layout.pack(snapshot.best));
  upload(arrays_.means, job_.layout.pack(snapshot.means));
  upload(arrays_.squares, job_.layout.pack(snapshot.squares));
  backend().copy_to_device(arrays_.history, snapshot.history.data(),
                           snapshot.history.size() * sizeof(EpochRecord));
  backend().copy_to_device(arrays_.state, &snapshot.state, sizeof snapshot.state);
}

RunState Session::look() { return backend().download(arrays_.state, 1).front(); }

std::vector<EpochRecord> Session::history(int first, int count) {
  return backend().download(reinterpret_cast<const EpochRecord*>(arrays_.history) + first, count);
}

std::vector<Layer> Session::layers_at(const float* device) {
  return job_.layout.unpack(backend().download(device, job_.layout.size()));
}

std::optional<Metrics> Session::test() {
  if (!passes_.test) return std::nullopt;
  engine_->annotate("test", [&] { passes_.test->enqueue(); });
  const Batch& batch = *job_.test;
  return evaluate(rows_of(passes_.test->logits(), batch.truth.outputs, batch.scored), batch.truth);
}

Snapshot Session::snapshot() {
  const RunState state = look();
  return {state,
          layers_at(arrays_.parameters),
          best(),
          layers_at(arrays_.means),
          layers_at(arrays_.squares),
          history(0, state.epoch)};
}

}  // namespace cugat
