// Reads and writes model files, whose format is described in docs/model.md.
#include "host/model/file/model_file.h"

#include <zlib.h>

#include <nlohmann/json.hpp>
#include <ranges>
#include <set>

#include "host/io/array.h"
#include "host/io/context.h"
#include "host/model/file/state_dict.h"
#include "host/model/lists.h"
#include "host/model/names.h"
#include "host/model/network.h"
#include "host/model/sizes.h"
#include "host/model/values.h"

namespace cugat {
namespace {

using Json = nlohmann::json;

constexpr const char* kVersionKey = "cugat_format";
constexpr const char* kModelKey = "cugat_model";
constexpr const char* kEncodingKey = "cugat_encoding";
constexpr const char* kChecksumKey = "cugat_checksum";
constexpr int kFormat = 4;

/// One object of the metadata's JSON, into which fields are written or from which they are read.
template <bool kReading>
struct Keys {
  Json& json;

  /// Whether the file has an optional key. A new file has it if `write`.
  bool has(const char* key, bool write) const { return kReading ? json.contains(key) : write; }

  template <class T>
  void required(const char* key, T& field) const {
    if constexpr (std::is_enum_v<T> && kReading) {
      field = value_named<T>(json.at(key));
    } else if constexpr (std::is_enum_v<T>) {
      json[key] = name_of(field);
    } else if constexpr (kReading) {
      json.at(key).get_to(field);
    } else {
      json[key] = field;
    }
  }
  void optional(const char* key, auto& field, bool write) const {
    if (has(key, write)) required(key, field);
  }
  /// A list of objects, for each of which it calls map(keys, record).
  void each(const char* key, auto& records, const auto& map) const {
    if constexpr (kReading) {
      records.resize(json.at(key).size());
    } else {
      json[key] = Json::array();
    }
    for (std::size_t index = 0; auto& record : records) map(Keys{json[key][index++]}, record);
  }
};

template <bool kReading>
void map_scaling(const Keys<kReading>& keys, auto& scaling) {
  keys.required("mean", scaling.mean);
  keys.required("deviation", scaling.deviation);
  keys.required("quantiles", scaling.quantiles);
  keys.required("feature_offsets", scaling.offsets);
  keys.optional("missing_flags", scaling.missing_flags, true);
}

template <bool kReading>
void map_schema(Json& json, auto& schema) {
  const Keys<kReading> keys{json};
  keys.required("labelled", schema.labelled);
  keys.required("fanout", schema.fanout);
  keys.each("tables", schema.tables, [](const Keys<kReading>& own, auto& table) {
    own.required("name", table.name);
    own.required("feature_names", table.feature_names);
    own.required("dated", table.dated);
    own.required("questions", table.questions);
    own.required("node_ids", table.scaling.node_ids);
    map_scaling(own, table.scaling);
  });
  keys.each("relations", schema.relations, [](const Keys<kReading>& own, auto& relation) {
    own.required("name", relation.name);
    own.required("from", relation.from);
    own.required("to", relation.to);
    own.required("is_key", relation.is_key);
    own.required("most_of_from", relation.most_of_from);
    own.required("most_of_to", relation.most_of_to);
  });
}

template <bool kReading>
void map_calibration(Json& json, auto& calibration) {
  const Keys<kReading> keys{json};
  keys.required("scale", calibration.scale);
  keys.required("shifts", calibration.shifts);
  keys.required("thresholds", calibration.thresholds);
  keys.required("coverage", calibration.coverage);
  keys.required("half_widths", calibration.half_widths);
}

/// Pairs each key of the metadata with its field of the model, for writing and for reading alike.
template <bool kReading>
void map_keys(Json& json, std::conditional_t<kReading, Model, const Model>& model) {
  const Keys<kReading> keys{json};
  auto& input = model.preprocessing;
  if constexpr (kReading) {
    if (json.contains("schema")) model.schema.emplace();
    if (json.contains("blocks")) model.blocks.emplace();
    input.hops = json.at("hops") == "all" ? kAllHops : json.at("hops").get<int>();
  } else {
    json["hops"] = input.hops == kAllHops ? Json("all") : Json(input.hops);
  }
  keys.each("layers", model.layers, [](const Keys<kReading>& of_layer, auto& layer) {
    of_layer.required("inputs", layer.inputs);
    of_layer.required("heads", layer.heads);
    of_layer.required("width", layer.width);
    of_layer.required("residual", layer.residual);
  });
  keys.required("attention", model.attention);
  keys.required("task", model.task);
  keys.required("directed", input.directed);
  keys.required("normalization", input.normalization);
  keys.required("mean", input.mean);
  keys.required("deviation", input.deviation);
  keys.required("class_names", model.class_names);
  keys.required("feature_names", model.feature_names);
  keys.optional("self_loops", input.self_loops, !input.self_loops);
  keys.optional("degree", input.degree, input.degree);
  keys.optional("quantiles", input.quantiles, !input.quantiles.empty());
  keys.optional("feature_offsets", input.offsets, !input.offsets.empty());
  keys.optional("target_offsets", model.target_offsets, !model.target_offsets.empty());
  keys.optional("node_vectors", input.node_vectors, input.node_vectors);
  keys.optional("node_ids", input.node_ids, input.node_vectors);
  keys.optional("node_sides", input.node_sides, !input.node_sides.empty());
  keys.optional("missing_flags", input.missing_flags, !input.missing_flags.empty());
  keys.optional("draws_by_id", model.draws_by_id, model.draws_by_id);
  keys.optional("labels_by_node", model.labels_by_node,
                model.labels_by_node && model.blocks && model.blocks->label_inputs);
  if (auto& blocks = model.blocks) {
    const Keys<kReading> of_blocks{json["blocks"]};
    of_blocks.required("depth", blocks->depth);
    of_blocks.required("heads", blocks->heads);
    of_blocks.required("width", blocks->width);
    of_blocks.required("label_inputs", blocks->label_inputs);
    of_blocks.required("features", blocks->features);
    of_blocks.required("outputs", blocks->outputs);
  }
  if (auto& readout = model.readout; keys.has("readout", readout != Readout{})) {
    const Keys<kReading> of_readout{json["readout"]};
    of_readout.required("level", readout.level);
    of_readout.required("pooling", readout.pooling);
    of_readout.required("typical_nodes", readout.typical_nodes);
    of_readout.required("two_vectors", readout.two_vectors);
    if (of_readout.has("decoder", readout.decoder != Decoder::dot)) {
      of_readout.required("decoder", readout.decoder);
      of_readout.required("walk_steps", readout.walk_steps);
      of_readout.required("two_sided", readout.two_sided);
      of_readout.required("timed", readout.timed);
    }
  }
  if (auto& edges = model.edges; keys.has("edges", reads_edges(model))) {
    const Keys<kReading> of_edges{json["edges"]};
    of_edges.required("directions", edges.directions);
    of_edges.required("feature_names", edges.feature_names);
    map_scaling(of_edges, edges.scaling);
    of_edges.optional("repeats", edges.repeats, true);
  }
  if (model.schema) map_schema<kReading>(json["schema"], *model.schema);
  if (keys.has("calibration", model.calibration != Calibration{}))
    map_calibration<kReading>(json["calibration"], model.calibration);
  keys.optional("refitted", model.refitted, model.refitted);
}

/// What the names of a member's tensors start with.
std::string member_prefix(std::size_t member) {
  return member == 0 ? "" : text("members.", member, '.');
}

Model model_described_by(const Safetensors& file) try {
  Json json = Json::parse(file.metadata.at(kModelKey));
  Model model{.draws_by_id = false, .labels_by_node = false};  // Formats 1 to 3 lack the keys.
  map_keys<true>(json, model);
  if (json.contains("members")) {
    const auto members = json["members"].get<std::size_t>();
    if (members < 1 || members > file.tensors.size())
      fail("the model's metadata is damaged: it cannot have ", json["members"].dump(), " members");
    model.other_members.resize(members - 1);
  }
  return model;
} catch (const Json::exception& error) {
  fail("the model's metadata is damaged: ", quote(error.what()));
}

/// The CRC-32 of our own metadata and then of the tensors, each in the order of their names.
std::string checksum_of(const Safetensors& file) {
  uLong sum = 0;
  const auto add = [&](const auto& values) {
    if (values.empty()) return;  // A null pointer would restart the sum.
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(values.data()),
                  values.size() * sizeof values[0]);
  };
  for (const auto& [key, value] : file.metadata) {
    if (key.starts_with("cugat_") && key != kChecksumKey) add(value);
  }
  for (const auto& [name, tensor] : file.tensors) add(tensor.values);
  return text(sum);
}

const Tensor& require_tensor(const Safetensors& file, const std::string& name) {
  const auto found = file.tensors.find(name);
  if (found != file.tensors.end()) return found->second;
  const auto keys = std::views::keys(file.tensors);
  const std::vector<std::string> names(keys.begin(), keys.end());
  fail("not a GAT model: it has no tensor ", name,
       names.empty() ? "" : ", only " + quote_list(names));
}

/// A bare state_dict gives the sizes of its layers by the shapes of its tensors.
Model model_shaped_like(const Safetensors& file) {
  Model model;
  do {
    const auto name = [&](const char* part) {
      return text("layers.", model.layers.size(), '.', part);
    };
    const auto dimension = [&](const char* part, std::size_t rank, std::size_t axis) {
      const TensorShape& shape = require_tensor(file, name(part)).shape;
      if (shape.size() != rank) {
        fail(name(part), " must have ", rank, " dimensions, not the shape ", describe_shape(shape));
      }
      return static_cast<Index>(std::min<std::int64_t>(shape[axis], 1 << 30));
    };
    model.layers.push_back(
        {dimension("lin.weight", 2, 1), dimension("att_src", 3, 1), dimension("att_src", 3, 2),
         file.tensors.contains(name("res.weight")) ? Residual::projected : Residual::none});
  } while (file.tensors.contains(text("layers.", model.layers.size(), ".lin.weight")));
  return model;
}

std::vector<float> get_tensor(const Safetensors& file, const std::string& name,
                              const TensorSpec& spec) {
  if (name.ends_with("bias") && !file.tensors.contains(name))
    return std::vector<float>(spec.size());
  const Tensor& tensor = require_tensor(file, name);
  TensorShape shape = spec.shape;
  const bool shared =
      spec.heads_may_share && !tensor.shape.empty() && tensor.shape.front() == spec.outputs.width;
  if (shared) shape.front() = spec.outputs.width;
  if (tensor.shape != shape) {
    fail(name, " has the shape ", describe_shape(tensor.shape), ", but needs ",
         describe_shape(shape));
  }
  std::vector<float> values;
  for (Index copy = 0; copy < (shared ? spec.outputs.count : 1); ++copy)
    extend(values, tensor.values);
  return values;
}

}  // namespace

