// Choosing one of the splits of an OGB folder, and giving it to the data.
//
// A model that was trained on this very data under a drawn split keeps that split: the files' test
// part would hold what it has seen, and their links would pass other messages. The data is then
// left with no split, so that load_dataset draws it again.
#pragma once

#include <filesystem>

#include "host/data/columns/edge_cells.h"
#include "host/data/read_options.h"

namespace cugat {

/// The edge column that the weights in a split of links continue.
inline constexpr const char* kOgbWeight = "edge_weight";

/// Fills Dataset::split of labelled nodes or graphs. The files count `listed` of them, and `places`
/// has the number there of each that the data kept, or is empty if it kept all.
void read_ogb_item_split(const std::filesystem::path& folder, const ReadOptions& options,
                         const Encoding& earlier, Index listed, std::span<const Index> places,
                         Dataset& dataset);

/// Adds the held-out links, which OGB keeps out of the edges, and fills Dataset::edge_split.
void read_ogb_link_split(const std::filesystem::path& folder, const ReadOptions& options,
                         const Encoding& earlier, Dataset& dataset, EdgeCells& cells);

}  // namespace cugat
