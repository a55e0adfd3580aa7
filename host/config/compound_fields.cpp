#include "host/config/compound_fields.h"

#include <algorithm>

#include "host/config/field.h"
#include "kernels/base/runtime/portable.h"

namespace cugat {
namespace {

Json nothing(const Settings& /*settings*/) { return {}; }

/// For functions of the recipe alone.
Field of_recipe(Json (*get)(const Recipe&), void (*set)(Recipe&, const Json&)) {
  return {[get](const Settings& settings) { return get(settings.train.recipe); },
          [set](Settings& settings, const Json& value) { set(settings.train.recipe, value); }};
}

void set_hidden(Recipe& recipe, const Json& value) {
  const std::vector<Index> usual = recipe.hidden.empty() ? Recipe{}.heads : recipe.heads;
  value.get_to(recipe.hidden);
  if (recipe.heads.size() == recipe.hidden.size() + 1) return;
  recipe.heads.assign(recipe.hidden.size(), usual.front());
  recipe.heads.push_back(usual.back());
}

void set_heads(Recipe& recipe, const Json& value) {
  if (auto& blocks = recipe.blocks) {
    if (value.size() != 1)
      throw UsageError("for the general model --heads is one number, not " + spell(value));
    const std::int64_t columns = std::int64_t{blocks->heads} * blocks->width;
    blocks->heads = value[0];
    blocks->width = static_cast<Index>(ceil_div<std::int64_t>(columns, std::max(blocks->heads, 1)));
  } else if (value.size() == 1 && !recipe.hidden.empty()) {
    std::fill(recipe.heads.begin(), recipe.heads.end() - 1, value[0].get<Index>());
  } else {
    value.get_to(recipe.heads);
    if (recipe.heads.empty())
      throw UsageError("--heads needs a number for each hidden layer and one for the output");
    const Index usual = (recipe.hidden.empty() ? Recipe{} : recipe).hidden.front();
    if (recipe.hidden.size() + 1 != recipe.heads.size())
      recipe.hidden.assign(recipe.heads.size() - 1, usual);
  }
}

void set_width(Recipe& recipe, const Json& value) {
  Blocks& blocks = *recipe.blocks;
  const Index columns = value;
  if (blocks.heads < 1 || columns % blocks.heads != 0)
    throw UsageError(text("--width ", columns, " is not a multiple of --heads ", blocks.heads));
  blocks.width = columns / blocks.heads;
}

void set_fanout(Recipe& recipe, const Json& value) {
  if (value.empty()) return;
  if (recipe.fanout.empty()) recipe.batch_size = 0;  // It counted graphs.
  value.get_to(recipe.fanout);
  const auto numbers = static_cast<int>(value.size());
  if (recipe.blocks && numbers > 1) recipe.blocks->depth = numbers;
  if (numbers == 1)
    recipe.fanout.assign(recipe.blocks ? std::max(recipe.blocks->depth, 1) : recipe.heads.size(),
                         value[0].get<Index>());
}

void set_dropout(Recipe& recipe, const Json& value) {
  const float rate = value;
  if (recipe.blocks) recipe.block_dropout = rate;
  for (float* site : {&recipe.input_dropout, &recipe.attention_dropout, &recipe.feature_dropout})
    *site = recipe.blocks ? std::min(*site, rate) : rate;
}

}  // namespace

Field task_field() {
  return {nothing, [](Settings& settings, const Json& value) {
            if (value == "links") return decode(value, settings.load.level);
            decode(value, settings.load.task);
          }};
}

Field column_kinds_field() {
  return {nothing, [](Settings& settings, const Json& value) {
            for (const auto& [name, kind] : value.items())
              decode(kind, settings.load.column_kinds[name]);
          }};
}

Field split_index_field() {
  return {nothing, [](Settings& settings, const Json& value) {
            settings.all_splits = value == "all";
            settings.load.split_index = settings.all_splits ? 0 : value.get<int>();
          }};
}

Field hops_field() {
  return of_recipe(
      [](const Recipe& recipe) {
        return recipe.preprocessing.hops == kAllHops ? Json("all")
                                                     : Json(recipe.preprocessing.hops);
      },
      [](Recipe& recipe, const Json& value) {
        recipe.preprocessing.hops = value == "all" ? kAllHops : value.get<int>();
      });
}

Field class_weights_field() {
  return of_recipe(
      [](const Recipe& recipe) { return Json(recipe.balanced_classes ? "balanced" : "none"); },
      [](Recipe& recipe, const Json& value) { recipe.balanced_classes = value == "balanced"; });
}

Field hidden_field() {
  return of_recipe([](const Recipe& recipe) { return Json(recipe.hidden); }, set_hidden);
}

Field heads_field() {
  return of_recipe(
      [](const Recipe& recipe) {
        return Json(recipe.blocks ? std::vector{recipe.blocks->heads} : recipe.heads);
      },
      set_heads);
}

Field width_field() {
  return of_recipe(
      [](const Recipe& recipe) {
        return Json(std::int64_t{recipe.blocks->heads} * recipe.blocks->width);
      },
      set_width);
}

Field label_inputs_field() {
  return of_recipe([](const Recipe& recipe) { return Json(recipe.blocks->label_inputs); },
                   [](Recipe& recipe, const Json& value) {
                     recipe.blocks->label_inputs = value;
                     recipe.try_label_inputs = false;
                   });
}

Field fanout_field() {
  return of_recipe([](const Recipe& recipe) { return Json(recipe.fanout); }, set_fanout);
}

Field dropout_field() {
  return of_recipe(
      [](const Recipe& recipe) { return recipe.blocks ? encode(recipe.block_dropout) : Json(); },
      set_dropout);
}

}  // namespace cugat
