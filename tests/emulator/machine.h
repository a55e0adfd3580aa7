// The state behind the stand-ins for NVIDIA's libraries, and the rules of streams and capture.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <set>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "tests/emulator/arena.h"
#include "tests/emulator/emulator.h"
#include "tests/emulator/violation.h"

/// A piece of work. In a graph, it runs after its dependencies, which are earlier nodes.
struct CUgraphNode_st {
  cudaGraphNodeType type;
  std::function<void()> run;
  std::set<std::size_t> dependencies;
};

namespace cugat::emulator {

struct Capture {
  cudaStream_t origin;
  cudaStreamCaptureMode mode;
  std::thread::id thread = std::this_thread::get_id();
  bool invalidated = false;
  std::vector<CUgraphNode_st> nodes;
};

}  // namespace cugat::emulator

struct CUstream_st : std::enable_shared_from_this<CUstream_st> {
  bool blocking = false;
  std::deque<std::function<void()>> queue;
  std::uint64_t started = 0;  ///< How much work has left the queue.
  std::shared_ptr<cugat::emulator::Capture> capture;
  std::set<std::size_t> frontier;  ///< What the next captured node depends on.

  std::uint64_t submitted() const { return started + queue.size(); }
};

namespace cugat::emulator {

using Stream = CUstream_st;

/// Every member is guarded by `mutex`, and every function may throw Violation.
class Machine {
 public:
  Machine();

  std::recursive_mutex mutex;
  Settings settings;
  Counters counters;
  std::mt19937 random;
  Arena arena;
  Blocks pinned;
  std::map<cudaStream_t, std::shared_ptr<Stream>> streams;  ///< The null stream too.
  std::string fault;
  cudaError_t sticky_error = cudaSuccess;
  std::size_t cublas_handles = 0;
  bool cublas_loaded = false;
  std::set<const void*> persisting;  ///< Lines that are marked to leave L2 last.

  std::size_t free_bytes() const;
  int driver_version() const;
  int code_architecture() const {
    return settings.ptx_architecture != 0 ? settings.ptx_architecture : settings.architecture;
  }

  Stream& stream(cudaStream_t handle);

  /// Queues the work, or adds it to the stream's capture.
  void submit(cudaStream_t handle, cudaGraphNodeType type, std::function<void()> work);
  void enqueue(Stream& stream, std::function<void()> work);
  void count(cudaGraphNodeType type);

  /// Runs the stream's work up to a position given by Stream::submitted.
  void drain(Stream& stream, std::uint64_t position);
  void drain_all();
  void synchronize(std::string_view call, cudaStream_t handle);
  void synchronize_device(std::string_view call);

  /// Fails and spoils the stream's capture, if it has one.
  void refuse_in_capture(std::string_view call, Stream& stream);
  /// The same for each capture whose mode bans calls such as cudaMalloc on this thread.
  void refuse_unsafe(std::string_view call);
  /// The same for every capture, whatever its mode and thread: for calls that may wait for the
  /// whole device, as freeing memory does.
  void refuse_device_wide(std::string_view call);
  void require_kernel_image() const;

  /// Requires that device code may use the bytes, and that they are aligned.
  void require_device(std::string_view what, const void* data, std::size_t bytes,
                      std::size_t alignment = 1) const;

  void report(const Violation& violation);
  /// Runs work on the device. A violation there makes every later call fail.
  void execute(const std::function<void()>& work);
};

Machine& machine();

/// Runs one API call under the lock, and gives the rule it broke as an error code.
cudaError_t guarded(const std::function<void(Machine&)>& call);

/// The same for the runtime, which also keeps the error for cudaGetLastError.
cudaError_t runtime_call(const std::function<void(Machine&)>& call);

}  // namespace cugat::emulator
