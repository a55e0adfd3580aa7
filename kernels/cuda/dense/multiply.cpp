// Dense products by cuBLAS.
#include <cublas_v2.h>

#include <algorithm>
#include <limits>

#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/limits.h"
#include "kernels/cuda/runtime/capture.h"
#include "kernels/cuda/runtime/engine.h"

namespace cugat::cuda {
namespace {

constexpr std::size_t kWorkspaceBytes = std::size_t{32} << 20;  // NVIDIA's advice for Hopper.

/// cuBLAS 13.6 can fail on a matrix that spans 2^31 elements (github.com/NVIDIA/raft/issues/3097).
constexpr Index kMaxMatrixElements = std::numeric_limits<Index>::max();

void check_cublas(cublasStatus_t status, const char* what) {
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw OutOfMemory(text("not enough memory for ", what));
  if (status != CUBLAS_STATUS_SUCCESS) fail(what, " failed: ", cublasGetStatusString(status));
}

/// Tensor cores take bf16 from sm_80 on.
bool device_has_bf16() {
  int device = 0, major = 0;
  check(cudaGetDevice(&device), "cudaGetDevice");
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device),
        "cudaDeviceGetAttribute");
  return major >= 8;
}

/// The elements from one stored row of each matrix to the next.
struct Pitches {
  Index left, right, product;
};

/// Calls `visit(first, count)` for pieces of [0, size), of at most `most` each.
template <class Visit>
void for_each_slice(Index size, Index most, const Visit& visit) {
  constexpr Index kAligned = 64;  // So a slice is as well aligned for tensor cores as the whole.
  if (most < size && most > kAligned) most -= most % kAligned;
  for (std::int64_t first = 0; first < size; first += most) {
    visit(first, static_cast<Index>(std::min<std::int64_t>(most, size - first)));
  }
}

// cuBLAS is column-major and so sees each of our matrices transposed: ask it for right x left.
void call_gemm(cublasHandle_t handle, const Multiply& op, const Pitches& pitches) {
  const float one = 1.0F;
  const float kept = op.accumulate ? 1.0F : 0.0F;
  const cublasOperation_t left_form = op.transpose_left ? CUBLAS_OP_T : CUBLAS_OP_N;
  const cublasOperation_t right_form = op.transpose_right ? CUBLAS_OP_T : CUBLAS_OP_N;
  if (op.precision == Precision::fp32) {
    return check_cublas(
        cublasSgemm(handle, right_form, left_form, op.columns, op.rows, op.depth, &one, op.right,
                    pitches.right, op.left, pitches.left, &kept, op.product, pitches.product),
        "cublasSgemm");
  }
  check_cublas(
      cublasGemmEx(handle, right_form, left_form, op.columns, op.rows, op.depth, &one, op.right,
                   CUDA_R_32F, pitches.right, op.left, CUDA_R_32F, pitches.left, &kept, op.product,
                   CUDA_R_32F, pitches.product, CUBLAS_COMPUTE_32F_FAST_16BF, CUBLAS_GEMM_DEFAULT),
      "cublasGemmEx");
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

  bool has_bf16 = device_has_bf16();
  Buffer<std::byte> workspace;  // Outlives the handle.
  LibraryHandle<cublasHandle_t, cublasDestroy> handle;
};

void CudaEngine::multiply(const Multiply& op) { multiply_in_slices(op, kMaxMatrixElements); }

void CudaEngine::multiply_in_slices(const Multiply& op, Index max_elements) {
  if (!cublas_) cublas_ = std::make_shared<Cublas>(*this);
  const Pitches pitches{op.transpose_left ? op.rows : op.depth,
                        op.transpose_right ? op.depth : op.columns, op.columns};
  // Each matrix limits the size that counts its stored rows.
  Index rows = max_elements / pitches.product, columns = op.columns, depth = op.depth;
  Index& left_rows = op.transpose_left ? depth : rows;
  left_rows = std::min(left_rows, max_elements / pitches.left);
  Index& right_rows = op.transpose_right ? columns : depth;
  right_rows = std::min(right_rows, max_elements / pitches.right);

  for_each_slice(op.rows, rows, [&](std::int64_t row, Index slice_rows) {
    for_each_slice(op.columns, columns, [&](std::int64_t column, Index slice_columns) {
      for_each_slice(op.depth, depth, [&](std::int64_t term, Index slice_depth) {
        Multiply slice = op;
        slice.rows = slice_rows;
        slice.columns = slice_columns;
        slice.depth = slice_depth;
        slice.left += op.transpose_left ? term * pitches.left + row : row * pitches.left + term;
        slice.right +=
            op.transpose_right ? column * pitches.right + term : term * pitches.right + column;
        slice.product += row * pitches.product + column;
        slice.accumulate |= term > 0;
        if (!cublas_->has_bf16) slice.precision = Precision::fp32;
        call_gemm(cublas_->handle.get(), slice, pitches);
      });
    });
  });
}

}  // namespace cugat::cuda
