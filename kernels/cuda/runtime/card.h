#pragma once

#include "kernels/base/runtime/tuning.h"

namespace cugat::cuda {

/// What $CUGAT_VARIANTS names, or else the cache holds for the current device; failing both, the
/// plain path. It looks once for each device, so later calls are cheap, and all engines of a
/// process agree even if the file changes.
Tuning default_tuning();

}  // namespace cugat::cuda
