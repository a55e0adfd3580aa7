// Writing a folder so that a kill or a full disk leaves the earlier one whole.
#pragma once

#include <filesystem>

namespace cugat {

/// A new folder beside `path`, which will take its place or be removed. Errors name `path`.
class FolderReplacement {
 public:
  explicit FolderReplacement(const std::filesystem::path& path);
  FolderReplacement(const FolderReplacement&) = delete;
  FolderReplacement& operator=(const FolderReplacement&) = delete;
  ~FolderReplacement();

  /// Where to write the files.
  const std::filesystem::path& path() const { return path_; }

  /// Whatever was at the path is deleted.
  void commit();

 private:
  [[noreturn]] void fail_for(int cause) const;

  std::filesystem::path shown_, target_, path_;
};

}  // namespace cugat
