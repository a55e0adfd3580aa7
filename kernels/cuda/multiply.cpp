#include "kernels/cuda/multiply.h"

#include "kernels/base/fail.h"

namespace cugat::cuda {
namespace {

constexpr std::size_t kWorkspaceBytes = std::size_t{32} << 20;  // NVIDIA's advice for Hopper.

void check(cublasStatus_t status, const char* what) {
  if (status != CUBLAS_STATUS_SUCCESS) fail(what, " failed: ", cublasGetStatusString(status));
}

}  // namespace

Cublas::Cublas(CudaBackend& backend, bool tf32)
    : workspace_(backend.allocate<std::byte>(kWorkspaceBytes)) {
  cublasHandle_t handle = nullptr;
  check(cublasCreate(&handle), "cublasCreate");
  handle_.reset(handle);
  // In this order, because setting the stream discards the workspace.
  check(cublasSetStream(handle, backend.stream()), "cublasSetStream");
  check(cublasSetWorkspace(handle, workspace_.data(), workspace_.size()), "cublasSetWorkspace");
  check(cublasSetMathMode(handle, tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH),
        "cublasSetMathMode");
}

// cuBLAS is column-major and so sees each of our matrices transposed: ask it for right x left.
void Cublas::run(const Multiply& op) {
  const float one = 1.0F;
  const float kept = op.accumulate ? 1.0F : 0.0F;
  check(cublasSgemm(handle_.get(), op.transpose_right ? CUBLAS_OP_T : CUBLAS_OP_N,
                    op.transpose_left ? CUBLAS_OP_T : CUBLAS_OP_N, op.columns, op.rows, op.depth,
                    &one, op.right, op.transpose_right ? op.depth : op.columns, op.left,
                    op.transpose_left ? op.rows : op.depth, &kept, op.product, op.columns),
        "cublasSgemm");
}

}  // namespace cugat::cuda
