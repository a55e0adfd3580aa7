// The format is described in docs/model.md.
#include "host/model/file/model_file.h"

#include <zlib.h>

#include <nlohmann/json.hpp>

#include "host/io/array.h"
#include "host/io/context.h"
#include "host/model/file/state_dict.h"
#include "host/model/names.h"
#include "host/model/network.h"
#include "host/model/values.h"

namespace cugat {
namespace {

using Json = nlohmann::json;

constexpr const char* kVersionKey = "cugat_format";
constexpr const char* kModelKey = "cugat_model";
constexpr const char* kEncodingKey = "cugat_encoding";

constexpr const char* kChecksumKey = "cugat_checksum";
constexpr int kFormat = 4;

/// The keys that a file leaves out where they have their defaults.
Json describe_additions(const Model& model) {
  const Preprocessing& input = model.preprocessing;
  Json json = Json::object();
  if (const auto& blocks = model.blocks) {
    json["blocks"] = {{"features", blocks->features}, {"depth", blocks->depth},
                      {"heads", blocks->heads},       {"width", blocks->width},
                      {"outputs", blocks->outputs},   {"label_inputs", blocks->label_inputs}};
  }
  if (!input.self_loops) json["self_loops"] = false;
  if (input.degree) json["degree"] = true;
  if (!input.quantiles.empty()) json["quantiles"] = input.quantiles;
  if (!input.offsets.empty()) json["feature_offsets"] = input.offsets;
  if (!input.missing_flags.empty()) json["missing_flags"] = input.missing_flags;
  if (model.draws_by_id) json["draws_by_id"] = true;
  if (!model.target_offsets.empty()) json["target_offsets"] = model.target_offsets;
  if (const EdgeReading& edges = model.edges;
      edges.directions || edges.repeats || !edges.feature_names.empty()) {
    json["edges"] = {{"directions", edges.directions},
                     {"feature_names", edges.feature_names},
                     {"mean", edges.scaling.mean},
                     {"deviation", edges.scaling.deviation},
                     {"quantiles", edges.scaling.quantiles},
                     {"feature_offsets", edges.scaling.offsets},
                     {"missing_flags", edges.scaling.missing_flags},
                     {"repeats", edges.repeats}};
  }
  if (const Readout& readout = model.readout; readout != Readout{}) {
    json["readout"] = {{"level", name_of(readout.level)},
                       {"pooling", name_of(readout.pooling)},
                       {"typical_nodes", readout.typical_nodes},
                       {"two_vectors", readout.two_vectors}};
  }
  if (input.node_vectors) json.update({{"node_vectors", true}, {"node_ids", input.node_ids}});
  if (!input.node_sides.empty()) json["node_sides"] = input.node_sides;
  return json;
}

void read_additions(const Json& json, Model& model) {
  if (json.contains("blocks")) {
    const Json& blocks = json.at("blocks");
    model.blocks = {blocks.at("depth"),        blocks.at("heads"),    blocks.at("width"),
                    blocks.at("label_inputs"), blocks.at("features"), blocks.at("outputs")};
  }
  const auto read = [&](const char* key, auto& field) {
    if (json.contains(key)) json.at(key).get_to(field);
  };
  Preprocessing& input = model.preprocessing;
  read("self_loops", input.self_loops);
  read("degree", input.degree);
  read("quantiles", input.quantiles);
  read("feature_offsets", input.offsets);
  read("target_offsets", model.target_offsets);
  read("node_vectors", input.node_vectors);
  read("node_ids", input.node_ids);
  read("node_sides", input.node_sides);
  read("missing_flags", input.missing_flags);
  model.draws_by_id = json.value("draws_by_id", false);
  if (json.contains("readout")) {
    const Json& readout = json.at("readout");
    model.readout = {value_named<Level>(readout.at("level")),
                     value_named<Pooling>(readout.at("pooling")), readout.at("typical_nodes"),
                     readout.at("two_vectors")};
  }
  if (!json.contains("edges")) return;
  const Json& edges = json.at("edges");
  edges.at("directions").get_to(model.edges.directions);
  edges.at("feature_names").get_to(model.edges.feature_names);
  edges.at("mean").get_to(model.edges.scaling.mean);
  edges.at("deviation").get_to(model.edges.scaling.deviation);
  edges.at("quantiles").get_to(model.edges.scaling.quantiles);
  edges.at("feature_offsets").get_to(model.edges.scaling.offsets);
  model.edges.scaling.missing_flags = edges.value("missing_flags", std::vector<Index>());
  model.edges.repeats = edges.value("repeats", false);
}

Json describe(const Model& model) {
  Json layers = Json::array();
  for (const Layer& layer : model.layers) {
    layers.push_back({{"inputs", layer.inputs},
                      {"heads", layer.heads},
                      {"width", layer.width},
                      {"residual", name_of(layer.residual)}});
  }
  const Preprocessing& input = model.preprocessing;
  return {{"layers", layers},
          {"attention", name_of(model.attention)},
          {"task", name_of(model.task)},
          {"directed", input.directed},
          {"hops", input.hops == kAllHops ? Json("all") : Json(input.hops)},
          {"normalization", name_of(input.normalization)},
          {"mean", input.mean},
          {"deviation", input.deviation},
          {"class_names", model.class_names},
          {"feature_names", model.feature_names}};
}

Model model_described_by(const std::string& description) try {
  const Json json = Json::parse(description);
  Model model;
  for (const Json& layer : json.at("layers")) {
    model.layers.push_back({layer.at("inputs"), layer.at("heads"), layer.at("width"),
                            value_named<Residual>(layer.at("residual"))});
  }
  model.attention = value_named<Attention>(json.at("attention"));
  model.task = value_named<Task>(json.at("task"));
  Preprocessing& input = model.preprocessing;
  input.directed = json.at("directed");
  input.hops = json.at("hops") == "all" ? kAllHops : json.at("hops").get<int>();
  input.normalization = value_named<Normalization>(json.at("normalization"));
  json.at("mean").get_to(input.mean);
  json.at("deviation").get_to(input.deviation);
  json.at("class_names").get_to(model.class_names);
  json.at("feature_names").get_to(model.feature_names);
  read_additions(json, model);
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
  std::vector<std::string> names;
  names.reserve(file.tensors.size());
  for (const auto& [other, tensor] : file.tensors) names.push_back(other);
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

/// A tensor that the model would not use means that it is another kind of model.
void refuse_other_tensors(const Safetensors& file, const TensorTable& table) {
  for (const auto& [name, tensor] : file.tensors) {
    if (name.starts_with(kCheckpointPrefix) ||
        std::ranges::count(table.specs(), name, &TensorSpec::name) > 0)
      continue;
    fail("the tensor ", quote(name), " is not part of a GAT that cugat can run");
  }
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
  for (Index copy = 0; copy < (shared ? spec.outputs.count : 1); ++copy) {
    values.insert(values.end(), tensor.values.begin(), tensor.values.end());
  }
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
  put_tensors(file, "", table, tensors_of(model, table));
  Json description = describe_additions(model);
  file.metadata[kVersionKey] = text(kFormat);
  description.update(describe(model));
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
  Model model = bare ? model_shaped_like(file) : model_described_by(file.metadata.at(kModelKey));
  if (file.metadata.contains(kEncodingKey)) model.encoding = file.metadata.at(kEncodingKey);
  const TensorTable table = network_of(model).tensors;
  refuse_other_tensors(file, table);
  model = with_tensors(std::move(model), table, get_tensors(file, "", table));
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
