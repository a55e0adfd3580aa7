#include "host/data/formats/converted.h"

#include <algorithm>
#include <ostream>

#include "host/data/formats/manifest.h"
#include "host/io/atomic_file.h"
#include "host/io/npy.h"
#include "host/io/strings.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

namespace fs = std::filesystem;

class ArrayWriter {
 public:
  explicit ArrayWriter(fs::path folder) : folder_(std::move(folder)) {}

  const std::vector<std::string>& files() const { return files_; }

  /// The elements are those of the `parts`, one after another.
  template <class Value>
  void write(const std::string& name, std::vector<std::int64_t> shape,
             std::initializer_list<std::span<const Value>> parts) {
    const char* type = sizeof(Value) == 1              ? "|u1"
                       : std::is_same_v<Value, float>  ? "<f4"
                       : std::is_same_v<Value, double> ? "<f8"
                                                       : "<i4";
    write_atomically(folder_ / files_.emplace_back(name + ".npy"), [&](std::ostream& stream) {
      write_npy_header(stream, type, shape);
      for (const std::span<const Value> part : parts) {
        stream.write(reinterpret_cast<const char*>(part.data()),
                     static_cast<std::streamsize>(part.size_bytes()));
      }
    });
  }

  template <class Value>
  void write_vector(const std::string& name, const std::vector<Value>& values) {
    write<Value>(name, {std::ssize(values)}, {values});
  }

  /// NumPy's own text would make every id as long as the longest.
  void write_text(const std::string& name, const std::vector<std::string>& values) {
    if (values.empty()) return;
    std::vector<char> bytes;
    for (const std::string& value : values) {
      if (value.find('\0') != std::string::npos)
        fail("cannot write ", quote(value), ", which holds a null");
      bytes.insert(bytes.end(), value.c_str(), value.c_str() + value.size() + 1);
    }
    write_vector(name + "_text", bytes);
  }

  /// Returns MatrixManifest::columns.
  Index write_matrix(const std::string& name, const Features& features, std::int64_t rows) {
    if (features.columns == 0) return 0;
    if (!features.sparse()) {
      write<float>(name, {rows, features.columns}, {features.cells()});
      return 0;
    }
    write_vector(name + "_data", features.values);
    write_vector(name + "_indices", features.column_indices);
    write_vector(name + "_indptr", features.row_offsets);
    return features.columns;
  }

 private:
  fs::path folder_;
  std::vector<std::string> files_;
};

void write_labels(const Dataset& dataset, ArrayWriter& writer, Manifest& manifest) {
  if (!dataset.edge_split.empty()) writer.write_vector("edge_split", dataset.edge_split);
  if (!dataset.edge_times.empty()) writer.write_vector("edge_times", dataset.edge_times);
  if (const Coo& pairs = dataset.unlinked; !pairs.sources.empty()) {
    writer.write<Index>("unlinked", {2, std::ssize(pairs.sources)}, {pairs.sources, pairs.targets});
    writer.write_vector("unlinked_split", dataset.unlinked_split);
  }
  if (!dataset.sides.empty()) writer.write_vector("sides", dataset.sides);
  if (dataset.outputs() == 0) return;
  manifest.task = dataset.task;
  manifest.class_names = dataset.class_names;
  manifest.target_offsets = dataset.target_offsets;
  if (dataset.task == Task::classes) {
    writer.write_vector("labels", dataset.labels);
  } else {
    writer.write<float>("labels", {dataset.items(), dataset.outputs()}, {dataset.targets});
  }
  writer.write_vector("split", dataset.split);
}

/// Throws Error unless replacing what is at `folder` would lose only what write_converted wrote.
void check_replaceable(const fs::path& folder) {
  try {
    if (!fs::exists(folder)) return;
    if (!fs::is_directory(folder))
      fail("cannot write ", folder.string(), ": it is a file, not a folder");
    const std::vector<std::string> own = read_manifest(folder).files;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      const std::string name = entry.path().filename();
      const bool listed =
          std::ranges::count(own, name) > 0 || (name == kManifestFile && !own.empty());
      if (listed && entry.is_regular_file()) continue;
      fail("cannot write ", folder.string(), ": it holds ", quote(name),
           ", which cugat did not write; name a new or empty folder");
    }
  } catch (const fs::filesystem_error& error) {
    fail("cannot write ", folder.string(), ": ", error.code().message());
  }
}

}  // namespace

void check_convertible(const fs::path& folder) {
  check_replaceable(folder);
  const Replacement trial(folder, Replacement::Kind::folder);
}

void write_converted(const Dataset& dataset, const fs::path& folder) {
  check_replaceable(folder);
  validate(dataset);
  Replacement replacement(folder, Replacement::Kind::folder);
  ArrayWriter writer(replacement.path());
  const std::int64_t edges = std::ssize(dataset.edges.sources);
  writer.write<Index>("edge_index", {2, edges}, {dataset.edges.sources, dataset.edges.targets});
  Manifest manifest{
      .name = dataset.name,
      .nodes = dataset.nodes(),
      .level = dataset.level,
      .features = {writer.write_matrix("features", dataset.features, dataset.nodes()),
                   dataset.feature_names, dataset.feature_offsets},
      .edge_features = {writer.write_matrix("edge_features", dataset.edge_features, edges),
                        dataset.edge_feature_names, dataset.edge_feature_offsets},
      .encoding = dataset.encoding,
      .splits = dataset.splits,
      .notes = dataset.notes};
  writer.write_text("ids", dataset.ids);
  writer.write_text("node_names", dataset.names);
  if (!dataset.graph_ids.empty()) writer.write_vector("graph_ids", dataset.graph_ids);
  writer.write_text("graph_names", dataset.graph_names);
  write_labels(dataset, writer, manifest);
  manifest.files = writer.files();
  write_atomically(replacement.path() / kManifestFile,
                   [&](std::ostream& stream) { stream << write_manifest(manifest); });
  check_replaceable(folder);  // A large write leaves time for a file to appear.
  replacement.commit();
}

}  // namespace cugat
