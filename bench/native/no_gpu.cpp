// Stands in for gpu.cpp and the cuSPARSE pipeline in a build without the CUDA toolkit.
#include "bench/native/gpu.h"
#include "kernels/base/runtime/fail.h"

namespace cugat::bench::gpu {

constexpr const char* kNoToolkit = "no usable GPU: this build was made without the CUDA toolkit";

Memory memory() { fail(kNoToolkit); }
std::map<std::string, std::string> describe() { fail(kNoToolkit); }
double seconds(Engine&, const Action&) { fail(kNoToolkit); }
void enqueue_copy(Engine&, void*, const void*, std::size_t) { fail(kNoToolkit); }
GraphPlan plan(const std::shared_ptr<const Topology>&, const LaunchShape&) { fail(kNoToolkit); }
std::vector<Stage> cusparse_pipeline(const Workload&, const Arrays&) { fail(kNoToolkit); }

}  // namespace cugat::bench::gpu
