#pragma once

#include "bench/native/case.h"
#include "bench/native/contender.h"

namespace cugat::bench {

/// The whole layer as one action, a CUDA graph on a GPU, verified after a replay.
Trial layer_trial(Method method, const Workload& workload, const GraphPlan& plan, bool backward);

}  // namespace cugat::bench
