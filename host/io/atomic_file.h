// Writing a file or a folder so that a kill or a full disk leaves the earlier one whole.
#pragma once

#include <filesystem>
#include <functional>
#include <ostream>

namespace cugat {

/// A new file or folder beside `path`, which will take its place or be removed. Errors name `path`.
class Replacement {
 public:
  enum class Kind { file, folder };

  explicit Replacement(const std::filesystem::path& path, Kind kind = Kind::file);
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement();

  /// Where to write.
  const std::filesystem::path& path() const { return path_; }
  /// Puts it in place, and deletes whatever was there.
  void commit();

 private:
  std::filesystem::path shown_, target_, path_;
  int descriptor_ = -1;  ///< Open for a file.
};

/// Calls `write` on a temporary file beside `path`, flushes it to the disk and renames it over
/// `path`. Throws an Error that names the file and the cause.
void write_atomically(const std::filesystem::path& path,
                      const std::function<void(std::ostream&)>& write);

/// Throws the Error that writing `path` would, so that a long job can fail before it starts.
void check_writable(const std::filesystem::path& path);

}  // namespace cugat
