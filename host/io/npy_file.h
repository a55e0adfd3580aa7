// An .npy file that may be too large to hold twice. The caller adds the file's name to errors.
#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>

#include "host/io/npy.h"

namespace cugat {

class NpyFile {
 public:
  /// Throws Error unless the file is as long as its header says.
  explicit NpyFile(const std::filesystem::path& path);

  const NpyHeader& header() const { return header_; }

  Array read() const;

  /// Calls `use` with the elements in the order that they are stored, some thousands at a time.
  void for_each_block(const std::function<void(const Array&)>& use) const;

  /// The first element, in a read-only mapping that lasts as long as any copy of the pointer.
  std::shared_ptr<const void> map() const;

 private:
  std::string read_bytes(std::uint64_t start, std::uint64_t count) const;

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::uint64_t file_bytes_ = 0;
  NpyHeader header_;
};

}  // namespace cugat
