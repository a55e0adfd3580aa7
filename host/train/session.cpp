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

}  // namespace

Session::Session(const Job& job, std::shared_ptr<Streams> streams)
    : job_(job),
      streams_(std::move(streams)),
      block_(allocate(backend(), job.run_bytes)),
      executor_(backend(), job.setup(), block_.data()) {
  // Recording may run the epoch once, so it must find numbers. The gaps between the gradients are
  // never written again.
  const std::vector<float> zeros(job.network.tensors.size());
  for (float* flat : {arrays_.parameters, arrays_.gradients, arrays_.means, arrays_.squares,
                      arrays_.best, arrays_.averages}) {
    upload(flat, zeros);
  }
  set_state({});
}

Session::Session(const Job& job, int threads) : Session(job, own_streams(job, threads)) {
  executor_.record(*streams_);
}

void Session::set_state(const RunState& state) {
  for (RunState* copy : {arrays_.state, arrays_.ahead})
    backend().copy_to_device(copy, &state, sizeof state);
}

Tensors Session::gradients() {
  if (executor_.runs_ahead()) fail("the gradients are already those of the next step");
  return tensors_at(arrays_.gradients);
}

void Session::upload(float* device, const std::vector<float>& values) {
  if (device == nullptr) return;
  backend().copy_to_device(device, values.data(), values.size() * sizeof(float));
}

void Session::start(std::uint64_t seed) {
  std::vector<float> flat = job_.network.tensors.flatten(job_.first_tensors(seed));
  upload(arrays_.parameters, flat);
  upload(arrays_.best, flat);
  upload(arrays_.averages, flat);
  std::ranges::fill(flat, 0.0F);
  upload(arrays_.means, flat);
  upload(arrays_.squares, flat);
  set_state({.seed = seed, .dropout_seed = dropout_seed(seed, 0)});
  executor_.continue_from(0);
}

void Session::restore(const Snapshot& snapshot) {
  upload(arrays_.parameters, job_.network.tensors.flatten(snapshot.parameters));
  upload(arrays_.best, job_.network.tensors.flatten(snapshot.best));
  upload(arrays_.means, job_.network.tensors.flatten(snapshot.means));
  upload(arrays_.squares, job_.network.tensors.flatten(snapshot.squares));
  if (arrays_.averages != nullptr)
    upload(arrays_.averages, job_.network.tensors.flatten(snapshot.averages));
  backend().copy_to_device(arrays_.history, snapshot.history.data(),
                           snapshot.history.size() * sizeof(EpochRecord));
  set_state(snapshot.state);
  executor_.continue_from(snapshot.state.step);
}

RunState Session::state() { return backend().download(arrays_.state, 1).front(); }

std::vector<EpochRecord> Session::history(int first, int count) {
  return backend().download(arrays_.history + first, count);
}

Tensors Session::tensors_at(const float* device) {
  return job_.network.tensors.unflatten(backend().download(device, job_.network.tensors.size()));
}

Snapshot Session::snapshot() {
  const RunState now = state();
  return {now,
          tensors_at(arrays_.parameters),
          best(),
          tensors_at(arrays_.means),
          tensors_at(arrays_.squares),
          history(0, now.epoch),
          arrays_.averages != nullptr ? tensors_at(arrays_.averages) : Tensors()};
}

}  // namespace cugat
