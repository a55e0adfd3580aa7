// The ways in which a Tuning can leave the plain path, and their names. The cache, checkpoints,
// --variants and $CUGAT_VARIANTS all hold a list of those names.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "kernels/base/runtime/tuning.h"

namespace cugat {

/// The kinds of workload of `cugat autotune`, as bits.
enum WorkloadKind : unsigned {
  kFp32Epochs = 1,
  kReducedEpochs = 2,  ///< Under TF32 or bf16.
  kSampledSteps = 4,
  kLargeGraphs = 8,  ///< Attention alone, over more rows than L2 holds.
  kAnyTraining = kFp32Epochs | kReducedEpochs | kSampledSteps,
  kEveryKind = kAnyTraining | kLargeGraphs,
};

struct Variant {
  std::string_view name;
  bool Tuning::* field;  ///< Null for the launch shapes.
  int architecture;      ///< The least that has it, such as 80 for sm_80.
  bool changes_rounding;
  unsigned tried_on;  ///< When alone. The winners together are tried on every kind.

  bool is_on(const Tuning& tuning) const {
    return field ? tuning.*field != Tuning{}.*field : tuning.shapes != kLaunchShapes;
  }
  /// `tuning`, with this one choice taken from `other`.
  Tuning copied(Tuning tuning, const Tuning& other) const;
  /// The plain path but for this choice. `shapes` matter only to their own variant.
  Tuning alone(const LaunchShapes& shapes) const;
};

inline constexpr std::array<Variant, 9> kVariants{{
    {"dependent_launch", &Tuning::dependent_launch, 90, false, kAnyTraining},
    {"async_gathers", &Tuning::async_gathers, 80, false, kFp32Epochs | kLargeGraphs},
    {"streaming_stores", &Tuning::streaming_stores, 0, false, kFp32Epochs | kLargeGraphs},
    {"persisting_hubs", &Tuning::persisting_hubs, 80, false, kFp32Epochs | kLargeGraphs},
    {"tight_registers", &Tuning::tight_registers, 0, false, kFp32Epochs | kLargeGraphs},
    {"unforked_validation", &Tuning::forked_validation, 0, false, kFp32Epochs},
    {"tensor_tiles", &Tuning::tensor_tiles, 80, true, kReducedEpochs},
    {"cublas_products", &Tuning::cublas_products, 0, true, kFp32Epochs | kSampledSteps},
    {"shapes", nullptr, 0, true, kFp32Epochs | kSampledSteps | kLargeGraphs},
}};

/// The list with no variant.
inline constexpr const char* kPlain = "plain";

/// Such as "async_gathers,shapes=256:32:2048/262144/128:64:1024". That is the shape for small
/// graphs, the most edges that they have, and the shape for the others.
std::string variant_list(const Tuning& tuning);
/// Throws Error for an unknown name, or a shape that is out of range.
Tuning parse_variants(std::string_view list);

/// What `list` names, or else $CUGAT_VARIANTS. Empty if neither is set, which leaves the choice to
/// the cache.
std::optional<Tuning> asked_tuning(const std::optional<std::string>& list);

/// `tuning`, with each choice that changes rounding taken from `other`.
Tuning with_rounding_of(Tuning tuning, const Tuning& other);

}  // namespace cugat
