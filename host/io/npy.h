// NumPy's .npy and .npz files. The caller adds the file's name to errors.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <ostream>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/archive.h"
#include "host/io/array.h"

namespace cugat {

struct NpyHeader {
  ElementType type;
  std::vector<std::int64_t> shape;
  bool fortran_order = false;
  std::size_t start = 0;  ///< Of the elements in the file.
};

Array parse_npy(std::string bytes);

/// Writes the header of a row-major vector or matrix. `type` is such as "<f4".
void write_npy_header(std::ostream& stream, std::string_view type,
                      std::span<const std::int64_t> shape);

/// Writes a row-major float32 matrix.
void write_npy(std::ostream& stream, std::span<const float> values, std::int64_t rows,
               std::int64_t columns);

/// An .npy file that may be too large to hold twice.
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

/// A zip of .npy files.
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
