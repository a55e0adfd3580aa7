// NumPy's .npy files.
#pragma once

#include <cstdint>
#include <ostream>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/array.h"

namespace cugat {

/// With its prefix, no header is longer.
inline constexpr std::size_t kMaxNpyPreambleBytes = 0xFFFF + 12;

struct NpyHeader {
  ElementType type;
  std::vector<std::int64_t> shape;
  bool fortran_order = false;
  std::size_t start = 0;  ///< Of the elements in the file.
};

/// `bytes` need only be the start of the file.
NpyHeader parse_npy_header(std::string_view bytes);

Array parse_npy(std::string bytes);

/// For a row-major vector or matrix, whose elements are to follow. `type` is such as "<f4".
void write_npy_header(std::ostream& stream, std::string_view type,
                      std::span<const std::int64_t> shape);

/// Writes a row-major float32 matrix.
void write_npy(std::ostream& stream, std::span<const float> values, std::int64_t rows,
               std::int64_t columns);

}  // namespace cugat
