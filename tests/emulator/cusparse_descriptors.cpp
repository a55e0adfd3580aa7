#include "tests/emulator/cusparse_descriptors.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <vector>

namespace cugat::emulator {

constexpr unsigned char kStamp = 0x5A;

cusparseStatus_t cusparse_call(const std::function<void(Machine&)>& call) {
  const cudaError_t error = guarded(call);
  if (error == cudaSuccess) return CUSPARSE_STATUS_SUCCESS;
  if (error == cudaErrorLaunchOutOfResources) return CUSPARSE_STATUS_INSUFFICIENT_RESOURCES;
  return error == cudaErrorInvalidValue ? CUSPARSE_STATUS_INVALID_VALUE
                                        : CUSPARSE_STATUS_EXECUTION_FAILED;
}

void stamp(void* buffer) { std::memset(buffer, kStamp, kSparseBufferBytes); }

void check_stamp(const Machine& machine, std::string_view name, const void* buffer) {
  machine.require_device(name, buffer, kSparseBufferBytes);
  const std::span bytes(static_cast<const unsigned char*>(buffer), kSparseBufferBytes);
  require(std::ranges::count(bytes, kStamp) == kSparseBufferBytes, name, " was overwritten");
}

}  // namespace cugat::emulator

using namespace cugat::emulator;

std::int64_t cusparseSpMatDescr::read(const void* array, std::int64_t i) const {
  return index_bytes == 4 ? static_cast<const std::int32_t*>(array)[i]
                          : static_cast<const std::int64_t*>(array)[i];
}

void cusparseSpMatDescr::write(void* array, std::int64_t i, std::int64_t value) const {
  if (index_bytes == 4) {
    static_cast<std::int32_t*>(array)[i] = static_cast<std::int32_t>(value);
  } else {
    static_cast<std::int64_t*>(array)[i] = value;
  }
}

void cusparseSpMatDescr::check_arrays(const Machine& machine, std::string_view name) const {
  require(rows > 0 && columns > 0, name, " has a zero dimension, which CUDA 13.0 mishandles");
  machine.require_device(cugat::text(name, "'s offsets"), offsets, (rows + 1) * index_bytes,
                         kSparseAlignment);
  machine.require_device(cugat::text(name, "'s indices"), indices, entries * index_bytes,
                         kSparseAlignment);
  machine.require_device(cugat::text(name, "'s values"), values, entries * sizeof(float),
                         kSparseAlignment);
}

void cusparseSpMatDescr::check_pattern(std::string_view name, bool sorted) const {
  require(offset(0) == 0 && offset(rows) == entries, name, "'s offsets do not span its entries");
  std::vector<std::int64_t> last_row(columns, -1);
  for (std::int64_t row = 0; row < rows; ++row) {
    require(offset(row) <= offset(row + 1) && offset(row + 1) <= entries, name,
            "'s offsets do not rise at row ", row);
    for (std::int64_t entry = offset(row); entry < offset(row + 1); ++entry) {
      const std::int64_t column = index(entry);
      require(column >= 0 && column < columns, name, " has index ", column, " out of range");
      require(last_row[column] != row, name, " has a duplicate entry in row ", row);
      require(!sorted || entry == offset(row) || index(entry - 1) < column, name,
              " is not sorted in row ", row);
      last_row[column] = row;
    }
  }
}

void cusparseDnMatDescr::check_array(const Machine& machine, std::string_view name) const {
  require(rows > 0 && columns > 0, name, " has a zero dimension, which CUDA 13.0 mishandles");
  const std::int64_t size = row_major ? (rows - 1) * ld + columns : (columns - 1) * ld + rows;
  machine.require_device(name, values, size * sizeof(float), kSparseAlignment);
}

cusparseStatus_t cusparseCreate(cusparseHandle_t* handle) {
  return cusparse_call([&](Machine& self) {
    self.refuse_device_wide("cusparseCreate");
    *handle = new cusparseContext;
  });
}

cusparseStatus_t cusparseDestroy(cusparseHandle_t handle) {
  return cusparse_call([&](Machine& self) {
    delete handle;
    self.refuse_device_wide("cusparseDestroy");
  });
}

cusparseStatus_t cusparseSetStream(cusparseHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUSPARSE_STATUS_SUCCESS;
}

const char* cusparseGetErrorString(cusparseStatus_t status) {
  if (status == CUSPARSE_STATUS_SUCCESS) return "success";
  if (status == CUSPARSE_STATUS_INSUFFICIENT_RESOURCES) return "insufficient resources";
  return status == CUSPARSE_STATUS_INVALID_VALUE ? "invalid value" : "execution failed";
}

