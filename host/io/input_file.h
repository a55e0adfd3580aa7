// Reading files that may be compressed with gzip. The caller adds the file's name to errors.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct gzFile_s;

namespace cugat {

/// Throws Error if data expands past the limit.
void check_expansion(std::uint64_t compressed, std::uint64_t expanded, std::uint64_t allowance);

/// Throws Error, as in "cannot read it", with the cause that errno gives.
[[noreturn]] void fail_to(std::string_view verb);

class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  /// Reads bytes that are in memory, such as a member of an archive.
  static InputFile holding(std::string bytes);

  /// Adds the next bytes to `buffer`. Returns false at the end of the file.
  bool read_more(std::string& buffer);

 private:
  InputFile() = default;

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_{nullptr, nullptr};
  std::filesystem::path path_;
  std::string held_;  ///< If there is no file.
  std::uint64_t file_bytes_ = 0, expanded_ = 0;
};

std::string read_file(const std::filesystem::path& path);

/// Throws Error, with the format's name and a way to convert it, if a file that starts with
/// `bytes` has a format that cugat knows but does not read.
void refuse_foreign_format(std::string_view bytes);

/// Whether an extension in lower case, such as ".xlsx", is that of such a format.
bool is_foreign_extension(std::string_view extension);

/// The lines of a UTF-8 file, without a byte-order mark, and ended by LF, CRLF or CR.
class LineReader {
 public:
  /// Throws Error, with the format's name, for a file such as a workbook or GraphML.
  explicit LineReader(InputFile file);
  explicit LineReader(const std::filesystem::path& path) : LineReader(InputFile(path)) {}

  /// The next line, which lasts until the following call.
  std::optional<std::string_view> next();

  /// The unchecked bytes that have been read past the latest line. They last until `next`.
  std::string_view ahead();
  /// Passes over whole lines of `ahead`, each with its LF.
  void skip(std::size_t bytes, std::int64_t lines) {
    start_ += bytes;
    number_ += lines;
  }

  /// The number of the latest line, from 1.
  std::int64_t number() const { return number_; }

 private:
  bool refill();

  InputFile file_;
  std::string buffer_;
  std::size_t start_ = 0;
  std::int64_t number_ = 0;
  bool after_return_ = false;
};

/// `path`, or else `path` with ".gz" added, if there is such a file.
std::optional<std::filesystem::path> find_file(const std::filesystem::path& path);

/// The file that find_file finds, or else `path`, so that opening it gives the error.
std::filesystem::path plain_or_gzip(const std::filesystem::path& path);

/// While an observer lives, every file that this thread reads reports its progress to `on_read`,
/// which may be empty.
class ReadObserver {
 public:
  using Callback = std::function<void(const std::string&, std::int64_t, std::int64_t)>;

  explicit ReadObserver(const Callback& on_read);
  ReadObserver(const ReadObserver&) = delete;
  ReadObserver& operator=(const ReadObserver&) = delete;
  ~ReadObserver();

 private:
  const Callback* outer_;
};

/// `total` is 0 if it is not known.
void report_reading(const std::filesystem::path& path, std::uint64_t done, std::uint64_t total);

}  // namespace cugat
