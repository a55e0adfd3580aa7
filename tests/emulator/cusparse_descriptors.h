// What cuSPARSE's handles and descriptors hold. Only fp32 values and zero-based CSR are emulated.
#pragma once

#include <cusparse.h>

#include <cstdint>
#include <functional>
#include <string_view>

#include "tests/emulator/machine.h"

struct cusparseContext {
  cudaStream_t stream = nullptr;
};

struct cusparseSpMatDescr {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t entries;
  void* offsets;
  void* indices;
  float* values;
  std::size_t index_bytes;
  mutable const void* preprocessed = nullptr;  ///< The one active buffer.

  std::int64_t offset(std::int64_t row) const { return read(offsets, row); }
  std::int64_t index(std::int64_t entry) const { return read(indices, entry); }
  std::int64_t read(const void* array, std::int64_t i) const;
  void write(void* array, std::int64_t i, std::int64_t value) const;

  /// Checks the arrays' sizes and alignment.
  void check_arrays(const cugat::emulator::Machine& machine, std::string_view name) const;
  /// Checks, on the device, that the offsets rise and that each row's indices are in range and
  /// distinct.
  void check_pattern(std::string_view name, bool sorted) const;
};

struct cusparseDnMatDescr {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t ld;
  float* values;
  bool row_major;

  float& at(std::int64_t row, std::int64_t column) const {
    return values[row_major ? row * ld + column : column * ld + row];
  }
  cusparseDnMatDescr after(cusparseOperation_t operation) const {
    if (operation == CUSPARSE_OPERATION_NON_TRANSPOSE) return *this;
    return {columns, rows, ld, values, !row_major};
  }
  void check_array(const cugat::emulator::Machine& machine, std::string_view name) const;
};

namespace cugat::emulator {

/// CUDA 13.0's routines misbehave on anything less, without saying so.
constexpr std::size_t kSparseAlignment = 16;

/// The size of every external buffer, before what SpGEMM adds for its intermediate products.
constexpr std::size_t kSparseBufferBytes = 272;

cusparseStatus_t cusparse_call(const std::function<void(Machine&)>& call);

/// On the device: fills a buffer that the caller must then leave alone, and checks that it did.
void stamp(void* buffer);
void check_stamp(const Machine& machine, std::string_view name, const void* buffer);

}  // namespace cugat::emulator
