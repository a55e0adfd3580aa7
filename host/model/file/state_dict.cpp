#include "host/model/file/state_dict.h"

#include <string_view>

#include "host/io/strings.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

/// What follows "GROUP.NUMBER." in a tensor's name, or "".
std::string_view part_of_layer(std::string_view name) {
  const std::size_t number = name.find('.') + 1;
  const std::size_t end = name.find_first_not_of("0123456789", number);
  if (number == 0 || end == number || end == name.npos || name[end] != '.') return {};
  return name.substr(end + 1);
}

void refuse_other_models(const Safetensors& file) {
  bool in_convs = false;
  for (const auto& [name, tensor] : file.tensors) {
    const std::string_view part = part_of_layer(name);
    const char* trait = part == "att"              ? " is of a GATv2Conv"
                        : part == "lin_key.weight" ? " is of a TransformerConv"
                        : part == "att_edge"       ? " reads edge features"
                                                   : nullptr;
    if (trait != nullptr) {
      fail(quote(name), trait,
           ", and a bare state_dict can hold only GATConv layers without edge features");
    }
    in_convs = in_convs || name.starts_with("convs.0.");
  }
  if (in_convs) {
    fail(
        "its layers are in convs, as in torch_geometric.nn.models.GAT, whose activation (ReLU by "
        "default) a state_dict does not record. cugat would apply ELU; if the model does too, "
        "rename convs to layers");
  }
}

std::string present_name(const std::string& name) {
  static const std::map<std::string_view, std::string_view> older{{"lin_src.weight", "lin.weight"},
                                                                  {"lin_dst.weight", "lin.weight"},
                                                                  {"lin_l.weight", "lin.weight"},
                                                                  {"lin_r.weight", "lin.weight"},
                                                                  {"att_l", "att_src"},
                                                                  {"att_r", "att_dst"}};
  const auto found = older.find(part_of_layer(name));
  if (found == older.end() || !name.starts_with("layers.")) return name;
  return text(name.substr(0, name.size() - found->first.size()), found->second);
}

}  // namespace

Safetensors with_present_names(const Safetensors& state_dict) {
  refuse_other_models(state_dict);
  Safetensors renamed{.metadata = state_dict.metadata};
  for (const auto& [name, tensor] : state_dict.tensors) {
    const auto [place, is_new] = renamed.tensors.emplace(present_name(name), tensor);
    if (!is_new && (place->second.shape != tensor.shape || place->second.values != tensor.values)) {
      fail("it has two different tensors for ", place->first,
           ", as a layer does that projects sources and targets apart; cugat's has one projection");
    }
  }
  return renamed;
}

}  // namespace cugat
