// Working out which files, in which layout, the user means.
#pragma once

#include <filesystem>
#include <string>

#include "cugat/dataset.h"

namespace cugat {

enum class Layout { synthetic, named, planetoid, npz, ogb, ppi, tables, tu, arrays };

struct Source {
  Layout layout = Layout::tables;
  std::string name;
  std::filesystem::path path;    ///< The file or folder; for tables, the edges.
  std::filesystem::path nodes;   ///< For tables; empty for an edge list alone.
  std::filesystem::path graphs;  ///< For tables; may be empty.
};

Source identify(const std::string& source, const LoadOptions& options);

}  // namespace cugat
