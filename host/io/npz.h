// NumPy's .npz files: a zip of .npy files. The caller adds the file's name to errors.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "host/io/array.h"

struct zip;

namespace cugat {

class Npz {
 public:
  explicit Npz(const std::filesystem::path& path);

  /// The arrays that have not been taken.
  std::vector<std::string> names() const;
  bool has(const std::string& name) const { return members_.contains(name); }

  Array take(const std::string& name);

 private:
  std::string expand(std::uint64_t member) const;

  std::unique_ptr<zip, void (*)(zip*)> archive_;
  std::uint64_t file_bytes_ = 0;
  std::map<std::string, std::uint64_t> members_;
};

}  // namespace cugat
