// What variants are checked and timed on.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "cugat/ops.h"
#include "kernels/base/runtime/tuning_file.h"
#include "kernels/base/runtime/variants.h"

namespace cugat::autotune {

struct Output {
  std::string name;
  Precision precision;  ///< fp32 or bf16.
  std::vector<std::byte> bytes;
};

/// A workload under one tuning. Each step feeds the next, so a fault in any shows in the last.
struct Runner {
  /// What `steps` steps leave, from a start that depends only on `seed`.
  std::function<std::vector<Output>(int seed, int steps)> replay;
  /// The seconds that `count` more epochs, or steps of attention, take.
  std::function<double(int count)> seconds;
};

// The relative error, in the 2-norm, that a change of rounding may leave in each output of a step.
// Either allows for the few values that rounding moves across the kink of a ReLU.
inline constexpr double kFp32Tolerance = 1e-3;
inline constexpr double kReducedTolerance = 5e-2;  ///< Under TF32 or bf16.

struct Workload {
  std::string name;
  WorkloadKind kind = kFp32Epochs;
  double tolerance = kFp32Tolerance;
  int replays = 1;  ///< How often the check runs, each time with another seed.
  int steps = 2;    ///< The steps of one replay.
  /// A runner for each tuning. Only a child process calls it.
  std::function<std::vector<Runner>(const std::vector<Tuning>&)> prepare;
};

/// Generated workloads that suit the card's L2 and free memory; tiny ones for the emulated device.
std::vector<Workload> usual_workloads(const Card& card, std::size_t free_bytes);

/// GAT's fused attention, forward and backward. Only a child process calls `graph`.
Workload attention_workload(std::string name, const Shape& shape, std::function<Coo()> graph);

}  // namespace cugat::autotune
