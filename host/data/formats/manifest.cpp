#include "host/data/formats/manifest.h"

#include <algorithm>

#include "host/data/json_fields.h"
#include "host/io/context.h"
#include "host/io/input_file.h"

namespace cugat {

void for_each_field(Manifest& manifest, const auto& field) {
  field("name", manifest.name);
  field("nodes", manifest.nodes);
  field("level", manifest.level);
  field("task", manifest.task);
  field("class_names", manifest.class_names);
  field("target_offsets", manifest.target_offsets);
  field("feature_columns", manifest.features.columns);
  field("feature_names", manifest.features.names);
  field("feature_offsets", manifest.features.offsets);
  field("edge_feature_columns", manifest.edge_features.columns);
  field("edge_feature_names", manifest.edge_features.names);
  field("edge_feature_offsets", manifest.edge_features.offsets);
  field("encoding", manifest.encoding);
  field("splits", manifest.splits);
  field("notes", manifest.notes);
  field("files", manifest.files);
}

namespace {

/// Rises with any new key, since an unknown one is refused as a typo.
constexpr int kManifestVersion = 1;

Manifest restore_manifest(const nlohmann::json& object) {
  auto manifest = restore_fields<Manifest>(object);
  std::vector<std::string> keys;
  for_each_field(manifest, [&](const char* key, const auto&) { keys.emplace_back(key); });
  for (const auto& [key, value] : object.items()) {
    if (key == "version" || std::ranges::count(keys, key) > 0) continue;
    fail("the key ", quote(key), " is none of ", quote_list(keys));
  }
  return manifest;
}

}  // namespace

Manifest read_manifest(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / kManifestFile;
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) return {};
  return naming(path.string(), [&] {
    return restore_versioned(read_file(path), kManifestVersion, restore_manifest);
  });
}

std::string write_manifest(const Manifest& manifest) {
  nlohmann::json object = store_fields(manifest);
  object["version"] = kManifestVersion;
  return object.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

}  // namespace cugat