cusparseStatus_t cusparseCreateCsr(cusparseSpMatDescr_t* matrix, std::int64_t rows,
                                   std::int64_t columns, std::int64_t entries, void* offsets,
                                   void* indices, void* values, cusparseIndexType_t offset_type,
                                   cusparseIndexType_t index_type, cusparseIndexBase_t base,
                                   cudaDataType value_type) {
  return cusparse_call([&](Machine&) {
    require(std::min({rows, columns, entries}) >= 0, "cusparseCreateCsr: a size is negative");
    require(
        static_cast<double>(entries) <= static_cast<double>(rows) * static_cast<double>(columns),
        "cusparseCreateCsr: ", entries, " entries in ", rows, " x ", columns);
    require(offset_type == index_type, "cusparseCreateCsr: offsets and indices differ in width");
    require(base == CUSPARSE_INDEX_BASE_ZERO && value_type == CUDA_R_32F,
            "cusparseCreateCsr: only zero-based fp32 is emulated");
    const std::size_t index_bytes = index_type == CUSPARSE_INDEX_64I ? 8 : 4;
    *matrix = new cusparseSpMatDescr{
        rows, columns, entries, offsets, indices, static_cast<float*>(values), index_bytes};
  });
}

cusparseStatus_t cusparseCreateConstCsr(cusparseConstSpMatDescr_t* matrix, std::int64_t rows,
                                        std::int64_t columns, std::int64_t entries,
                                        const void* offsets, const void* indices,
                                        const void* values, cusparseIndexType_t offset_type,
                                        cusparseIndexType_t index_type, cusparseIndexBase_t base,
                                        cudaDataType value_type) {
  return cusparseCreateCsr(const_cast<cusparseSpMatDescr_t*>(matrix), rows, columns, entries,
                           const_cast<void*>(offsets), const_cast<void*>(indices),
                           const_cast<void*>(values), offset_type, index_type, base, value_type);
}

cusparseStatus_t cusparseDestroySpMat(cusparseConstSpMatDescr_t matrix) {
  delete matrix;
  return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseCsrSetPointers(cusparseSpMatDescr_t matrix, void* offsets, void* indices,
                                        void* values) {
  matrix->offsets = offsets;
  matrix->indices = indices;
  return cusparseSpMatSetValues(matrix, values);
}

cusparseStatus_t cusparseSpMatSetValues(cusparseSpMatDescr_t matrix, void* values) {
  matrix->values = static_cast<float*>(values);
  return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseSpMatGetSize(cusparseConstSpMatDescr_t matrix, std::int64_t* rows,
                                      std::int64_t* columns, std::int64_t* entries) {
  *rows = matrix->rows;
  *columns = matrix->columns;
  *entries = matrix->entries;
  return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseCreateDnMat(cusparseDnMatDescr_t* matrix, std::int64_t rows,
                                     std::int64_t columns, std::int64_t ld, void* values,
                                     cudaDataType value_type, cusparseOrder_t order) {
  return cusparse_call([&](Machine&) {
    const bool row_major = order == CUSPARSE_ORDER_ROW;
    require(rows >= 0 && columns >= 0, "cusparseCreateDnMat: a size is negative");
    require(ld >= (row_major ? columns : rows), "cusparseCreateDnMat: ld ", ld, " is too small");
    require(value_type == CUDA_R_32F, "cusparseCreateDnMat: only fp32 is emulated");
    *matrix = new cusparseDnMatDescr{rows, columns, ld, static_cast<float*>(values), row_major};
  });
}

cusparseStatus_t cusparseCreateConstDnMat(cusparseConstDnMatDescr_t* matrix, std::int64_t rows,
                                          std::int64_t columns, std::int64_t ld, const void* values,
                                          cudaDataType value_type, cusparseOrder_t order) {
  return cusparseCreateDnMat(const_cast<cusparseDnMatDescr_t*>(matrix), rows, columns, ld,
                             const_cast<void*>(values), value_type, order);
}

cusparseStatus_t cusparseDestroyDnMat(cusparseConstDnMatDescr_t matrix) {
  delete matrix;
  return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseDnMatSetValues(cusparseDnMatDescr_t matrix, void* values) {
  matrix->values = static_cast<float*>(values);
  return CUSPARSE_STATUS_SUCCESS;
}
