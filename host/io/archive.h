// Zip files. The caller adds the file's name to errors.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct zip;

namespace cugat {

class Archive {
 public:
  /// `kind` is what the file should be, such as "an npz file".
  Archive(const std::filesystem::path& path, std::string_view kind);

  /// The names of the members, with their folders, in the order that `expand` counts.
  std::vector<std::string> names() const;

  std::string expand(std::uint64_t member) const;

 private:
  std::filesystem::path path_;
  std::unique_ptr<zip, void (*)(zip*)> archive_;
  std::uint64_t file_bytes_ = 0;
};

}  // namespace cugat
