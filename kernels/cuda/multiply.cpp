// Dense products by cuBLAS.
#include <cublas_v2.h>

#include "kernels/base/fail.h"
#include "kernels/cuda/capture.h"
#include "kernels/cuda/engine.h"

namespace cugat::cuda {
namespace {

constexpr std::size_t kWorkspaceBytes = std::size_t{32} << 20;  // NVIDIA's advice for Hopper.

void check_cublas(cublasStatus_t status, const char* what) {
  if (status != CUBLAS_STATUS_SUCCESS) fail(what, " failed: ", cublasGetStatusString(status));
}

}  // namespace

/// With a workspace of its own, cuBLAS does not allocate under capture, and gives the same bits
/// beside other streams.
struct CudaEngine::Cublas {
  explicit Cublas(CudaEngine& engine) : workspace(engine.allocate<std::byte>(kWorkspaceBytes)) {
    const auto lock = lock_out_captures();
    cublasHandle_t created = nullptr;
    check_cublas(cublasCreate(&created), "cublasCreate");
    handle.reset(created);
    // In this order, because setting the stream discards the workspace.
    check_cublas(cublasSetStream(created, engine.stream()), "cublasSetStream");
    check_cublas(cublasSetWorkspace(created, workspace.data(), workspace.size()),
                 "cublasSetWorkspace");
    const auto mode = engine.execution().tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH;
    check_cublas(cublasSetMathMode(created, mode), "cublasSetMathMode");
  }

  Buffer<std::byte> workspace;  // Outlives the handle.
  LibraryHandle<cublasHandle_t, cublasDestroy> handle;
};

// cuBLAS is column-major and so sees each of our matrices transposed: ask it for right x left.
void CudaEngine::multiply(const Multiply& op) {
  if (!cublas_) cublas_ = std::make_shared<Cublas>(*this);
  const float one = 1.0F;
  const float kept = op.accumulate ? 1.0F : 0.0F;
  const cublasOperation_t left_form = op.transpose_left ? CUBLAS_OP_T : CUBLAS_OP_N;
  const cublasOperation_t right_form = op.transpose_right ? CUBLAS_OP_T : CUBLAS_OP_N;
  const int left_pitch = op.transpose_left ? op.rows : op.depth;
  const int right_pitch = op.transpose_right ? op.depth : op.columns;
  if (op.precision == Precision::fp32) {
    return check_cublas(cublasSgemm(cublas_->handle.get(), right_form, left_form, op.columns,
                                    op.rows, op.depth, &one, op.right, right_pitch, op.left,
                                    left_pitch, &kept, op.product, op.columns),
                        "cublasSgemm");
  }
  check_cublas(cublasGemmEx(cublas_->handle.get(), right_form, left_form, op.columns, op.rows,
                            op.depth, &one, op.right, CUDA_R_32F, right_pitch, op.left, CUDA_R_32F,
                            left_pitch, &kept, op.product, CUDA_R_32F, op.columns,
                            CUBLAS_COMPUTE_32F_FAST_16BF, CUBLAS_GEMM_DEFAULT),
               "cublasGemmEx");
}

}  // namespace cugat::cuda
