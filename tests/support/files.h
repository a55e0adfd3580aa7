// Files for tests: the shared data, and a folder of the test's own.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "cugat/error.h"

namespace cugat::test {

/// The folder that holds data/ and reference/: the parent of $CUGAT_DATA.
inline std::filesystem::path shared_path(const std::string& relative) {
  const char* data = std::getenv("CUGAT_DATA");
  return std::filesystem::path(data != nullptr ? data : "data") / ".." / relative;
}

/// Skips the test if a shared file is absent; where $CI is set, fails it.
#define REQUIRE_SHARED(relative)                                             \
  if (!std::filesystem::exists(::cugat::test::shared_path(relative))) {      \
    if (std::getenv("CI") != nullptr) FAIL() << (relative) << " is missing"; \
    GTEST_SKIP() << (relative) << " is missing: set CUGAT_DATA";             \
  }

/// Expects `statement` to throw a cugat::Error whose message holds `fragment`.
#define EXPECT_ERROR(statement, fragment) \
  EXPECT_THAT([&] { statement; },         \
              ::testing::ThrowsMessage<::cugat::Error>(::testing::HasSubstr(fragment)))

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string pattern = std::filesystem::temp_directory_path() / "cugat-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw Error("cannot create " + pattern);
    path_ = pattern;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

  std::filesystem::path write(const std::string& name, std::string_view bytes) const {
    std::filesystem::create_directories((path_ / name).parent_path());
    std::ofstream(path_ / name, std::ios::binary) << bytes;
    return path_ / name;
  }

 private:
  std::filesystem::path path_;
};

}  // namespace cugat::test
