#include "host/io/input_file.h"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "host/io/limits.h"
#include "host/io/strings.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

constexpr unsigned kChunkBytes = 1 << 18;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

thread_local const ReadObserver::Callback* observing = nullptr;

}  // namespace

void fail_to(std::string_view verb) {
  fail("cannot ", verb, " it: ", std::generic_category().message(errno));
}

void check_expansion(std::uint64_t compressed, std::uint64_t expanded, std::uint64_t allowance) {
  if (expanded <= allowance || expanded / kMaxExpansion <= compressed) return;
  fail(compressed, " compressed bytes expand to ", expanded, ", and the limit is ", kMaxExpansion,
       " times; if the file is sound, store it without compression");
}

InputFile::InputFile(const std::filesystem::path& path)
    : file_(gzopen(path.c_str(), "rbe"), gzclose), path_(path) {
  if (!file_) fail_to("read");
  gzbuffer(file_.get(), kChunkBytes / 4);
  std::error_code error;
  if (const std::uintmax_t size = std::filesystem::file_size(path, error); !error)
    file_bytes_ = size;
}

InputFile InputFile::holding(std::string bytes) {
  InputFile file;
  file.held_ = std::move(bytes);
  return file;
}

bool InputFile::read_more(std::string& buffer) {
  const std::size_t start = buffer.size();
  make_room(buffer, kChunkBytes);
  if (!file_) {
    expanded_ += buffer.append(held_, expanded_, kChunkBytes).size() - start;
    return buffer.size() > start;
  }
  buffer.resize(start + kChunkBytes);
  const int count = gzread(file_.get(), &buffer[start], kChunkBytes);
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) fail_to("read");
  if (status != Z_OK) fail("the gzip data is ", status == Z_BUF_ERROR ? "truncated" : "damaged");
  buffer.resize(start + count);
  expanded_ += count;
  const bool compressed = gzdirect(file_.get()) == 0;
  const std::uint64_t taken = compressed ? gzoffset(file_.get()) : expanded_;
  if (compressed) check_expansion(taken, expanded_, kStreamAllowanceBytes);
  if (count > 0) report_reading(path_, file_bytes_ > 0 ? taken : expanded_, file_bytes_);
  return count > 0;
}

std::string read_file(const std::filesystem::path& path) {
  InputFile file(path);
  std::string bytes;
  std::error_code error;
  if (const std::uintmax_t size = std::filesystem::file_size(path, error); !error) {
    make_room(bytes, size + kChunkBytes);
  }
  while (file.read_more(bytes)) {
  }
  return bytes;
}

LineReader::LineReader(InputFile file) : file_(std::move(file)) {
  refill();
  refuse_foreign_format(buffer_);
}

bool LineReader::refill() {
  buffer_.erase(0, start_);
  start_ = 0;
  return file_.read_more(buffer_);
}

std::optional<std::string_view> LineReader::next() {
  if (start_ == buffer_.size() && !refill()) return std::nullopt;
  if (after_return_ && buffer_[start_] == '\n') {
    after_return_ = false;
    ++start_;
    return next();
  }

  std::size_t length = 0;
  bool plain = true;  // ASCII with no null, which needs no further check.
  do {
    const std::string_view rest = std::string_view(buffer_).substr(start_);
    for (; length < rest.size() && rest[length] != '\n' && rest[length] != '\r'; ++length) {
      plain &= static_cast<signed char>(rest[length]) > 0;
    }
    if (length > kMaxLineBytes) {
      fail("line ", number_ + 1, " is longer than the limit of ", kMaxLineBytes, " bytes");
    }
  } while (start_ + length == buffer_.size() && refill());

  std::string_view line = std::string_view(buffer_).substr(start_, length);
  after_return_ = buffer_[start_ + length] == '\r';
  start_ = std::min(start_ + length + 1, buffer_.size());
  ++number_;
  if (plain) return line;
  if (!is_utf8(line) || line.find('\0') != std::string_view::npos) {
    fail("line ", number_, " is not UTF-8 text; save the file as UTF-8 (\"CSV UTF-8\" in Excel)");
  }
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  return line;
}

std::string_view LineReader::ahead() {
  if (start_ < buffer_.size() && std::exchange(after_return_, false) && buffer_[start_] == '\n')
    ++start_;
  return std::string_view(buffer_).substr(start_);
}

std::optional<std::filesystem::path> find_file(const std::filesystem::path& path) {
  for (const std::string& candidate : {path.string(), path.string() + ".gz"}) {
    std::error_code ignored;
    if (std::filesystem::exists(candidate, ignored)) return candidate;
  }
  return std::nullopt;
}

std::filesystem::path plain_or_gzip(const std::filesystem::path& path) {
  return find_file(path).value_or(path);
}

ReadObserver::ReadObserver(const Callback& on_read)
    : outer_(std::exchange(observing, on_read ? &on_read : nullptr)) {}

ReadObserver::~ReadObserver() { observing = outer_; }

void report_reading(const std::filesystem::path& path, std::uint64_t done, std::uint64_t total) {
  if (observing == nullptr) return;
  (*observing)(path.filename(), static_cast<std::int64_t>(done), static_cast<std::int64_t>(total));
}

}  // namespace cugat
