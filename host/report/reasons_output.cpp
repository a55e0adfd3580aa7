#include "host/report/reasons_output.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "host/io/strings.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

constexpr std::size_t kPrintedInputs = 8, kPrintedOutputs = 5;

const char* json_name_of(InputKind kind) {
  constexpr std::array kNames{"column", "edge_column", "edges", "labels", "identity", "neighbour"};
  return kNames.at(static_cast<std::size_t>(kind));
}

/// The name of a group of columns is long, and must not be cut short as a message's would be.
std::string quote_whole(const std::string& name) { return '\'' + name + '\''; }

std::string describe_effect(const Effect& effect, const Model& model) {
  const std::string name = quote_whole(effect.name);
  const std::string away = effect.hops > 1 ? text(", ", effect.hops, " hops away") : "";
  if (effect.kind == InputKind::labels)
    return text("the label of ", name, ", ", quote(effect.value), away);
  if (effect.kind == InputKind::neighbour) {
    const bool of_graph = model.readout.level == Level::graphs;
    return text(model.schema ? "the row "
                : of_graph   ? "the node "
                             : "the neighbour ",
                name, effect.value.empty() ? "" : " (" + quote(effect.value) + ')', away);
  }
  if (effect.hops > 0) return name + (model.schema ? " of the related rows" : " of the neighbours");
  return effect.value.empty() ? name : name + " = " + quote(effect.value);
}

void print_rest(std::size_t count, std::size_t printed, const char* noun, Console& console) {
  if (count <= printed) return;
  console.result("", text("and ", counted(static_cast<std::int64_t>(count - printed), noun),
                          " more, in the JSON"));
}

}  // namespace

void print_importances(const Importances& importances, const PredictionTask& task,
                       Console& console) {
  const std::span<const Importance> inputs = importances.inputs;
  if (inputs.empty()) return;
  console.result("important", text("the ", importances.metric_name, " lost on ",
                                   counted(importances.items, "validation " + task.words.noun),
                                   " when an input is shuffled or hidden"));
  const bool percent = importances.metric == kAccuracy.key;
  for (const Importance& input : inputs.first(std::min(inputs.size(), kPrintedInputs))) {
    const bool is_column = input.kind == InputKind::column || input.kind == InputKind::edge_column;
    console.result("", text(percent ? fmt::format("{:5.1f}%", 100 * input.drop)
                                    : fmt::format("{:6.3f}", input.drop),
                            "  ", is_column ? quote_whole(input.name) : input.name));
  }
  print_rest(inputs.size(), kPrintedInputs, "input", console);
}

void print_explanations(std::span<const Explanation> explanations, const Model& model,
                        Console& console) {
  for (const auto& [id, output, value, effects, untried] :
       explanations.first(std::min(explanations.size(), kPrintedOutputs))) {
    console.result("explain",
                   model.task == Task::regression
                       ? fmt::format("{}: {} is {:.6g}, moved by", quote(id), quote(output), value)
                       : fmt::format("{}: {} has the probability {:.4f}, moved by", quote(id),
                                     quote(output), value));
    for (const Effect& effect : std::span(effects).first(std::min(effects.size(), kPrintedInputs)))
      console.result("",
                     fmt::format("{:>+#9.3g}  {}", effect.effect, describe_effect(effect, model)));
    print_rest(effects.size(), kPrintedInputs, "input", console);
  }
  print_rest(explanations.size(), kPrintedOutputs, "output", console);
  if (!explanations.empty() && explanations.front().untried > 0) {
    console.result("", text("of ", counted(explanations.front().untried, "other neighbour"),
                            ", only groups were tried"));
  }
}

void add_importances(const Importances& importances, Json& object) {
  if (importances.inputs.empty()) return;
  Json& own =
      object["importances"] = {{"metric", importances.metric}, {"items", importances.items}};
  for (const Importance& input : importances.inputs) {
    own["inputs"].push_back({{"name", input.name},
                             {"kind", json_name_of(input.kind)},
                             {"drop", input.drop},
                             {"loss", input.loss}});
  }
}

void add_explanations(std::span<const Explanation> explanations, Json& object) {
  for (const Explanation& explanation : explanations) {
    Json effects = Json::array();
    for (const Effect& effect : explanation.effects) {
      effects.push_back({{"name", effect.name},
                         {"kind", json_name_of(effect.kind)},
                         {"value", effect.value},
                         {"hops", effect.hops},
                         {"effect", effect.effect}});
    }
    object["explanations"].push_back({{"id", explanation.id},
                                      {"output", explanation.output},
                                      {"value", explanation.value},
                                      {"untried", explanation.untried},
                                      {"effects", std::move(effects)}});
  }
}

}  // namespace cugat
