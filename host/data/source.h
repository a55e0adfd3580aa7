// Working out which files, in which layout, the user means.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cugat/dataset.h"

namespace cugat {

enum class Layout {
  synthetic,
  named,
  planetoid,
  npz,
  ogb,
  ppi,
  tables,
  tu,
  arrays,
  database,
  molecules
};

struct Source {
  Layout layout = Layout::tables;
  std::string name;
  std::filesystem::path path;    ///< The file or folder; for tables, the edges.
  std::filesystem::path nodes;   ///< For tables; empty for an edge list alone.
  std::filesystem::path graphs;  ///< For tables, where it may be empty, and for molecules.

  bool has_tables() const { return layout == Layout::tables || layout == Layout::database; }
};

Source identify(const std::string& source, const LoadOptions& options);

/// The options, with each table in memory standing as a file called "nodes", "edges" or "graphs".
LoadOptions with_table_names(LoadOptions options);

/// A file's name less its extension and any ".gz": "Nodes" for "Nodes.CSV.gz".
std::string stem_of(const std::filesystem::path& path);

/// A file's extension in lower case, and looking past ".gz": ".csv" for "Nodes.CSV.gz".
std::string extension_of(const std::filesystem::path& path);

/// What a folder holds, less hidden files, in the order of their names.
std::vector<std::filesystem::path> list_folder(const std::filesystem::path& folder);

}  // namespace cugat
