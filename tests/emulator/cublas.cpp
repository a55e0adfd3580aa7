// cuBLAS: single-precision GEMM, and the rules of its handle.
#include <cublas_v2.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "tests/emulator/machine.h"
#include "tests/emulator/poison.h"

using namespace cugat::emulator;

struct cublasContext {
  cudaStream_t stream = nullptr;
  void* workspace = nullptr;
  std::size_t workspace_bytes = 0;
  bool tf32 = false;
};

namespace {

cublasStatus_t cublas_call(cublasHandle_t handle, const std::function<void(Machine&)>& call) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  const cudaError_t error = guarded(call);
  if (error == cudaSuccess) return CUBLAS_STATUS_SUCCESS;
  if (error == cudaErrorMemoryAllocation) return CUBLAS_STATUS_ALLOC_FAILED;
  if (error == cudaErrorNotSupported) return CUBLAS_STATUS_NOT_SUPPORTED;
  return error == cudaErrorInvalidValue ? CUBLAS_STATUS_INVALID_VALUE
                                        : CUBLAS_STATUS_EXECUTION_FAILED;
}

/// The bits of a float's mantissa that a format lacks.
enum class Lost { fp32 = 0, tf32 = 13, bf16 = 16 };

float rounded(float value, Lost lost) {
  if (!std::isfinite(value)) return value;
  const std::uint32_t unit = 1U << static_cast<int>(lost);
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(value) + unit / 2) & ~(unit - 1));
}

/// A column-major array that is used as a matrix of `rows` by `columns`.
struct Operand {
  const float* data;
  std::size_t ld;
  std::size_t rows;
  std::size_t columns;
  bool transposed;

  std::size_t stored_rows() const { return transposed ? columns : rows; }
  std::size_t stored_columns() const { return transposed ? rows : columns; }
  std::size_t bytes() const {
    if (rows == 0 || columns == 0) return 0;
    return ((stored_columns() - 1) * ld + stored_rows()) * sizeof(float);
  }

  /// Calls `visit(row, column, value)` in the order of storage.
  template <class Visit>
  void for_each(Lost lost, Visit visit) const {
    for (std::size_t outer = 0; outer < stored_columns(); ++outer) {
      for (std::size_t inner = 0; inner < stored_rows(); ++inner) {
        const float value = data[outer * ld + inner];
        visit(transposed ? outer : inner, transposed ? inner : outer, rounded(value, lost));
      }
    }
  }
};

Operand checked_operand(const Machine& self, const char* name, const float* data, int ld, int rows,
                        int columns, cublasOperation_t operation) {
  require(rows >= 0 && columns >= 0, "cublasSgemm: a size is negative");
  const bool transposed = operation != CUBLAS_OP_N;
  const int least = std::max(1, transposed ? columns : rows);
  require(ld >= least, "cublasSgemm: ld of ", name, " is ", ld, ", less than ", least);
  const Operand operand{data, static_cast<std::size_t>(ld), static_cast<std::size_t>(rows),
                        static_cast<std::size_t>(columns), transposed};
  if (operand.ld * operand.stored_columns() >= std::size_t{1} << 31) {
    violate(cudaErrorLaunchFailure, "cublasSgemm: ", name, " spans 2^31 elements or more");
  }
  self.require_device(cugat::text("cublasSgemm: ", name), data, operand.bytes(), sizeof(float));
  return operand;
}

/// The product, column-major and without padding.
std::vector<double> multiply(const Operand& a, const Operand& b, Lost lost) {
  const std::size_t m = a.rows;
  std::vector<float> packed(m * a.columns);
  bool finite = true;
  a.for_each(lost, [&](std::size_t row, std::size_t column, float value) {
    packed[column * m + row] = value;
    finite &= std::isfinite(value);
  });
  std::vector<double> product(m * b.columns);
  b.for_each(lost, [&](std::size_t row, std::size_t column, double value) {
    if (value == 0 && finite) return;  // Features are mostly zero; zero times poison is poison.
    for (std::size_t i = 0; i < m; ++i) product[column * m + i] += packed[row * m + i] * value;
  });
  return product;
}

