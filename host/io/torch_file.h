// What torch.save writes, as a zip or in its older form, read as data. The caller adds the file's
// name to errors.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "host/io/archive.h"
#include "host/io/pickle.h"

namespace cugat {

class TorchFile {
 public:
  explicit TorchFile(const std::filesystem::path& path);
  TorchFile(const TorchFile&) = delete;
  TorchFile& operator=(const TorchFile&) = delete;

  /// The pickle of the saved value.
  const Pickle& pickle() const { return *pickle_; }

  /// A NumPy array, a tensor of one or two dimensions, or a list of integers.
  Array array(Pickle::Ref value) const;

 private:
  void open_zip(const std::filesystem::path& path);
  void open_legacy(const std::filesystem::path& path);
  std::string storage_bytes(std::string_view key) const;
  Array tensor(Pickle::Ref value) const;

  std::string bytes_;  ///< The pickle and `storages_` point into these.
  std::optional<Pickle> pickle_;
  std::optional<Archive> archive_;
  std::map<std::string, std::uint64_t> members_;  ///< Of a zip, by their names below its folder.
  std::map<std::string_view, std::string_view> storages_;  ///< Of the older form, by their keys.
};

}  // namespace cugat
