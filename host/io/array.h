// A typed, n-dimensional array as npy files, pickles and safetensors store one.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cugat/graph.h"

namespace cugat {

struct ElementType {
  enum Kind { boolean, signed_integer, unsigned_integer, floating, bfloat, utf32, utf8 };
  Kind kind = floating;
  std::int64_t bytes = 4;
  bool big_endian = false;

  bool is_text() const { return kind == utf32 || kind == utf8; }
  /// Whether the bytes are those of a C++ number of that kind and size.
  bool is_native(Kind of_kind, std::int64_t of_bytes) const {
    return kind == of_kind && bytes == of_bytes && !big_endian;
  }
};

/// Reads NumPy's notation, such as "<f4", "|b1" or "<U7".
ElementType parse_numpy_type(std::string_view description);

/// A shape as text, such as "[2708, 7]".
std::string describe_shape(std::span<const std::int64_t> shape);

/// Throws Error unless an array of that type and shape takes `bytes`.
void check_array_bytes(const ElementType& type, std::span<const std::int64_t> shape,
                       std::uint64_t bytes);

class Array {
 public:
  /// Throws Error unless `bytes` is as long as the type and the shape say.
  Array(ElementType type, std::vector<std::int64_t> shape, std::string bytes,
        bool fortran_order = false);

  const ElementType& type() const { return type_; }
  const std::vector<std::int64_t>& shape() const { return shape_; }
  std::string_view bytes() const { return bytes_; }
  std::int64_t size() const { return std::ssize(bytes_) / type_.bytes; }

  // A vector counts as one column. These throw Error for any other shape that is no matrix.
  Index rows() const;
  Index columns() const;

  // The elements in row-major order. These throw Error for one that the result cannot stand for.
  std::vector<float> floats() const;
  std::vector<double> doubles() const;
  std::vector<Index> indices() const;
  std::vector<std::string> strings() const;  ///< In UTF-8; integers in decimal.

 private:
  template <class Result, class Convert>
  std::vector<Result> gather(const Convert& convert) const;

  ElementType type_;
  std::vector<std::int64_t> shape_;
  std::string bytes_;
  bool fortran_order_;
};

}  // namespace cugat
