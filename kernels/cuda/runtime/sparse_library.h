#pragma once

#include <cusparse.h>

#include "kernels/base/runtime/fail.h"
#include "kernels/cuda/runtime/capture.h"

namespace cugat::cuda {

using Cusparse = LibraryHandle<cusparseHandle_t, cusparseDestroy>;
using SparseMatrix = Owned<cusparseSpMatDescr_t, cusparseDestroySpMat>;

inline void check(cusparseStatus_t status, const char* what) {
  if (status != CUSPARSE_STATUS_SUCCESS) fail(what, " failed: ", cusparseGetErrorString(status));
}

inline Cusparse open_cusparse(cudaStream_t stream) {
  const auto lock = lock_out_captures();
  cusparseHandle_t handle = nullptr;
  check(cusparseCreate(&handle), "cusparseCreate");
  Cusparse owned(handle);
  check(cusparseSetStream(handle, stream), "cusparseSetStream");
  return owned;
}

/// Describes an fp32 CSR matrix with 32-bit indices.
inline SparseMatrix describe_csr(int rows, int columns, int entries, int* row_offsets,
                                 int* column_indices, float* values) {
  cusparseSpMatDescr_t matrix = nullptr;
  check(cusparseCreateCsr(&matrix, rows, columns, entries, row_offsets, column_indices, values,
                          CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO,
                          CUDA_R_32F),
        "cusparseCreateCsr");
  return SparseMatrix(matrix);
}

}  // namespace cugat::cuda
