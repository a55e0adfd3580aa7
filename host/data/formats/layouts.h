// One reader for each published layout of docs/data.md, and for folders of arrays. A reader leaves
// the features or the split empty where the files have none; the level's rules supply them.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "host/data/reading.h"

namespace cugat {

inline constexpr std::array<std::string_view, 8> kPlanetoidParts{
    "x", "y", "tx", "ty", "allx", "ally", "graph", "test.index"};

inline constexpr const char* kPlanetoidUrl =
    "https://raw.githubusercontent.com/kimiyoung/planetoid/"
    "af6abf468a772cc055bec88c52e4d6f51b7c37e3/data";

/// The folder that holds the files of `name`: $CUGAT_DATA/planetoid, or else the user's cache,
/// which is filled from `base_url`.
std::filesystem::path locate_planetoid(const std::string& name, const std::string& base_url,
                                       const LoadOptions& options);

// These fill the flat data set.
void read_planetoid(Reading& reading);
void make_synthetic(Dataset& dataset);

// These fill the sets from Reading::source, and flatten them.
void read_tu(Reading& reading);
void read_ogb(Reading& reading);
void read_npz(Reading& reading);
void read_ppi(Reading& reading);
/// The folder's columns are encoded already, so this fills the features of the edges too.
void read_array_folder(Reading& reading);

/// The edge column that the weights in an OGB split of links continue.
inline constexpr const char* kOgbWeight = "edge_weight";

// These choose one of an OGB folder's splits for the flattened data. A model that was trained on
// this very data under a drawn split keeps that split: the files' test part would hold what it has
// seen, and their links would pass other messages. The data is then left with none.

/// Fills Dataset::split of labelled nodes or graphs. The files count `listed` of them, and `places`
/// has the number there of each that the data kept, or is empty if it kept all.
void read_ogb_item_split(Index listed, std::span<const Index> places, Reading& reading);
/// Adds the held-out links, which OGB keeps out of the edges, and fills the edges' split.
void read_ogb_link_split(Reading& reading);

/// NAME, for a file called NAME_graph_indicator.txt.
std::optional<std::string> tu_name(const std::filesystem::path& file);

}  // namespace cugat
