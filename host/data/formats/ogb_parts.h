// The training, validation and test parts of one of OGB's splits, from any of its forms: CSV files,
// a .pt file for each part, or one split_dict.pt.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cugat/dataset.h"
#include "host/io/table.h"

namespace cugat {

/// It lists either nodes or graphs, or else links.
struct OgbPart {
  Split part = Split::none;
  std::string name;  ///< For messages.
  bool of_links = false;
  std::vector<Index> items;         ///< Or the links' sources.
  std::vector<Index> targets;       ///< Of the links.
  std::vector<double> weights;      ///< Of the links, or empty.
  std::vector<std::int64_t> lines;  ///< Of the items, if they come from text.
  Names unread;                     ///< The keys of its other arrays.

  /// Throws Error, with the place of entry `at` in the file.
  [[noreturn]] void fail_at(std::size_t at, const std::string& message) const;
};

/// `first` is a train.csv, a train.pt or a split_dict.pt. The indices are not yet checked against
/// the data.
std::vector<OgbPart> read_ogb_parts(const std::filesystem::path& first);

}  // namespace cugat
