// One model's launches, held back so that they can go out with those of other models.
#pragma once

#include <cuda_runtime.h>

#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "kernels/cuda/launch_order.h"

namespace cugat::cuda {

struct Launch {
  std::function<void()> alone;
  /// Launches the `kernel`s of several models as one. Null if there is no such form.
  void (*together)(LaunchOrder order, std::span<const Launch* const> launches) = nullptr;
  std::shared_ptr<const void> kernel;
  int threads = 0;
  std::string_view range;

  bool can_join(const Launch& other) const {
    return together != nullptr && together == other.together && threads == other.threads;
  }
};

struct Queue {
  std::deque<Launch> launches;
  std::string_view range;  ///< Of the launches to come.

  void push(Launch launch) {
    launch.range = range;
    launches.push_back(std::move(launch));
  }
};

/// Empties the queues onto the stream, each in its order, in as few launches as it finds.
void issue(LaunchOrder order, std::span<Queue> queues);

}  // namespace cugat::cuda
