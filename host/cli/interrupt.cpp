#include "host/cli/interrupt.h"

#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>

namespace cugat::cli {
namespace {

/// `timeout` and wrapper scripts deliver one interruption twice, so an echo is not a second
/// request.
constexpr std::int64_t kEchoMilliseconds = 1000;

// A signal handler can reach nothing but static storage.
std::atomic<int> first_signal = 0;
std::atomic<std::int64_t> first_milliseconds = 0;

void note(int signal) {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const std::int64_t milliseconds = now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
  if (std::int64_t first = 0; first_milliseconds.compare_exchange_strong(first, milliseconds)) {
    first_signal = signal;
  } else if (milliseconds - first >= kEchoMilliseconds) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
}

}  // namespace

void catch_interrupts() {
  struct sigaction action = {};
  action.sa_handler = note;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // Under nohup, a closed terminal must not end the training.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
}

int caught_signal() { return first_signal; }

}  // namespace cugat::cli
