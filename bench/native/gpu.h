// All that needs the CUDA toolkit. `backend` must be a CUDA back end.
#pragma once

#include "bench/native/contender.h"
#include "bench/native/rig.h"
#include "kernels/cuda/runtime/tuning.h"

namespace cugat::bench::gpu {

Memory memory();
std::map<std::string, std::string> describe();
double seconds(Engine& backend, const Action& action);
void enqueue_copy(Engine& backend, void* to, const void* from, std::size_t bytes);
/// A plan that is divided by `shape`, whatever the graph's size.
GraphPlan plan(const std::shared_ptr<const Topology>& topology, const LaunchShape& shape);
/// For fp32, head-major arrays whose width is a multiple of 4.
std::vector<Stage> cusparse_pipeline(const Workload& workload, const Arrays& arrays);

}  // namespace cugat::bench::gpu
