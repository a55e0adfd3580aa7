#include "tests/emulator/machine.h"

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <utility>

#include "tests/emulator/host_access.h"

namespace cugat::emulator {

std::int64_t from_environment(const char* name, std::int64_t otherwise) {
  const char* const value = std::getenv(name);
  return value == nullptr ? otherwise : std::stoll(value);
}

Machine::Machine() : random(settings.seed) {
  settings.unified_memory = std::getenv("CUGAT_EMULATED_UNIFIED") != nullptr;
  streams.emplace(nullptr, std::make_shared<Stream>());
}

std::size_t Machine::free_bytes() const {
  const std::size_t used = arena.used() + cublas_handles * settings.cublas_handle_bytes +
                           (cublas_loaded ? settings.cublas_code_bytes : 0);
  return settings.total_memory - std::min(settings.total_memory, used);
}

int Machine::driver_version() const {
  return settings.driver_version != 0 ? settings.driver_version : CUDART_VERSION;
}

Stream& Machine::stream(cudaStream_t handle) {
  const auto found = streams.find(handle == cudaStreamLegacy ? nullptr : handle);
  if (found == streams.end()) violate(cudaErrorInvalidResourceHandle, "no such stream");
  if (found->first != nullptr) return *found->second;

  // A GPU would allow this beside a non-blocking capture, and leave the work out of the graph.
  for (const auto& [other_handle, other] : streams) {
    if (other->capture &&
        (other->blocking || other->capture->thread == std::this_thread::get_id())) {
      other->capture->invalidated = true;
      violate(cudaErrorStreamCaptureImplicit, "the null stream is used during a capture");
    }
  }
  return *found->second;
}

void Machine::submit(cudaStream_t handle, cudaGraphNodeType type, std::function<void()> work) {
  Stream& target = stream(handle);
  if (!target.capture) {
    count(type);
    enqueue(target, std::move(work));
    return;
  }
  if (target.capture->invalidated) {
    violate(cudaErrorStreamCaptureInvalidated, "an earlier error spoiled the capture");
  }
  std::vector<CUgraphNode_st>& nodes = target.capture->nodes;
  nodes.push_back({type, std::move(work), target.frontier});
  target.frontier = {nodes.size() - 1};
}

void Machine::enqueue(Stream& target, std::function<void()> work) {
  // The null stream and the blocking streams wait for each other.
  const Stream* const null_stream = streams.at(nullptr).get();
  for (const auto& [handle, other] : streams) {
    const bool ordered = &target == null_stream ? other->blocking : target.blocking && !handle;
    if (!ordered || other->queue.empty()) continue;
    target.queue.emplace_back(
        [this, earlier = other, position = other->submitted()] { drain(*earlier, position); });
  }
  target.queue.push_back(std::move(work));
  if (settings.unified_memory) drain(target, target.submitted());
}

void Machine::count(cudaGraphNodeType type) {
  if (type == cudaGraphNodeTypeKernel) ++counters.launches;
  if (type == cudaGraphNodeTypeMemcpy) ++counters.copies;
  if (type == cudaGraphNodeTypeMemset) ++counters.memsets;
}

void Machine::drain(Stream& target, std::uint64_t position) {
  if (target.started >= position) return;
  const Opened opened(arena);
  while (target.started < position) {
    const std::function<void()> work = std::move(target.queue.front());
    target.queue.pop_front();
    ++target.started;
    execute(work);
  }
}

void Machine::drain_all() {
  for (const auto& [handle, each] : streams) drain(*each, each->submitted());
}

void Machine::execute(const std::function<void()>& work) {
  if (sticky_error != cudaSuccess) return;
  try {
    work();
  } catch (const Violation& violation) {
    report(violation);
    sticky_error = violation.error;
  }
}

void Machine::synchronize(std::string_view call, cudaStream_t handle) {
  Stream& target = stream(handle);
  refuse_in_capture(call, target);
  ++counters.synchronizations;
  enqueue(target, [] {});
  drain(target, target.submitted());
}

void Machine::synchronize_device(std::string_view call) {
  refuse_device_wide(call);
  ++counters.synchronizations;
  drain_all();
}

void Machine::refuse_in_capture(std::string_view call, Stream& target) {
  if (!target.capture) return;
  target.capture->invalidated = true;
  violate(cudaErrorStreamCaptureUnsupported, call, " during a capture");
}

void Machine::refuse_unsafe(std::string_view call) {
  for (const auto& [handle, each] : streams) {
    const Capture* const capture = each->capture.get();
    if (capture == nullptr || capture->mode == cudaStreamCaptureModeRelaxed) continue;
    if (capture->mode == cudaStreamCaptureModeGlobal ||
        capture->thread == std::this_thread::get_id()) {
      refuse_in_capture(call, *each);
    }
  }
}

void Machine::refuse_device_wide(std::string_view call) {
  for (const auto& [handle, each] : streams) refuse_in_capture(call, *each);
}

void Machine::require_kernel_image() const {
  if (!settings.has_kernel_image) violate(cudaErrorNoKernelImageForDevice, "");  // Breaks no rule.
}

void Machine::require_device(std::string_view what, const void* data, std::size_t bytes,
                             std::size_t alignment) const {
  if (bytes == 0) return;
  const bool foreign = settings.unified_memory && data != nullptr && !arena.contains(data);
  require(foreign || holds(arena.blocks(), data, bytes), what, " is not ", bytes,
          " bytes of device memory");
  require(reinterpret_cast<std::uintptr_t>(data) % alignment == 0, what, " is not ", alignment,
          "-byte aligned");
}

void Machine::report(const Violation& violation) {
  if (violation.message.empty()) return;
  std::cerr << "emulated device: " << violation.message << '\n';
  if (fault.empty()) fault = violation.message;
}

// Never destroyed, so that destructors of static objects can still use the device.
Machine& machine() {
  static Machine& instance = *new Machine;
  return instance;
}

cudaError_t guarded(const std::function<void(Machine&)>& call) {
  Machine& self = machine();
  const std::scoped_lock lock(self.mutex);
  try {
    call(self);
  } catch (const Violation& violation) {
    self.report(violation);
    return violation.error;
  }
  return self.sticky_error;
}

// ---- For tests ----

Settings settings() {
  const std::scoped_lock lock(machine().mutex);
  return machine().settings;
}

void configure(const Settings& settings) {
  const std::scoped_lock lock(machine().mutex);
  machine().settings = settings;
  machine().cublas_loaded = false;
  machine().random.seed(settings.seed);
}

Counters counters() {
  const std::scoped_lock lock(machine().mutex);
  Counters now = machine().counters;
  now.persisting_lines = std::ssize(machine().persisting);
  return now;
}

std::string take_fault() {
  const std::scoped_lock lock(machine().mutex);
  if (std::exchange(machine().sticky_error, cudaSuccess) != cudaSuccess) cudaGetLastError();
  return std::exchange(machine().fault, {});
}

HostAccess::HostAccess(cudaStream_t stream) {
  const cudaError_t error = guarded([&](Machine& self) {
    self.require_kernel_image();
    self.refuse_unsafe("a Thrust call");
    self.synchronize("a Thrust call", stream);
  });
  if (error != cudaSuccess) fail("a Thrust call failed: ", cudaGetErrorString(error));
  machine().mutex.lock();
  machine().arena.open();
}

HostAccess::~HostAccess() {
  Machine& self = machine();
  self.execute([&] { self.arena.check_gaps(); });
  self.arena.close();
  self.mutex.unlock();
}

}  // namespace cugat::emulator
