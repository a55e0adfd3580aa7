// One model's launches, held back so that they can go out with those of other models.
#pragma once

#include <cuda_runtime.h>

#include <deque>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "kernels/cuda/runtime/launch_order.h"

namespace cugat::cuda {

struct Launch;

/// The launches of one type of kernel, in kernel.cuh. All else about a launch is compiled once.
struct KernelForms {
  std::size_t bytes;
  void (*alone)(LaunchOrder order, const void* kernel, int threads);
  /// Launches the `kernel`s of several models as one. Null if there is no such form.
  void (*together)(LaunchOrder order, std::span<const Launch* const> launches);
};

/// A kernel of ours, or else any `call`.
struct Launch {
  std::function<void()> call;
  const KernelForms* forms = nullptr;
  std::vector<std::byte> kernel;
  int threads = 0;
  std::string_view range;

  bool serves_many() const { return forms != nullptr && forms->together != nullptr; }
  bool can_join(const Launch& other) const {
    return serves_many() && forms == other.forms && threads == other.threads;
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
