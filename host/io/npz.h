// NumPy's .npz files: a zip of .npy files. The caller adds the file's name to errors.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "host/io/archive.h"
#include "host/io/array.h"

namespace cugat {

class Npz {
 public:
  explicit Npz(const std::filesystem::path& path);

  /// The arrays that have not been taken.
  std::vector<std::string> names() const;
  bool has(const std::string& name) const { return members_.contains(name); }

  Array take(const std::string& name);

 private:
  Archive archive_;
  std::map<std::string, std::uint64_t> members_;
};

}  // namespace cugat
