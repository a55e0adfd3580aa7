// The CUDA runtime: streams and events.
#include <chrono>
#include <optional>

#include "tests/emulator/machine.h"

using namespace cugat::emulator;

namespace {
using Clock = std::chrono::steady_clock;
}

struct CUevent_st {
  bool timed = true;
  // Where it was last recorded: at a position in a stream, or after some nodes of a capture.
  std::shared_ptr<Stream> stream;
  std::uint64_t position = 0;
  std::shared_ptr<std::optional<Clock::time_point>> time;
  std::shared_ptr<Capture> capture;
  std::set<std::size_t> frontier;

  void refuse_if_captured(std::string_view call) const {
    if (!capture) return;
    capture->invalidated = true;
    violate(cudaErrorCapturedEvent, call, " of an event recorded in a capture");
  }
};

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* handle, unsigned flags) {
  return runtime_call([&](Machine& self) {
    const auto stream = std::make_shared<Stream>();
    stream->blocking = (flags & cudaStreamNonBlocking) == 0;
    *handle = self.streams.emplace(stream.get(), stream).first->first;
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t handle) {
  return runtime_call([&](Machine& self) {
    require(handle != nullptr, "cudaStreamDestroy of the null stream");
    Stream& stream = self.stream(handle);
    self.refuse_in_capture("cudaStreamDestroy", stream);
    self.drain(stream, stream.submitted());
    self.streams.erase(handle);
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle) {
  return runtime_call([&](Machine& self) { self.synchronize("cudaStreamSynchronize", handle); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t handle, cudaEvent_t event, unsigned /*flags*/) {
  return runtime_call([&](Machine& self) {
    Stream& stream = self.stream(handle);
    if (stream.capture && stream.capture != event->capture) {
      stream.capture->invalidated = true;
      violate(cudaErrorStreamCaptureIsolation, "a capture waits for an event from outside it");
    }
    if (event->capture) {
      require(self.stream(event->capture->origin).capture == event->capture,
              "a stream waits for an event of a capture that has ended");
      stream.capture = event->capture;
      stream.frontier.insert(event->frontier.begin(), event->frontier.end());
    } else if (event->stream) {
      self.enqueue(stream, [&self, earlier = event->stream, position = event->position] {
        self.drain(*earlier, position);
      });
    }
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  *event = new CUevent_st{.timed = (flags & cudaEventDisableTiming) == 0};
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return cudaEventCreateWithFlags(event, cudaEventDefault);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return runtime_call([&](Machine&) { delete event; });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t handle) {
  return runtime_call([&](Machine& self) {
    Stream& stream = self.stream(handle);
    *event = {.timed = event->timed, .capture = stream.capture, .frontier = stream.frontier};
    if (stream.capture) return;
    event->time = std::make_shared<std::optional<Clock::time_point>>();
    self.enqueue(stream, [time = event->time] { *time = Clock::now(); });
    event->stream = stream.shared_from_this();
    event->position = stream.submitted();
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return runtime_call([&](Machine& self) {
    event->refuse_if_captured("cudaEventSynchronize");
    ++self.counters.synchronizations;
    if (event->stream) self.drain(*event->stream, event->position);
  });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return runtime_call([&](Machine&) {
    for (const CUevent_st* event : {start, end}) {
      event->refuse_if_captured("cudaEventElapsedTime");
      if (!event->timed || !event->time) {
        violate(cudaErrorInvalidResourceHandle, "an event is untimed or was never recorded");
      }
      if (!*event->time) violate(cudaErrorNotReady, "an event is timed before it is waited for");
    }
    *milliseconds = std::chrono::duration<float, std::milli>(**end->time - **start->time).count();
  });
}
