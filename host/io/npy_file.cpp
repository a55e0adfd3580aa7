#include "host/io/npy_file.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "host/io/limits.h"
#include "host/io/progress.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

/// It stays in the processor's cache, and holds an even number of numbers.
constexpr std::uint64_t kBlockBytes = 1 << 16;
constexpr std::uint64_t kBytesBetweenReports = 1 << 22;

[[noreturn]] void fail_to(std::string_view verb) {
  fail("cannot ", verb, " it: ", std::generic_category().message(errno));
}

}  // namespace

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

}  // namespace cugat
