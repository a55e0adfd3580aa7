#include "host/io/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <ext/stdio_filebuf.h>

#include <cerrno>
#include <cstdio>
#include <iomanip>
#include <optional>
#include <sstream>
#include <system_error>

#include "host/io/strings.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to_write(const fs::path& path, int cause) {
  fail("cannot write ", path.string(), ": ", std::generic_category().message(cause));
}

/// The open descriptor that a name such as /dev/stdout stands for. To open that name would give a
/// redirected file a second position, and what is written at the first would overwrite it.
std::optional<int> descriptor_named(const fs::path& path) {
  if (path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  if (path.parent_path() != "/dev/fd" && path.parent_path() != "/proc/self/fd") return std::nullopt;
  return static_cast<int>(parse_integer(path.filename().string()).value_or(-1));
}

/// A pipe or a device must not be replaced by a file.
bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return descriptor_named(path) || fs::is_other(path, ignored);
}

void write_to(const fs::path& file, const fs::path& shown,
              const std::function<void(std::ostream&)>& write) {
  const std::optional<int> open_already = descriptor_named(file);
  const int descriptor = open_already ? fcntl(*open_already, F_DUPFD_CLOEXEC, 0)
                                      : open(file.c_str(), O_WRONLY | O_NOCTTY | O_CLOEXEC);
  if (descriptor < 0) fail_to_write(shown, errno);
  __gnu_cxx::stdio_filebuf<char> buffer(descriptor, std::ios::out | std::ios::binary);
  std::ostream stream(&buffer);
  stream.exceptions(std::ios::failbit | std::ios::badbit);
  try {
    write(stream);
  } catch (const std::ios::failure&) {
    fail_to_write(shown, errno);
  }
  if (buffer.close() == nullptr) fail_to_write(shown, errno);
}

bool is_terminal(const fs::path& path) {
  // Opening a pipe only to look would end it for its reader.
  if (std::error_code ignored; !fs::is_character_file(path, ignored)) return false;
  const int descriptor = open(path.c_str(), O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
  const bool terminal = isatty(descriptor) == 1;
  if (descriptor >= 0) close(descriptor);
  return terminal;
}

/// A terminal would obey the control characters in users' text, so they are spelled out, as \x1b.
void write_to_terminal(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  std::ostringstream held;
  write(held);
  const std::string_view bytes = held.view();
  write_to(path, path, [&](std::ostream& stream) {
    stream << std::hex << std::setfill('0');
    for (std::size_t at = 0; at < bytes.size(); ++at) {
      const auto byte = [&](std::size_t i) { return i < bytes.size() ? bytes[i] & 0xFF : 0; };
      const bool two_bytes = byte(at) == 0xC2 && byte(at + 1) >= 0x80 && byte(at + 1) < 0xA0;
      if (two_bytes || byte(at) == 0x7F ||
          (byte(at) < ' ' && byte(at) != '\n' && byte(at) != '\t')) {
        stream << "\\x" << std::setw(2) << byte(two_bytes ? ++at : at);
      } else {
        stream << bytes[at];
      }
    }
  });
}

}  // namespace

Replacement::Replacement(const fs::path& path, Kind kind) : shown_(path) {
  const bool folder = kind == Kind::folder;
  if (path.empty()) fail("cannot write a ", folder ? "folder" : "file", " whose name is empty");
  std::error_code error;
  target_ = fs::absolute(path, error);
  if (!error) target_ = fs::weakly_canonical(target_, error);  // A link keeps pointing at it.
  if (error) fail_to_write(path, error.value());
  if (!folder && (!path.has_filename() || fs::is_directory(target_, error)))
    fail_to_write(path, EISDIR);
  if (!target_.has_filename()) target_ = target_.parent_path();
  if (access(target_.c_str(), W_OK) != 0 && errno != ENOENT) fail_to_write(path, errno);
  for (int attempt = 0;; ++attempt) {
    path_ = target_.parent_path() / text(".cugat-", getpid(), '-', attempt, ".tmp");
    if (!folder) descriptor_ = open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (folder ? mkdir(path_.c_str(), 0777) == 0 : descriptor_ >= 0) break;
    if (errno != EEXIST) fail_to_write(path, errno);
  }
  const fs::file_status earlier = fs::status(target_, error);
  if (fs::exists(earlier)) fs::permissions(path_, earlier.permissions(), error);
}

Replacement::~Replacement() {
  if (descriptor_ >= 0) close(descriptor_);
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void Replacement::commit() {
  if (descriptor_ >= 0 && fsync(descriptor_) != 0) fail_to_write(shown_, errno);
  if (std::rename(path_.c_str(), target_.c_str()) == 0) return path_.clear();
  if (descriptor_ >= 0 || (errno != ENOTEMPTY && errno != EEXIST)) fail_to_write(shown_, errno);
  if (renameat2(AT_FDCWD, path_.c_str(), AT_FDCWD, target_.c_str(), RENAME_EXCHANGE) == 0) return;

  // Network file systems cannot exchange two names.
  const fs::path aside = path_.string() + ".old";
  if (std::rename(target_.c_str(), aside.c_str()) != 0) fail_to_write(shown_, errno);
  if (std::rename(path_.c_str(), target_.c_str()) != 0) {
    const int cause = errno;
    std::rename(aside.c_str(), target_.c_str());
    fail_to_write(shown_, cause);
  }
  path_ = aside;
}

void write_atomically(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  if (is_terminal(path)) return write_to_terminal(path, write);
  if (is_stream(path)) return write_to(path, path, write);
  Replacement replacement(path);
  write_to(replacement.path(), path, write);
  replacement.commit();
}

void check_writable(const fs::path& path) {
  if (const std::optional<int> descriptor = descriptor_named(path)) {
    const int flags = fcntl(*descriptor, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) fail_to_write(path, EBADF);
  } else if (!is_stream(path)) {
    const Replacement trial(path);
  } else if (access(path.c_str(), W_OK) != 0) {
    fail_to_write(path, errno);
  }
}

}  // namespace cugat
