#include "host/io/array.h"

#include <utf8.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <iomanip>
#include <utility>

#include "host/io/limits.h"
#include "host/io/strings.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

static_assert(std::endian::native == std::endian::little);

std::uint64_t load_bits(const char* element, std::int64_t bytes, bool big_endian) {
  std::uint64_t bits = 0;
  for (std::int64_t i = 0; i < bytes; ++i) {
    bits = bits << 8 | static_cast<unsigned char>(element[big_endian ? i : bytes - 1 - i]);
  }
  return bits;
}

std::int64_t extend_sign(std::uint64_t bits, std::int64_t bytes) {
  const std::int64_t unused = 64 - 8 * bytes;
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

double load_number(const char* element, const ElementType& type) {
  if (type.is_text()) fail("expected numbers, but the array holds text");
  const std::uint64_t bits = load_bits(element, type.bytes, type.big_endian);
  switch (type.kind) {
    case ElementType::signed_integer:
      return static_cast<double>(extend_sign(bits, type.bytes));
    case ElementType::bfloat:
      return std::bit_cast<float>(static_cast<std::uint32_t>(bits << 16));
    case ElementType::floating:
      if (type.bytes == 2) return std::bit_cast<_Float16>(static_cast<std::uint16_t>(bits));
      if (type.bytes == 4) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
      return std::bit_cast<double>(bits);
    default:
      return static_cast<double>(bits);
  }
}

template <class Number>
Number load_native(const char* element) {
  Number value = 0;
  std::memcpy(&value, element, sizeof value);
  return value;
}

[[noreturn]] void fail_no_index(double value) {
  fail("expected a 32-bit integer, but found ", std::setprecision(17), value);
}

std::string load_string(const char* element, const ElementType& type) {
  if (type.kind == ElementType::signed_integer)
    return std::to_string(extend_sign(load_bits(element, type.bytes, type.big_endian), type.bytes));
  if (type.kind == ElementType::unsigned_integer)
    return std::to_string(load_bits(element, type.bytes, type.big_endian));
  if (!type.is_text()) fail("expected text or integers, but the array holds other values");
  std::string value;
  if (type.kind == ElementType::utf8) {
    value.assign(element, strnlen(element, type.bytes));
    if (!is_utf8(value)) fail(quote(value), " is not UTF-8 text");
  } else {
    for (std::int64_t at = 0; at < type.bytes; at += 4) {
      const auto code = static_cast<std::uint32_t>(load_bits(element + at, 4, type.big_endian));
      if (code == 0) break;
      try {
        utf8::append(code, std::back_inserter(value));
      } catch (const utf8::exception&) {
        fail("the text holds the code ", code, ", which is no Unicode character");
      }
    }
  }
  return value;
}

}  // namespace

ElementType parse_numpy_type(std::string_view description) {
  std::string_view rest = description;
  const bool big_endian = rest.starts_with('>');
  if (rest.find_first_of("<>|=") == 0) rest.remove_prefix(1);
  if (rest.starts_with('O')) {
    fail("the array holds Python objects; save it as numbers or as dtype=str");
  }
  const std::int64_t size = rest.empty() ? 0 : parse_integer(rest.substr(1)).value_or(0);
  if (size > 0 && static_cast<std::size_t>(size) <= kMaxLineBytes) {
    const bool is_word = size <= 8 && std::has_single_bit(static_cast<std::uint64_t>(size));
    if (rest == "b1") return {ElementType::boolean, 1};
    if (rest[0] == 'i' && is_word) return {ElementType::signed_integer, size, big_endian};
    if (rest[0] == 'u' && is_word) return {ElementType::unsigned_integer, size, big_endian};
    if (rest[0] == 'f' && is_word && size > 1) return {ElementType::floating, size, big_endian};
    if (rest[0] == 'U') return {ElementType::utf32, 4 * size, big_endian};
    if (rest[0] == 'S') return {ElementType::utf8, size};
  }
  fail("expected an array of booleans, integers, floats or text, but its type is ",
       quote(description));
}

std::string describe_shape(std::span<const std::int64_t> shape) {
  std::string list;
  for (const std::int64_t extent : shape) list += text(list.empty() ? "" : ", ", extent);
  return "[" + list + "]";
}

void check_array_bytes(const ElementType& type, std::span<const std::int64_t> shape,
                       std::uint64_t bytes) {
  if (shape.size() > kMaxDimensions) {
    fail("the array has ", shape.size(), " dimensions, and the limit is ", kMaxDimensions);
  }
  auto needed = static_cast<double>(type.bytes);
  for (const std::int64_t extent : shape) {
    needed *= checked_index(extent, "elements along an axis");
  }
  if (needed != static_cast<double>(bytes)) {
    fail("the shape ", describe_shape(shape), " needs ", std::setprecision(17), needed,
         " bytes, but there are ", bytes);
  }
}

Array::Array(ElementType type, std::vector<std::int64_t> shape, std::string bytes,
             bool fortran_order)
    : type_(type),
      shape_(std::move(shape)),
      bytes_(std::move(bytes)),
      fortran_order_(fortran_order) {
  check_array_bytes(type_, shape_, bytes_.size());
}

Index Array::rows() const {
  if (shape_.empty() || shape_.size() > 2 || (shape_.back() == 0 && shape_.front() != 0)) {
    fail("expected a vector or a matrix, but the shape is ", describe_shape(shape_));
  }
  return static_cast<Index>(shape_[0]);
}

Index Array::columns() const {
  rows();
  return shape_.size() == 1 ? 1 : static_cast<Index>(shape_[1]);
}

template <class Result, class Convert>
std::vector<Result> Array::gather(const Convert& convert) const {
  const std::int64_t count = size();
  const bool transposed = fortran_order_ && shape_.size() > 1;
  const std::int64_t width = transposed ? columns() : 0;
  std::vector<Result> values;
  make_room(values, count);
  values.resize(count);
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t stored = transposed ? i % width * shape_[0] + i / width : i;
    values[i] = convert(bytes_.data() + stored * type_.bytes);
  }
  return values;
}

std::vector<float> Array::floats() const {
  if (type_.is_native(ElementType::floating, 4)) {
    return gather<float>([](const char* element) { return load_native<float>(element); });
  }
  return gather<float>(
      [&](const char* element) { return static_cast<float>(load_number(element, type_)); });
}

std::vector<double> Array::doubles() const {
  return gather<double>([&](const char* element) { return load_number(element, type_); });
}

std::vector<Index> Array::indices() const {
  if (type_.is_native(ElementType::signed_integer, 4)) {
    return gather<Index>([](const char* element) { return load_native<Index>(element); });
  }
  if (type_.is_native(ElementType::signed_integer, 8)) {
    return gather<Index>([](const char* element) {
      const auto value = load_native<std::int64_t>(element);
      if (!std::in_range<Index>(value)) fail_no_index(static_cast<double>(value));
      return static_cast<Index>(value);
    });
  }
  return gather<Index>([&](const char* element) {
    const double value = load_number(element, type_);
    if (value != std::floor(value) || std::abs(value) > kMaxIndex) fail_no_index(value);
    return static_cast<Index>(value);
  });
}

std::vector<std::string> Array::strings() const {
  return gather<std::string>([&](const char* element) { return load_string(element, type_); });
}

}  // namespace cugat
