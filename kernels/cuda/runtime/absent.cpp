// Stands in for this folder in a build without the CUDA toolkit.
#include "kernels/base/runtime/engine.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/tuning_file.h"

namespace cugat {

constexpr const char* kNoToolkit = "no usable GPU: this build was made without the CUDA toolkit";

std::unique_ptr<Backend> cuda_backend(const CudaOptions& /*options*/) { fail(kNoToolkit); }

std::unique_ptr<Engine> cuda_engine(const Execution& /*execution*/, const Memory& /*memory*/) {
  fail(kNoToolkit);
}

Card cuda_card() { fail(kNoToolkit); }

}  // namespace cugat
