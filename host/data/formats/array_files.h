// The .npy files of a folder, as the parts of a data set. Errors name the file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "host/data/formats/manifest.h"
#include "host/data/sets.h"
#include "host/io/context.h"
#include "host/io/npy.h"

namespace cugat {

class ArrayFiles {
 public:
  explicit ArrayFiles(const std::filesystem::path& folder);

  /// The first of these names that a file has, without ".npy".
  std::optional<std::string> find(const Names& names) const;

  /// Returns use(NpyFile), and counts the file as read.
  auto use(const std::string& name, const auto& use) {
    pass_over(name);
    const std::filesystem::path path = folder_ / (name + ".npy");
    return naming(path.string(), [&] { return use(NpyFile(path)); });
  }

  void pass_over(const std::string& name) { unread_.erase(name); }
  Names unread() const { return {unread_.begin(), unread_.end()}; }

  /// Reads the ends of the edges, and leaves the count of the nodes at 0.
  Coo read_edges(Notes notes);

  /// Makes the set's features the dense matrix of one of these names, or the sparse one of the
  /// first, and returns its rows: 0 if there is neither. A mapped one has no infinite value.
  Index read_matrix(const Names& names, const MatrixManifest& manifest, bool map, RowSet& set);

  /// Reads names from NAME.npy or NAME_text.npy. Empty if there is neither. Ids may not repeat.
  Names read_text(const std::string& name, std::int64_t count, std::string_view things,
                  bool are_ids = true);

  /// Reads a finite number for each of `count` edges.
  std::vector<double> read_times(const std::string& name, std::int64_t count);

  /// Reads a split from the file of codes or words called `name`, or else from the masks whose
  /// names end in `mask_suffix`. Empty if there is neither.
  std::vector<Split> read_split(const std::string& name, const std::string& mask_suffix,
                                std::int64_t count, std::string_view things);

 private:
  std::filesystem::path folder_;
  std::set<std::string> names_, unread_;
};

/// The elements, which must be one for each of `count` things, and each in [0, bound).
std::vector<Index> read_codes(const NpyFile& file, std::int64_t count, std::string_view things,
                              Index bound);

void check_rows(std::int64_t rows, std::int64_t count, std::string_view things);

}  // namespace cugat
