#include "host/config/given_options.h"

#include <fmt/format.h>
#include <algorithm>

#include "host/config/presets.h"

namespace cugat {
namespace {

void refuse(bool both, const char* one, const char* other) {
  if (both) throw UsageError(text(one, " cannot go with ", other));
}

}  // namespace

bool is_off(const Json& value) {
  return value == false || value == "none" || value == Json::array();
}

GivenOptions::GivenOptions(Command command, const Options& options) : command_(command) {
  for (const Option& option : all_options()) values_[option.name] = nullptr;
  for (const auto& [name, word] : options) take(name, word);
  for (const Option& option : all_options()) {
    if (!option.is_for(command) || !has(option.name)) continue;
    given_.push_back(&option);
    if (const char* other = option.rules.needs; other != nullptr && !has(other))
      throw UsageError(text(flag_of(option.name), " requires ", flag_of(other)));
  }
  check_together();
}

void GivenOptions::take(const std::string& name, const std::string& word) {
  const std::string flag = flag_of(name);
  const auto option = std::ranges::find_if(all_options(), [&](const Option& each) {
    return each.is_for(command_) && !name.empty() &&
           (flag_of(each.name) == flag || flag_of(each.off_name()) == flag);
  });
  if (option == all_options().end()) throw UsageError("unexpected option " + quote(name));
  const ValueType& type = option->type;
  Json value = type.parse(word);
  if (value.is_null())
    throw UsageError(text(flag, " needs ", type.expected, ", not ", quote(word)));

  Json& held = values_[option->name];
  if (value.is_boolean()) {
    const bool by_off_name = flag_of(option->name) != flag;
    if (by_off_name && value == false) return;  // That flag is not given.
    // A switch that has only one flag is the other way by default.
    const bool on = value == true && !by_off_name;
    held = (on ? type.turns_on : type.off_prefix != nullptr) ? Json(on) : Json();
  } else if (!type.adds_up || held.is_null()) {
    held = std::move(value);
  } else if (held.is_array()) {
    held.insert(held.end(), value.begin(), value.end());
  } else {
    held.update(value);
  }
}

void GivenOptions::check_together() const {
  const auto& given = *this;
  refuse(has("level") && given["task"] == "links", "--level",
         "--task links, which reads no labels");
  refuse(has("bidirectional") && given["directed"] == false, "--bidirectional",
         "--undirected, whose edges have no directions");
  refuse(has("mask_per_head") && given["projection"] == "cublas", "--mask-per-head",
         "--projection cublas, whose product takes one mask");
  refuse(has("tune") && has("init"), "--tune", "--init, whose model fixes the architecture");
  refuse(has("tune") && has("resume"), "--tune", "--resume, whose checkpoint fixes the recipe");
  refuse(has("walk_steps") && given["decoder"] == "dot", "--walk-steps", "--decoder dot");
  refuse(has("pairs") && has("top"), "--pairs", "--top, as each is written to --output");
  refuse(has("coverage") && given["calibrate"] == false, "--coverage", "--no-calibrate");
  const bool averages = has("ensemble") && given["ensemble"] > 1;
  refuse(averages && has("init"), "--ensemble",
         "--init, from which all its seeds would start alike");
  refuse(has("refit") && given["epochs"] == 0, "--refit", "--epochs 0");
  if (has("checkpoint") || has("resume")) {
    constexpr const char* kOneRun = "a checkpoint, which holds one run";
    refuse(averages, "--ensemble", kOneRun);
    refuse(has("refit"), "--refit", kOneRun);
    refuse(has("folds") && !has("split_index"), "--folds without a --split-index", kOneRun);
    refuse(given["split_index"] == "all", "--split-index all", kOneRun);
  }
  if (given["split_index"] == "all" && command_ != kTrain)
    throw UsageError("--split-index all is only for cugat train");
  if (has("batch_graphs") && has("batch_size") && !has("fanout") &&
      given["batch_graphs"] != given["batch_size"])
    throw UsageError("for graphs --batch-size and --batch-graphs mean the same; give one of them");

  const Json &hidden = given["hidden"], &heads = given["heads"], &fanout = given["fanout"];
  if (has("hidden") && has("heads") && heads.size() != hidden.size() + 1) {
    throw UsageError(text(
        "--heads needs a number for each hidden layer and one for the output: ", hidden.size() + 1,
        " with --hidden ", spell(hidden), ", not ", heads.size()));
  }
  if (fanout.size() > 1 && has("depth") && given["depth"] != fanout.size()) {
    throw UsageError(text("--fanout ", spell(fanout), " is for ", fanout.size(),
                          " layers, but --depth is ", spell(given["depth"]),
                          "; one number serves any depth"));
  }
  if (command_ != kPredict) return;
  if (!has("model")) throw UsageError("--model is required");
  if (has("attention") &&
      std::ranges::count(spellings(Attention{}), lower(spell(given["attention"]))) > 0)
    throw UsageError("for predict, --attention names a file to write; the model fixes the kind");
}

std::string GivenOptions::flag_for(Architecture architecture) const {
  for (const Option* option : given_) {
    const Json& value = values_[option->name];
    if (architecture == Architecture::general && option->name == "attention" &&
        (value == "gatv2" || value == "dot"))
      return option->flag_with(value);
    // Even to turn off one of the paper's options is to speak of that model.
    if (option->rules.architecture == architecture &&
        (architecture == Architecture::paper || !is_off(value)))
      return flag_of(option->name);
  }
  return "";
}

Settings GivenOptions::over(Settings settings) const {
  for (const Option* option : given_) {
    if (!option->of_recipe) option->field.set(settings, values_[option->name]);
  }
  return settings;
}

Recipe GivenOptions::over(Recipe recipe) const {
  if (const std::string flag =
          flag_for(recipe.blocks ? Architecture::paper : Architecture::general);
      !flag.empty()) {
    throw UsageError(flag +
                     (recipe.blocks
                          ? " is for the paper's model; the general one takes --depth and --width"
                          : " is for the general model, and this is the paper's"));
  }
  Settings settings{.train = {.recipe = std::move(recipe)}};
  for (const Option* option : given_) {
    if (option->of_recipe && option->suits(settings.train.recipe))
      option->field.set(settings, values_[option->name]);
  }
  recipe = std::move(settings.train.recipe);
  if (has("fanout") && !recipe.blocks && recipe.fanout.size() != recipe.heads.size()) {
    throw UsageError(text("--fanout ", spell(recipe.fanout), " is for ", recipe.fanout.size(),
                          " layers, but the model has ", recipe.heads.size(),
                          "; one number serves any depth"));
  }
  return recipe;
}

void GivenOptions::check_level(Level level, const char* subject) const {
  for (const Option* option : given_) {
    if (option->suits(level) || is_off(values_[option->name])) continue;
    std::vector<std::string> levels;
    std::ranges::transform(option->rules.levels, std::back_inserter(levels), name_of<Level>);
    throw UsageError(fmt::format("{} is for {}, and {} {}{}", flag_of(option->name),
                                 fmt::join(levels, " and "), subject, name_of(level),
                                 option->rules.advice));
  }
}

void GivenOptions::check_batching(const Recipe& recipe, Level level) const {
  const bool sampled = !recipe.fanout.empty();
  const bool bounded = sampled || batch_size_of({}, level) > 0;
  for (const Option* option : given_) {
    const std::string flag = flag_of(option->name);
    if (option->rules.batching == Batching::bounded && !bounded)
      throw UsageError(flag + " needs --fanout here; without it a step takes the whole graph");
    refuse(option->rules.batching == Batching::unsampled && sampled, flag.c_str(),
           "--fanout, whose steps take --batch-size");
  }
}

}  // namespace cugat
