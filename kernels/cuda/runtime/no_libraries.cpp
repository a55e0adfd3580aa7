// Stands in for multiply.cpp and graph_setup.cu in the PyTorch binding, which runs only attention
// and so need not load cuBLAS or cuSPARSE.
#include "kernels/base/runtime/fail.h"
#include "kernels/cuda/runtime/engine.h"

namespace cugat::cuda {

constexpr const char* kNoLibraries = "this library was built without cuBLAS and cuSPARSE";

void CudaEngine::multiply(const Multiply&) { fail(kNoLibraries); }
Adjacency CudaEngine::build_graph(const Coo&, bool, bool) { fail(kNoLibraries); }
Adjacency CudaEngine::multiply_patterns(const Adjacency&, const Adjacency&) { fail(kNoLibraries); }

}  // namespace cugat::cuda
