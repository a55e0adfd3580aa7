#include "host/io/npy.h"

#include <array>

#include "host/io/cursor.h"
#include "host/io/strings.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kMaxHeaderBytes = 0xFFFF;

/// What follows `key` in the header, which is a Python dictionary.
std::string_view after_key(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) fail("the npy header has no ", quote(key));
  return trim(header.substr(colon + 1));
}

std::string_view enclosed(std::string_view value, char open, char close) {
  const std::size_t end = value.find(close, 1);
  if (!value.starts_with(open) || end == std::string_view::npos) {
    fail("expected a plain array, but the npy header has ", quote(value));
  }
  return value.substr(1, end - 1);
}

}  // namespace

NpyHeader parse_npy_header(std::string_view bytes) {
  if (!bytes.starts_with(kMagic)) {
    fail("not an npy file: it starts with ", quote(bytes.substr(0, 8)));
  }
  Cursor cursor(bytes);
  cursor.take(kMagic.size());
  const std::uint64_t version = cursor.take_unsigned(2) & 0xFF;
  if (version < 1 || version > 3) fail("expected npy version 1, 2 or 3, but found ", version);
  const std::uint64_t size = cursor.take_unsigned(version == 1 ? 2 : 4);
  if (size > kMaxHeaderBytes) {
    fail("the npy header has ", size, " bytes, and the limit is ", kMaxHeaderBytes);
  }
  const std::string_view header = cursor.take(size);

  const ElementType type = parse_numpy_type(enclosed(after_key(header, "descr"), '\'', '\''));
  const bool fortran_order = after_key(header, "fortran_order").starts_with("True");
  std::vector<std::int64_t> shape;
  // Python 2 put an L after a long integer.
  for (const std::string_view word : split(enclosed(after_key(header, "shape"), '(', ')'), ",L")) {
    const std::optional<std::int64_t> extent = parse_integer(word);
    if (!extent) fail("expected a size in the npy header, but found ", quote(word));
    shape.push_back(*extent);
  }
  return {type, std::move(shape), fortran_order, bytes.size() - cursor.rest().size()};
}

Array parse_npy(std::string bytes) {
  NpyHeader header = parse_npy_header(bytes);
  bytes.erase(0, header.start);
  return {header.type, std::move(header.shape), std::move(bytes), header.fortran_order};
}

void write_npy_header(std::ostream& stream, std::string_view type,
                      std::span<const std::int64_t> shape) {
  constexpr std::size_t kHeaderBytes = 118;  // So that the values start at byte 128.
  std::string header = text("{'descr': '", type, "', 'fortran_order': False, 'shape': (", shape[0],
                            shape.size() == 1 ? "," : text(", ", shape[1]), "), }");
  header.resize(kHeaderBytes - 1, ' ');
  stream << kMagic << '\1' << '\0' << static_cast<char>(kHeaderBytes) << '\0' << header << '\n';
}

void write_npy(std::ostream& stream, std::span<const float> values, std::int64_t rows,
               std::int64_t columns) {
  if (rows < 0 || columns < 0 || rows * columns != std::ssize(values)) {
    fail("cannot write ", values.size(), " values as a matrix of ", rows, " x ", columns);
  }
  write_npy_header(stream, "<f4", std::array{rows, columns});
  stream.write(reinterpret_cast<const char*>(values.data()),
               static_cast<std::streamsize>(values.size_bytes()));
}

}  // namespace cugat
