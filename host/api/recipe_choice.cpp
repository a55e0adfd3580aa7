#include "host/api/recipe_choice.h"

#include <algorithm>

#include "host/config/presets.h"
#include "host/data/source.h"
#include "host/report/wording.h"
#include "host/train/recipe.h"
#include "host/train/tuning.h"

namespace cugat {
namespace {

void refuse_conflicts(Recipe asked, const Model& model, const std::filesystem::path& file) {
  if (model.blocks && !asked.fanout.empty() && std::ssize(asked.fanout) != model.blocks->depth) {
    fail("--init ", file.string(), " has --depth ", model.blocks->depth,
         ", which conflicts with --fanout ", spell(asked.fanout));
  }
  // Only hidden layers after the first have a residual, so it changes nothing in a shallower model.
  asked.residual &= asked.hidden.size() > 1;
  Recipe own = recipe_of(model);
  own.residual &= own.hidden.size() > 1;
  const Settings wanted{.train = {.recipe = asked}}, held{.train = {.recipe = own}};
  std::string wanted_flags, held_flags;
  for (const Option& option : all_options()) {
    if (!option.rules.of_model || !option.suits(own) ||
        option.field.get(wanted) == option.field.get(held))
      continue;
    wanted_flags += ' ' + option.flag_with(option.field.get(wanted));
    held_flags += ' ' + option.flag_with(option.field.get(held));
  }
  if (!wanted_flags.empty())
    fail("--init ", file.string(), " has", held_flags, ", which conflicts with", wanted_flags);
}

/// The decoder and sampling change the recipe's defaults, so they come before the other options.
Recipe general_start(const GivenOptions& given, const Dataset& dataset,
                     const std::optional<Model>& initial = {}) {
  Recipe recipe = general_recipe(dataset);
  Decoder decoder = recipe.decoder;
  // Walks take no notice of directions.
  if (decoder == Decoder::walks && (given["directed"] == true || given.has("bidirectional")))
    decoder = Decoder::both;
  if (given.has("decoder")) decoder = value_named<Decoder>(given["decoder"]);
  task_for(dataset)->suit_decoder(recipe, initial ? initial->readout.decoder : decoder);
  if (given.has("depth")) task_for(dataset)->suit_depth(recipe, given["depth"]);
  if (given.has("batch_size")) recipe.batch_size = given["batch_size"];
  if (given.has("fanout")) use_sampling(recipe, dataset, given["fanout"]);
  return recipe;
}

/// Before the options are laid over it.
Recipe starting_recipe(const Settings& settings, const GivenOptions& given, const Dataset& dataset,
                       const std::optional<Model>& initial) {
  const bool named = !settings.preset.empty();
  if (named && settings.preset != "general" && dataset.level != Level::nodes) {
    throw UsageError(text("the paper's --preset ", settings.preset,
                          " is for nodes, and this task predicts ", name_of(dataset.level),
                          ", which need the general model"));
  }
  if (initial && !named ? initial->blocks.has_value()
                        : dataset.level != Level::nodes || is_general(settings, given))
    return general_start(given, dataset, initial);
  if (!named) {
    const Attention attention =
        given.has("attention") ? value_named<Attention>(given["attention"]) : Attention::learned;
    return default_recipe(dataset, initial ? initial->attention : attention);
  }
  if (settings.tune)
    throw UsageError("--tune is for the general model, not for --preset " + settings.preset);
  Recipe recipe = preset(settings.preset);
  // The features, not the preset, decide their normalisation.
  recipe.preprocessing = default_recipe(dataset).preprocessing;
  return recipe;
}

Recipe with_options(const GivenOptions& given, const Dataset& dataset, Recipe start) {
  Recipe recipe = given.over(std::move(start));
  given.check_batching(recipe, dataset.level);
  if (given.has("coverage") && dataset.task != Task::regression)
    throw UsageError("--coverage is for regression, and this task is " + name_of(dataset.task));
  recipe.calibrate |= given.has("coverage");
  // With one graph there is nothing to divide, and a fall-back on sampling would count seeds.
  if (given.has("batch_graphs") && recipe.blocks && dataset.graph_ids.empty())
    recipe.batch_size = 0;
  if (given["batch_graphs"] == 0 && batch_size_of(recipe, dataset.level) > 0)
    recipe.batch_size = dataset.items();
  return recipe;
}

}  // namespace

bool is_general(const Settings& settings, const GivenOptions& given) {
  if (settings.load.level.value_or(Level::nodes) != Level::nodes) return true;
  if (!settings.preset.empty()) return settings.preset == "general";
  if (settings.tune || !given.flag_for(Architecture::general).empty()) return true;
  if (!given.flag_for(Architecture::paper).empty() || given["heads"].size() > 1) return false;
  if (given.has("fanout") || settings.data.empty()) return true;
  const Layout layout = identify(settings.data, settings.load).layout;
  return layout != Layout::named && layout != Layout::planetoid && layout != Layout::synthetic &&
         layout != Layout::ppi;
}

std::vector<Recipe> recipes_to_tune(const GivenOptions& given, const PredictionTask& task) {
  const auto spelled = [&](const Recipe& recipe) { return tuned_flags(task, recipe); };
  std::vector<Recipe> recipes;
  Recipe usual = general_start(given, task.dataset);
  usual.calibrate = task.dataset.level != Level::links;
  for (const Recipe& varied : tuning_grid(usual, task)) {
    const Recipe recipe = with_options(given, task.dataset, varied);
    if (std::ranges::count(recipes, spelled(recipe), spelled) == 0) recipes.push_back(recipe);
  }
  return recipes;
}

TrainOptions train_options(const Settings& settings, const GivenOptions& given,
                           const Dataset& dataset, std::optional<Model> initial) {
  const bool resumes = !settings.train.resume.empty();
  TrainOptions options =
      resumes ? given.over(Settings{.train = resume_options(settings.train.resume)}).train
              : settings.train;
  Recipe& recipe = options.recipe;
  if (!resumes) {
    recipe = starting_recipe(settings, given, dataset, initial);
    // A model that is only evaluated is to stay as it is.
    recipe.calibrate = dataset.level != Level::links && !(initial && given["epochs"] == 0);
  } else if (!settings.preset.empty()) {
    // A preset that is named again does not undo what the checkpoint holds of the data.
    const Recipe held =
        std::exchange(recipe, starting_recipe(settings, given, dataset, std::nullopt));
    recipe.preprocessing = held.preprocessing;
    recipe.bidirectional = held.bidirectional;
    recipe.calibrate = held.calibrate;
    recipe.coverage = held.coverage;
    recipe.try_label_inputs = held.try_label_inputs;
    recipe.blind_steps = held.blind_steps;
    if (recipe.blocks && held.blocks) recipe.blocks->label_inputs = held.blocks->label_inputs;
  }
  recipe = with_options(given, dataset, initial ? recipe_of(*initial, recipe) : recipe);
  if (initial) {
    refuse_conflicts(recipe, *initial, settings.init);
    initial->preprocessing = recipe.preprocessing;
    options.initial = std::move(initial);
  }
  return options;
}

}  // namespace cugat
