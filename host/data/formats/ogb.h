// The parts of the reader of OGB folders.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "host/data/reading.h"

namespace cugat {

/// Throws Error if `path` is a folder in OGB's binary or heterogeneous layout, its raw/, or its
/// data.npz.
void refuse_other_ogb_layouts(const std::filesystem::path& path);

/// Names the files of `raw` that are not among those `known`.
void note_unread_ogb_files(const std::filesystem::path& raw,
                           std::span<const std::filesystem::path> known, Notes notes);

/// The training, validation or test part of a split. It lists nodes or graphs, or else links.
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

/// Reads the three parts from `first`, a train.csv, a train.pt or a split_dict.pt, and the files
/// beside it. The indices are not yet checked against the data.
std::vector<OgbPart> read_ogb_parts(const std::filesystem::path& first);

/// The edge column that the weights in a split of links continue.
inline constexpr const char* kOgbWeight = "edge_weight";

// These choose one of the folder's splits for the flattened data. A model that was trained on this
// very data under a drawn split keeps that split: the files' test part would hold what it has seen,
// and their links would pass other messages. The data is then left with none.

/// Fills Dataset::split of labelled nodes or graphs. The files count `listed` of them, and `places`
/// has the number there of each that the data kept, or is empty if it kept all.
void read_ogb_item_split(Index listed, std::span<const Index> places, Reading& reading);
/// Adds the held-out links, which OGB keeps out of the edges, and fills the edges' split.
void read_ogb_link_split(Reading& reading);

}  // namespace cugat
