#include "host/io/atomic_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "kernels/base/runtime/fail.h"

namespace cugat {

FolderReplacement::FolderReplacement(const std::filesystem::path& path) : shown_(path) {
  if (path.empty()) fail("cannot write a folder whose name is empty");
  std::error_code error;
  target_ = std::filesystem::absolute(path, error);
  if (!error) target_ = std::filesystem::weakly_canonical(target_, error);  // A link stays one.
  if (error) fail_for(error.value());
  if (!target_.has_filename()) target_ = target_.parent_path();
  if (access(target_.c_str(), W_OK) != 0 && errno != ENOENT) fail_for(errno);
  for (int attempt = 0;; ++attempt) {
    path_ = target_.parent_path() / text(".cugat-", getpid(), '-', attempt, ".tmp");
    if (mkdir(path_.c_str(), 0777) == 0) break;
    if (errno != EEXIST) fail_for(errno);
  }
  const std::filesystem::file_status earlier = std::filesystem::status(target_, error);
  if (std::filesystem::exists(earlier))
    std::filesystem::permissions(path_, earlier.permissions(), error);
}

FolderReplacement::~FolderReplacement() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void FolderReplacement::commit() {
  if (std::rename(path_.c_str(), target_.c_str()) == 0) return path_.clear();
  if (errno != ENOTEMPTY && errno != EEXIST) fail_for(errno);
  if (renameat2(AT_FDCWD, path_.c_str(), AT_FDCWD, target_.c_str(), RENAME_EXCHANGE) == 0) return;

  // Network file systems cannot exchange two names.
  const std::filesystem::path aside = path_.string() + ".old";
  if (std::rename(target_.c_str(), aside.c_str()) != 0) fail_for(errno);
  if (std::rename(path_.c_str(), target_.c_str()) != 0) {
    const int cause = errno;
    std::rename(aside.c_str(), target_.c_str());
    fail_for(cause);
  }
  path_ = aside;
}

void FolderReplacement::fail_for(int cause) const {
  fail("cannot write ", shown_.string(), ": ", std::generic_category().message(cause));
}

}  // namespace cugat
