// Where and how training and prediction compute.
#pragma once

#include <optional>
#include <string>

#include "cugat/ops.h"

namespace cugat {

enum class Device { automatic, cuda, cpu };
enum class Projection { automatic, cublas, sparse };
enum class Kernels { fused, staged };

/// How to compute. Apart from those that ask for fewer bits, these change results by rounding at
/// most.
struct Execution {
  Device device = Device::automatic;
  Projection projection = Projection::automatic;
  Kernels kernels = Kernels::fused;
  bool tf32 = false;           ///< Let cuBLAS round its inputs to TF32.
  int threads = 0;             ///< CPU threads; 0 for OpenMP's default.
  bool half_features = false;  ///< In sampled steps, store the scaled features in 16 bits.
  /// In training, how attention's rows and their gradients are stored: fp32 or bf16. Under bf16,
  /// cuBLAS may also round its inputs. Parameters, sums, the test and predictions stay fp32.
  Precision precision = Precision::fp32;
  /// The variants of the GPU's kernels: "plain", or a list as in docs/kernels.md. If unset, those
  /// of $CUGAT_VARIANTS, or else those that `cugat autotune` stored for the card.
  std::optional<std::string> variants;
};

/// The hardware that did the work.
struct DeviceInfo {
  std::string kind;  ///< "cuda" or "cpu".
  std::string name;
  std::string fallback_reason;  ///< Why Device::automatic took the CPU; else empty.
  std::string variants;         ///< On a GPU, those in use, as in Execution; else empty.
};

}  // namespace cugat
