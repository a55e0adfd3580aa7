#include "host/io/npy.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "host/io/context.h"
#include "host/io/cursor.h"
#include "host/io/input_file.h"
#include "host/io/limits.h"
#include "host/io/strings.h"

namespace cugat {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kMaxHeaderBytes = 0xFFFF, kMaxNpyPreambleBytes = kMaxHeaderBytes + 12;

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

/// A block stays in the processor's cache, and holds an even number of numbers.
constexpr std::uint64_t kBlockBytes = 1 << 16;
constexpr std::uint64_t kBytesBetweenReports = 1 << 22;

/// `bytes` need only be the start of the file.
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

}  // namespace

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

NpyFile::NpyFile(const std::filesystem::path& path)
    : path_(path), file_(std::fopen(path.c_str(), "rbe"), std::fclose) {
  struct stat status{};
  if (!file_ || fstat(fileno(file_.get()), &status) != 0) fail_to("read");
  file_bytes_ = status.st_size;
  header_ =
      parse_npy_header(read_bytes(0, std::min<std::uint64_t>(file_bytes_, kMaxNpyPreambleBytes)));
  check_array_bytes(header_.type, header_.shape, file_bytes_ - header_.start);
}

std::string NpyFile::read_bytes(std::uint64_t start, std::uint64_t count) const {
  std::string bytes;
  make_room(bytes, count);
  bytes.resize(count);
  if (fseeko(file_.get(), static_cast<off_t>(start), SEEK_SET) != 0) fail_to("read");
  for (std::uint64_t done = 0; done < count;) {
    const std::uint64_t step = std::min(count - done, kBytesBetweenReports), from = start + done;
    if (std::fread(&bytes[done], 1, step, file_.get()) != step) {
      if (std::ferror(file_.get()) != 0) fail_to("read");
      fail("it shrank while it was being read");
    }
    done += step;
    const bool passed_a_mark = (from + step) / kBytesBetweenReports > from / kBytesBetweenReports;
    if (start > 0 && (passed_a_mark || from + step == file_bytes_)) {
      report_reading(path_, from + step, file_bytes_);
    }
  }
  return bytes;
}

Array NpyFile::read() const {
  return {header_.type, header_.shape, read_bytes(header_.start, file_bytes_ - header_.start),
          header_.fortran_order};
}

void NpyFile::for_each_block(const std::function<void(const Array&)>& use) const {
  const std::uint64_t element = header_.type.bytes;
  const std::uint64_t block = std::max<std::uint64_t>(kBlockBytes / element, 1) * element;
  for (std::uint64_t start = header_.start; start < file_bytes_; start += block) {
    const std::uint64_t bytes = std::min(block, file_bytes_ - start);
    use(Array(header_.type, {static_cast<std::int64_t>(bytes / element)},
              read_bytes(start, bytes)));
  }
}

std::shared_ptr<const void> NpyFile::map() const {
  void* const base = mmap(nullptr, file_bytes_, PROT_READ, MAP_SHARED, fileno(file_.get()), 0);
  if (base == MAP_FAILED) fail_to("map");
  const std::shared_ptr<void> whole(base, [bytes = file_bytes_](void* at) { munmap(at, bytes); });
  return {whole, static_cast<const char*>(base) + header_.start};
}

Npz::Npz(const std::filesystem::path& path) : archive_(path, "an npz file") {
  std::uint64_t member = 0;
  for (std::string& name : archive_.names()) {
    if (name.ends_with(".npy")) name.resize(name.size() - 4);
    members_.emplace(std::move(name), member++);
  }
}

std::vector<std::string> Npz::names() const {
  const auto keys = std::views::keys(members_);
  return {keys.begin(), keys.end()};
}

Array Npz::take(const std::string& name) {
  if (!has(name)) fail("it has no array named ", quote(name));
  const std::uint64_t member = members_.extract(name).mapped();
  return naming("array " + quote(name), [&] { return parse_npy(archive_.expand(member)); });
}

}  // namespace cugat
