#include "host/api/files.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "host/data/database/table_sources.h"
#include "host/data/formats/manifest.h"
#include "host/data/source.h"
#include "host/io/atomic_file.h"
#include "host/io/sqlite_file.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

namespace fs = std::filesystem;

/// The names that the layouts of docs/data.md give their files.
constexpr std::array kLayoutNames{"nodes.[ct]*",    "edges.[ct]*",
                                  "ind.*",          "*.content*",
                                  "*.cites*",       "*.npz",
                                  "*.mtx*",         "*_graph.json",
                                  "*_feats.npy",    "*_labels.npy",
                                  "*_graph_id.npy", "graphs.[ct]*",
                                  "*_A.txt",        "*_graph_indicator.txt",
                                  "*_labels.txt",   "*_attributes.txt"};

bool has_layout_name(const fs::path& file) {
  return std::ranges::any_of(kLayoutNames, [&](const char* pattern) {
    return fnmatch(pattern, file.filename().c_str(), FNM_CASEFOLD) == 0;
  });
}

/// A folder's other files, such as earlier predictions, may be replaced.
void add_layout_files(const fs::path& folder, std::vector<NamedFile>& inputs) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (has_layout_name(entry.path())) inputs.push_back({"the data", entry.path()});
  }
  for (const char* part : {"raw", "split"}) {
    for (const auto& entry : fs::recursive_directory_iterator(
             folder / part, fs::directory_options::skip_permission_denied, ignored)) {
      inputs.push_back({"the data", entry.path()});
    }
  }
}

/// Where arrays or related tables are the data, any of them may be read, and some stay mapped.
void add_files_of_any_name(const Settings& settings, std::vector<NamedFile>& inputs) {
  const Source source = identify(settings.data, settings.load);
  if (source.layout == Layout::database) {
    for (const fs::path& file : files_of_database(source)) inputs.push_back({"the data", file});
  }
  if (source.layout != Layout::arrays) return;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(source.path, ignored)) {
    const fs::path& file = entry.path();
    if (file.extension() == ".npy" || file.filename() == kManifestFile)
      inputs.push_back({"the data", file});
  }
}

void add_data_files(const Settings& settings, std::vector<NamedFile>& inputs) {
  if (!settings.load.nodes_table) inputs.push_back({"--nodes", settings.load.nodes_file});
  if (!settings.load.edges_table) inputs.push_back({"--edges", settings.load.edges_file});
  if (!settings.load.graphs_table) inputs.push_back({"--graphs", settings.load.graphs_file});
  inputs.push_back({"--schema", settings.load.schema_file});
  if (settings.data.empty()) return;
  std::error_code ignored;
  const fs::path source = fs::absolute(settings.data, ignored);
  if (fs::exists(source, ignored)) inputs.push_back({"the data", source});
  // One file of a layout, or their common prefix, stands for all of them.
  const bool is_folder = fs::is_directory(source, ignored);
  if (is_folder || is_sqlite_file(source)) add_files_of_any_name(settings, inputs);
  if (is_folder) add_layout_files(source, inputs);
  if (!is_folder && has_layout_name(source)) add_layout_files(source.parent_path(), inputs);
  if (const char* root = std::getenv("CUGAT_DATA")) {
    add_layout_files(fs::path(root) / "planetoid", inputs);
  }
}

}  // namespace

bool same_file(const fs::path& first, const fs::path& second) {
  if (first.empty() || second.empty()) return false;
  // std::filesystem::equivalent refuses pipes and terminals.
  struct stat one = {}, other = {};
  if (stat(first.c_str(), &one) == 0 && stat(second.c_str(), &other) == 0) {
    return one.st_dev == other.st_dev && one.st_ino == other.st_ino;
  }
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(first), error);
  return !error && resolved == fs::weakly_canonical(fs::absolute(second), error);
}

bool check_files(const Settings& settings, std::vector<NamedFile> inputs,
                 const std::vector<NamedFile>& outputs) {
  add_data_files(settings, inputs);
  bool takes_standard_output = false;
  for (const auto& [flag, path] : outputs) {
    if (path.empty() || same_file(path, "/dev/null")) continue;
    for (const NamedFile& other : inputs) {
      if (!same_file(path, other.path)) continue;
      fail(flag, ' ', path.string(), " would overwrite the file of ", other.flag,
           "; choose another name");
    }
    if (same_file(path, "/dev/stdout")) {
      if (settings.json)
        fail(flag, ' ', path.string(), " and --json would both write to standard output");
      takes_standard_output = true;
    }
    check_writable(path);
    inputs.push_back({flag, path});
  }
  return takes_standard_output;
}

}  // namespace cugat
