// cuSPARSE: COO to CSR, SpMM and SDDMM.
#include <algorithm>
#include <span>
#include <vector>

#include "tests/emulator/cusparse_descriptors.h"
#include "tests/emulator/poison.h"

using namespace cugat::emulator;

namespace {

/// `alpha * value + beta * old`, with the scalars as they were at the call. Unlike cuBLAS,
/// cuSPARSE does not promise to ignore `old` when beta is 0, so a NaN there stays.
struct Blend {
  float alpha;
  float beta;

  Blend(const void* alpha_pointer, const void* beta_pointer)
      : alpha(*static_cast<const float*>(alpha_pointer)),
        beta(*static_cast<const float*>(beta_pointer)) {}

  void operator()(float& old, double value) const {
    old = static_cast<float>(alpha * value + beta * old);
  }
};

cusparseStatus_t buffer_size(std::size_t* bytes) {
  *bytes = kSparseBufferBytes;
  return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t preprocess(cusparseHandle_t handle, const cusparseSpMatDescr& matrix,
                            void* buffer) {
  return cusparse_call([&](Machine& self) {
    self.refuse_in_capture("cuSPARSE's preprocessing", self.stream(handle->stream));
    self.require_device("cuSPARSE's buffer", buffer, kSparseBufferBytes, kSparseAlignment);
    matrix.preprocessed = buffer;
    self.submit(handle->stream, cudaGraphNodeTypeKernel, [=] { stamp(buffer); });
  });
}

/// Checks and submits an operation on one sparse matrix.
void submit_product(Machine& self, cusparseHandle_t handle, const cusparseSpMatDescr& sparse,
                    cudaDataType compute_type, void* buffer, const std::function<void()>& product) {
  require(compute_type == CUDA_R_32F, "cuSPARSE: only fp32 is emulated");
  sparse.check_arrays(self, "the sparse matrix");
  self.require_device("cuSPARSE's buffer", buffer, kSparseBufferBytes, kSparseAlignment);
  self.submit(handle->stream, cudaGraphNodeTypeKernel, [=, &self] {
    if (buffer == sparse.preprocessed) {
      check_stamp(self, "the preprocessed buffer", buffer);
    } else {
      poison(buffer, kSparseBufferBytes);
    }
    sparse.check_pattern("the sparse matrix", /*sorted=*/false);
    product();
  });
}

}  // namespace

cusparseStatus_t cusparseXcoo2csr(cusparseHandle_t handle, const int* entry_rows, int entries,
                                  int rows, int* offsets, cusparseIndexBase_t base) {
  return cusparse_call([&](Machine& self) {
    require(base == CUSPARSE_INDEX_BASE_ZERO, "cusparseXcoo2csr: only base zero is emulated");
    require(entries > 0 && rows > 0,
            "cusparseXcoo2csr: what an empty matrix gives is undocumented");
    self.require_device("cusparseXcoo2csr's rows", entry_rows, entries * sizeof(int), sizeof(int));
    self.require_device("cusparseXcoo2csr's offsets", offsets,
                        (rows + std::size_t{1}) * sizeof(int), sizeof(int));
    self.submit(handle->stream, cudaGraphNodeTypeKernel, [=] {
      const std::span sorted(entry_rows, entries);
      require(std::ranges::is_sorted(sorted), "cusparseXcoo2csr: the rows are not sorted");
      require(sorted.front() >= 0 && sorted.back() < rows,
              "cusparseXcoo2csr: a row is out of range");
      for (std::int64_t row = 0; row <= rows; ++row) {
        offsets[row] = static_cast<int>(std::ranges::lower_bound(sorted, row) - sorted.begin());
      }
    });
  });
}

cusparseStatus_t cusparseSpMM_bufferSize(cusparseHandle_t, cusparseOperation_t, cusparseOperation_t,
                                         const void*, cusparseConstSpMatDescr_t,
                                         cusparseConstDnMatDescr_t, const void*,
                                         cusparseDnMatDescr_t, cudaDataType, cusparseSpMMAlg_t,
                                         std::size_t* bytes) {
  return buffer_size(bytes);
}

cusparseStatus_t cusparseSpMM_preprocess(cusparseHandle_t handle, cusparseOperation_t,
                                         cusparseOperation_t, const void*,
                                         cusparseConstSpMatDescr_t a, cusparseConstDnMatDescr_t,
                                         const void*, cusparseDnMatDescr_t, cudaDataType,
                                         cusparseSpMMAlg_t, void* buffer) {
  return preprocess(handle, *a, buffer);
}

cusparseStatus_t cusparseSpMM(cusparseHandle_t handle, cusparseOperation_t a_operation,
                              cusparseOperation_t b_operation, const void* alpha,
                              cusparseConstSpMatDescr_t a_matrix,
                              cusparseConstDnMatDescr_t b_matrix, const void* beta,
                              cusparseDnMatDescr_t c_matrix, cudaDataType compute_type,
                              cusparseSpMMAlg_t algorithm, void* buffer) {
  return cusparse_call([&](Machine& self) {
    const cusparseSpMatDescr a = *a_matrix;
    const cusparseDnMatDescr b = b_matrix->after(b_operation);
    const cusparseDnMatDescr c = *c_matrix;
    const bool transposed = a_operation != CUSPARSE_OPERATION_NON_TRANSPOSE;
    require(!transposed || algorithm != CUSPARSE_SPMM_CSR_ALG3,
            "cusparseSpMM: CSR_ALG3 cannot transpose A");
    require((transposed ? a.columns : a.rows) == c.rows &&
                (transposed ? a.rows : a.columns) == b.rows && b.columns == c.columns,
            "cusparseSpMM: the shapes do not match");
    if (algorithm == self.settings.uncapturable_spmm) {
      self.refuse_in_capture("this algorithm of cusparseSpMM", self.stream(handle->stream));
    }
    b.check_array(self, "cusparseSpMM's B");
    c.check_array(self, "cusparseSpMM's C");
    submit_product(self, handle, a, compute_type, buffer, [=, blend = Blend(alpha, beta)] {
      std::vector<double> sums(c.rows * c.columns);
      for (std::int64_t row = 0; row < a.rows; ++row) {
        for (std::int64_t entry = a.offset(row); entry < a.offset(row + 1); ++entry) {
          const std::int64_t to = transposed ? a.index(entry) : row;
          const std::int64_t from = transposed ? row : a.index(entry);
          for (std::int64_t column = 0; column < c.columns; ++column) {
            sums[to * c.columns + column] += double{a.values[entry]} * b.at(from, column);
          }
        }
      }
      for (std::int64_t i = 0; i < c.rows * c.columns; ++i) {
        blend(c.at(i / c.columns, i % c.columns), sums[i]);
      }
    });
  });
}

cusparseStatus_t cusparseSDDMM_bufferSize(cusparseHandle_t, cusparseOperation_t,
                                          cusparseOperation_t, const void*,
                                          cusparseConstDnMatDescr_t, cusparseConstDnMatDescr_t,
                                          const void*, cusparseSpMatDescr_t, cudaDataType,
                                          cusparseSDDMMAlg_t, std::size_t* bytes) {
  return buffer_size(bytes);
}

cusparseStatus_t cusparseSDDMM_preprocess(cusparseHandle_t handle, cusparseOperation_t,
                                          cusparseOperation_t, const void*,
                                          cusparseConstDnMatDescr_t, cusparseConstDnMatDescr_t,
                                          const void*, cusparseSpMatDescr_t c, cudaDataType,
                                          cusparseSDDMMAlg_t, void* buffer) {
  return preprocess(handle, *c, buffer);
}

cusparseStatus_t cusparseSDDMM(cusparseHandle_t handle, cusparseOperation_t a_operation,
                               cusparseOperation_t b_operation, const void* alpha,
                               cusparseConstDnMatDescr_t a_matrix,
                               cusparseConstDnMatDescr_t b_matrix, const void* beta,
                               cusparseSpMatDescr_t c_matrix, cudaDataType compute_type,
                               cusparseSDDMMAlg_t /*algorithm*/, void* buffer) {
  return cusparse_call([&](Machine& self) {
    const cusparseDnMatDescr a = a_matrix->after(a_operation);
    const cusparseDnMatDescr b = b_matrix->after(b_operation);
    const cusparseSpMatDescr c = *c_matrix;
    require(a.rows == c.rows && a.columns == b.rows && b.columns == c.columns,
            "cusparseSDDMM: the shapes do not match");
    a.check_array(self, "cusparseSDDMM's A");
    b.check_array(self, "cusparseSDDMM's B");
    submit_product(self, handle, c, compute_type, buffer, [=, blend = Blend(alpha, beta)] {
      for (std::int64_t row = 0; row < c.rows; ++row) {
        for (std::int64_t entry = c.offset(row); entry < c.offset(row + 1); ++entry) {
          const std::int64_t column = c.index(entry);
          double sum = 0;
          for (std::int64_t i = 0; i < a.columns; ++i)
            sum += double{a.at(row, i)} * b.at(i, column);
          blend(c.values[entry], sum);
        }
      }
    });
  });
}
