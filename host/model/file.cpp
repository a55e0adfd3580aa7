// The format is described in docs/model.md.
#include "host/model/file.h"

#include <nlohmann/json.hpp>

#include "host/io/array.h"
#include "host/io/context.h"
#include "host/model/layers.h"
#include "host/model/names.h"

namespace cugat {
namespace {

using Json = nlohmann::json;

constexpr const char* kVersionKey = "cugat_format";
constexpr const char* kVersion = "1";
constexpr const char* kModelKey = "cugat_model";
constexpr const char* kEncodingKey = "cugat_encoding";

std::string tensor_name(const std::string& prefix, std::size_t layer, std::string_view name) {
  return text(prefix, "layers.", layer, '.', name);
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
  return model;
} catch (const Json::exception& error) {
  fail("the model's metadata is damaged: ", quote(error.what()));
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
    const auto name = [&](const char* part) { return tensor_name("", model.layers.size(), part); };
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
  } while (file.tensors.contains(tensor_name("", model.layers.size(), "lin.weight")));
  return model;
}

/// A tensor that the model would not use means that it is another kind of model.
void refuse_other_tensors(const Safetensors& file, const Model& model) {
  Safetensors used;
  put_layers(used, "", sizes_of(model.layers), model.attention);
  for (const auto& [name, tensor] : file.tensors) {
    if (used.tensors.contains(name) || name.starts_with(kCheckpointPrefix)) continue;
    fail("the tensor ", quote(name), " is not part of a GAT that cugat can run");
  }
}

}  // namespace

void put_layers(Safetensors& file, const std::string& prefix, const std::vector<Layer>& layers,
                Attention attention) {
  for (std::size_t index = 0; index < layers.size(); ++index) {
    for_each_tensor(layers[index], attention,
                    [&](const char* name, const auto& values, const TensorShape& shape) {
                      file.tensors[tensor_name(prefix, index, name)] = {shape, values};
                    });
  }
}

std::vector<Layer> get_layers(const Safetensors& file, const std::string& prefix,
                              std::vector<Layer> layers, Attention attention) {
  for (std::size_t index = 0; index < layers.size(); ++index) {
    Layer& layer = layers[index];
    const auto get = [&](std::string_view part, std::vector<float>& values, TensorShape shape) {
      const std::string name = tensor_name(prefix, index, part);
      if (part.ends_with("bias") && !file.tensors.contains(name)) {
        return values.assign(elements(shape), 0.0F);
      }
      const Tensor& tensor = require_tensor(file, name);
      // Where PyG averages the heads, they share one bias and one residual.
      const bool shared = index + 1 == layers.size() && (part == "bias" || part == "res.weight") &&
                          !tensor.shape.empty() && tensor.shape.front() == layer.width;
      if (shared) shape.front() = layer.width;
      if (tensor.shape != shape) {
        fail(name, " has the shape ", describe_shape(tensor.shape), ", but needs ",
             describe_shape(shape));
      }
      values.clear();
      for (Index copy = 0; copy < (shared ? layer.heads : 1); ++copy) {
        values.insert(values.end(), tensor.values.begin(), tensor.values.end());
      }
    };
    for_each_tensor(layer, attention, get);
  }
  return layers;
}

Safetensors to_safetensors(const Model& model) {
  check(model);
  Safetensors file;
  put_layers(file, "", model.layers, model.attention);
  file.metadata[kVersionKey] = kVersion;
  file.metadata[kModelKey] = describe(model).dump(-1, ' ', false, Json::error_handler_t::replace);
  if (!model.encoding.empty()) file.metadata[kEncodingKey] = model.encoding;
  return file;
}

Model from_safetensors(const Safetensors& file) {
  const auto version = file.metadata.find(kVersionKey);
  const bool bare = version == file.metadata.end();
  if (!bare && version->second != kVersion) {
    fail("the model has format ", quote(version->second), ", and this cugat reads format ",
         kVersion, "; use a newer one");
  }
  if (!bare && !file.metadata.contains(kModelKey)) fail("the metadata has no ", kModelKey);
  Model model = bare ? model_shaped_like(file) : model_described_by(file.metadata.at(kModelKey));
  if (file.metadata.contains(kEncodingKey)) model.encoding = file.metadata.at(kEncodingKey);
  check_sizes(model.layers);
  refuse_other_tensors(file, model);
  model.layers = get_layers(file, "", model.layers, model.attention);
  check(model);
  return model;
}

Model load_model(const std::filesystem::path& path) {
  const Safetensors file = read_safetensors(path);
  return naming(path.string(), [&] { return from_safetensors(file); });
}

void save_model(const Model& model, const std::filesystem::path& path) {
  write_safetensors(path, to_safetensors(model));
}

}  // namespace cugat