void put_tensors(Safetensors& file, const std::string& prefix, const TensorTable& table,
                 Tensors tensors) {
  for (std::size_t index = 0; index < tensors.size(); ++index) {
    const TensorSpec& spec = table.specs()[index];
    file.tensors[prefix + spec.name] = {spec.shape, std::move(tensors[index])};
  }
}

Tensors get_tensors(const Safetensors& file, const std::string& prefix, const TensorTable& table) {
  Tensors tensors;
  for (const TensorSpec& spec : table.specs())
    tensors.push_back(get_tensor(file, prefix + spec.name, spec));
  return tensors;
}

Safetensors to_safetensors(const Model& model) {
  check(model);
  const TensorTable table = network_of(model).tensors;
  Safetensors file;
  for (std::size_t member = 0; member < member_count(model); ++member)
    put_tensors(file, member_prefix(member), table, tensors_of(model, table, member));
  Json description;
  if (member_count(model) > 1) description["members"] = member_count(model);
  map_keys<false>(description, model);
  file.metadata[kVersionKey] = text(kFormat);
  file.metadata[kModelKey] = description.dump(-1, ' ', false, Json::error_handler_t::replace);
  if (!model.encoding.empty()) file.metadata[kEncodingKey] = model.encoding;
  return file;
}

Model from_safetensors(const Safetensors& given) {
  const auto version = given.metadata.find(kVersionKey);
  const bool bare = version == given.metadata.end();
  const Safetensors renamed = bare ? with_present_names(given) : Safetensors{};
  const Safetensors& file = bare ? renamed : given;
  const std::int64_t format = bare ? 1 : parse_integer(version->second).value_or(0);
  if (format < 1 || format > kFormat) {
    fail("the model has format ", quote(version->second), ", and this cugat reads formats 1 to ",
         kFormat, "; use a newer one");
  }
  if (!bare && !file.metadata.contains(kModelKey)) fail("the metadata has no ", kModelKey);
  Model model = bare ? model_shaped_like(file) : model_described_by(file);
  if (file.metadata.contains(kEncodingKey)) model.encoding = file.metadata.at(kEncodingKey);
  const TensorTable table = network_of(model).tensors;
  std::set<std::string> names;
  for (std::size_t member = 0; member < member_count(model); ++member) {
    for (const TensorSpec& spec : table.specs()) names.insert(member_prefix(member) + spec.name);
  }
  for (const auto& [name, tensor] : file.tensors) {
    if (!name.starts_with(kCheckpointPrefix) && !names.contains(name))
      fail("the tensor ", quote(name), " is not part of a GAT that cugat can run");
  }
  model = with_tensors(std::move(model), table, get_tensors(file, "", table));
  for (std::size_t member = 1; NamedTensors & tensors : model.other_members)
    tensors = named(table, get_tensors(file, member_prefix(member++), table));
  check(model);
  const auto sum = file.metadata.find(kChecksumKey);
  if (sum != file.metadata.end() && sum->second != checksum_of(file)) {
    fail(
        "the file is damaged: its contents do not match its checksum; if you changed them on "
        "purpose, delete the metadata key ",
        kChecksumKey);
  }
  return model;
}

void write_model_file(const std::filesystem::path& path, Safetensors file) {
  file.metadata[kChecksumKey] = checksum_of(file);
  write_safetensors(path, file);
}

Model load_model(const std::filesystem::path& path) {
  const Safetensors file = read_safetensors(path);
  return naming(path.string(), [&] { return from_safetensors(file); });
}

void save_model(const Model& model, const std::filesystem::path& path) {
  write_model_file(path, to_safetensors(model));
}

}  // namespace cugat
