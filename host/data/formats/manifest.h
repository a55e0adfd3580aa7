// cugat.json: what a folder of arrays holds beside its arrays. Every key may be absent.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cugat/graph.h"
#include "cugat/task.h"

namespace cugat {

inline constexpr const char* kManifestFile = "cugat.json";

/// What is said of the features of the nodes, or of the edges.
struct MatrixManifest {
  Index columns = 0;  ///< Only of a sparse matrix, whose arrays do not show it.
  std::vector<std::string> names;
  std::vector<double> offsets;
};

struct Manifest {
  std::string name;
  Index nodes = 0;
  std::optional<Level> level;
  std::optional<Task> task;
  std::vector<std::string> class_names;
  std::vector<double> target_offsets;
  MatrixManifest features, edge_features;
  std::string encoding;
  int splits = 0;                  ///< Of the data that was converted.
  std::vector<std::string> notes;  ///< Of its load, for the record.
  /// What write_converted wrote, and so may replace. Empty in a folder that a user made.
  std::vector<std::string> files;
};

/// The folder's manifest, or an empty one if it has none.
Manifest read_manifest(const std::filesystem::path& folder);

std::string write_manifest(const Manifest& manifest);

}  // namespace cugat
