// NumPy's .npy files.
#pragma once

#include <cstdint>
#include <ostream>
#include <span>
#include <string>

#include "host/io/array.h"

namespace cugat {

Array parse_npy(std::string bytes);

/// Writes a row-major float32 matrix.
void write_npy(std::ostream& stream, std::span<const float> values, std::int64_t rows,
               std::int64_t columns);

}  // namespace cugat
