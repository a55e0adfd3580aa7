#pragma once

#include <cublas_v2.h>

#include "kernels/base/model_ops.h"
#include "kernels/cuda/backend.h"

namespace cugat::cuda {

/// Dense products by cuBLAS, on one stream. It has a workspace of its own, so that cuBLAS does not
/// allocate under capture and gives the same bits beside other streams.
class Cublas {
 public:
  Cublas(CudaBackend& backend, bool tf32);
  void run(const Multiply& op);

 private:
  Buffer<std::byte> workspace_;  // Outlives the handle.
  Owned<cublasHandle_t, cublasDestroy> handle_;
};

}  // namespace cugat::cuda