cublasStatus_t gemm(Lost lost, cublasHandle_t handle, cublasOperation_t a_operation,
                    cublasOperation_t b_operation, int m, int n, int k, const float* alpha,
                    const float* a_data, int lda, const float* b_data, int ldb, const float* beta,
                    float* c_data, int ldc) {
  return cublas_call(handle, [&](Machine& self) {
    const Operand a = checked_operand(self, "A", a_data, lda, m, k, a_operation);
    const Operand b = checked_operand(self, "B", b_data, ldb, k, n, b_operation);
    const Operand c = checked_operand(self, "C", c_data, ldc, m, n, CUBLAS_OP_N);
    if (m == 0 || n == 0) return;
    if (lost == Lost::bf16 && self.settings.architecture < 80) {
      violate(cudaErrorNotSupported, "CUBLAS_COMPUTE_32F_FAST_16BF below sm_80");
    }
    if (!self.cublas_loaded && self.settings.cublas_code_bytes > self.free_bytes()) {
      violate(cudaErrorLaunchFailure, "");  // No rule is broken, and the status gives no cause.
    }
    self.cublas_loaded = true;
    require(k > 0, "cublasSgemm: what k = 0 does to the output is not documented");
    require(!self.arena.contains(alpha) && !self.arena.contains(beta),
            "cublasSgemm: alpha and beta are not host memory");
    if (handle->workspace_bytes == 0) {
      self.refuse_in_capture("cublasSgemm without a workspace", self.stream(handle->stream));
    }
    self.submit(handle->stream, cudaGraphNodeTypeKernel,
                [=, &self, context = *handle, scale = *alpha, keep = *beta] {
                  self.require_device("cuBLAS's workspace", context.workspace,
                                      context.workspace_bytes);
                  if (context.workspace_bytes != 0) {
                    poison(context.workspace, std::min<std::size_t>(context.workspace_bytes, 4096));
                  }
                  const std::vector<double> product = multiply(a, b, lost);
                  c.for_each(Lost::fp32, [&](std::size_t row, std::size_t column, float old) {
                    c_data[column * c.ld + row] = static_cast<float>(
                        scale * product[column * c.rows + row] + (keep == 0 ? 0 : keep * old));
                  });
                });
  });
}

}  // namespace

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  auto context = std::make_unique<cublasContext>();
  return cublas_call(context.get(), [&](Machine& self) {
    self.refuse_device_wide("cublasCreate");
    if (self.settings.cublas_handle_bytes > self.free_bytes())
      violate(cudaErrorMemoryAllocation, "");
    ++self.cublas_handles;
    *handle = context.release();
  });
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  return cublas_call(handle, [&](Machine& self) {
    delete handle;
    --self.cublas_handles;
    self.synchronize_device("cublasDestroy");
  });
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  // This discards the workspace, even if the stream is the same.
  return cublas_call(handle, [&](Machine&) { *handle = {.stream = stream, .tf32 = handle->tf32}; });
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, std::size_t bytes) {
  return cublas_call(handle, [&](Machine& self) {
    self.require_device("cuBLAS's workspace", workspace, bytes, 256);
    handle->workspace = workspace;
    handle->workspace_bytes = bytes;
  });
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  return cublas_call(handle, [&](Machine&) {
    require(mode != CUBLAS_TENSOR_OP_MATH, "CUBLAS_TENSOR_OP_MATH permits FP16, not just TF32");
    handle->tf32 = mode == CUBLAS_TF32_TENSOR_OP_MATH;
  });
}

const char* cublasGetStatusString(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return "success";
  if (status == CUBLAS_STATUS_NOT_INITIALIZED) return "the library was not initialized";
  if (status == CUBLAS_STATUS_ALLOC_FAILED) return "the resource allocation failed";
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) return "not supported";
  return status == CUBLAS_STATUS_INVALID_VALUE ? "invalid value" : "execution failed";
}

cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t a_operation,
                           cublasOperation_t b_operation, int m, int n, int k, const float* alpha,
                           const float* a_data, int lda, const float* b_data, int ldb,
                           const float* beta, float* c_data, int ldc) {
  return gemm(handle != nullptr && handle->tf32 ? Lost::tf32 : Lost::fp32, handle, a_operation,
              b_operation, m, n, k, alpha, a_data, lda, b_data, ldb, beta, c_data, ldc);
}

/// Only as a product of floats that may round them to bf16. It always does, which is the worst
/// case.
cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t a_operation,
                            cublasOperation_t b_operation, int m, int n, int k, const void* alpha,
                            const void* a_data, cudaDataType a_type, int lda, const void* b_data,
                            cudaDataType b_type, int ldb, const void* beta, void* c_data,
                            cudaDataType c_type, int ldc, cublasComputeType_t compute,
                            cublasGemmAlgo_t algorithm) {
  if (a_type != CUDA_R_32F || b_type != CUDA_R_32F || c_type != CUDA_R_32F ||
      compute != CUBLAS_COMPUTE_32F_FAST_16BF || algorithm != CUBLAS_GEMM_DEFAULT) {
    return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  const auto floats = [](const void* data) { return static_cast<const float*>(data); };
  return gemm(Lost::bf16, handle, a_operation, b_operation, m, n, k, floats(alpha), floats(a_data),
              lda, floats(b_data), ldb, floats(beta), static_cast<float*>(c_data), ldc);
}
