#include "host/cli/settings.h"

#include <utility>

#include "host/cli/applicable.h"
#include "host/cli/arguments.h"
#include "host/cli/wording.h"
#include "host/data/source.h"
#include "host/train/recipe.h"
#include "host/train/tuning.h"
#include "kernels/base/runtime/fail.h"

namespace cugat::cli {
namespace {

/// The flags that would ask for this architecture.
std::vector<std::string> as_flags(const Recipe& recipe) {
  if (const auto& blocks = recipe.blocks) {
    return {text("--depth ", blocks->depth),
            text("--width ", blocks->heads * blocks->width),
            text("--heads ", blocks->heads),
            blocks->label_inputs ? "--label-inputs" : "--no-label-inputs",
            "--attention " + name_of(recipe.attention),
            "--pooling " + name_of(recipe.pooling),
            recipe.preprocessing.node_vectors ? "--node-vectors" : "--no-node-vectors"};
  }
  // Only hidden layers after the first have a residual, so it changes nothing in a shallower model.
  const bool residual = recipe.residual && recipe.hidden.size() > 1;
  return {"--hidden " + spell_sizes(recipe.hidden), "--heads " + spell_sizes(recipe.heads),
          residual ? "--residual" : "--no-residual", "--attention " + name_of(recipe.attention)};
}

void refuse_conflicts(const Recipe& asked, const Model& model, const std::filesystem::path& file) {
  if (model.blocks && !asked.fanout.empty() && std::ssize(asked.fanout) != model.blocks->depth) {
    fail("--init ", file.string(), " has --depth ", model.blocks->depth,
         ", which conflicts with --fanout ", spell_sizes(asked.fanout));
  }
  const std::vector<std::string> wanted = as_flags(asked);
  const std::vector<std::string> held = as_flags(recipe_of(model));
  std::string wanted_list, held_list;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i] == held[i]) continue;
    wanted_list += ' ' + wanted[i];
    held_list += ' ' + held[i];
  }
  if (wanted_list.empty()) return;
  fail("--init ", file.string(), " has", held_list, ", which conflicts with", wanted_list);
}

bool needs_general(const DataFlags& flags) {
  return flags.load.level.value_or(Level::nodes) != Level::nodes;
}

Recipe general_start(const RecipeFlags& flags, const Dataset& dataset) {
  Recipe recipe = general_recipe(dataset);
  override_with(recipe.batch_size, flags.batch_size);
  if (flags.fanout) use_sampling(recipe, dataset, *flags.fanout);
  return recipe;
}

/// Whether the flags, or else the kind of data, choose the general model over the paper's.
bool is_general(const TrainCommand& command) {
  const RecipeFlags& flags = command.recipe;
  if (needs_general(command.data)) return true;
  if (flags.preset) return flags.preset == "general";
  if (command.tune || general_flag(flags) != nullptr) return true;
  if (flags.hidden || flags.residual || (flags.heads && flags.heads->size() > 1)) return false;
  return flags.fanout || is_usually_general(command.data);
}

/// Before the other flags are applied.
Recipe starting_recipe(const TrainCommand& command, const Dataset& dataset,
                       const std::optional<Model>& initial) {
  const RecipeFlags& flags = command.recipe;
  if (initial && !flags.preset ? initial->blocks.has_value() : is_general(command))
    return general_start(flags, dataset);
  if (!flags.preset) {
    return default_recipe(
        dataset, initial ? initial->attention : flags.attention.value_or(Attention::learned));
  }
  if (command.tune)
    throw UsageError("--tune is for the general model, not for --preset " + *flags.preset);
  Recipe recipe = preset(*flags.preset);
  // The features, not the preset, decide their normalisation.
  recipe.preprocessing = default_recipe(dataset).preprocessing;
  return recipe;
}

/// A preset that is named again does not undo what the checkpoint holds of the data.
Recipe resumed_recipe(const TrainCommand& command, const Dataset& dataset, const Recipe& held) {
  if (!command.recipe.preset) return held;
  Recipe recipe = starting_recipe(command, dataset, std::nullopt);
  recipe.preprocessing = held.preprocessing;
  recipe.bidirectional = held.bidirectional;
  return recipe;
}

}  // namespace

Recipe recipe_of(const Model& model, Recipe recipe) {
  recipe.hidden.clear();
  recipe.heads.clear();
  recipe.residual = false;
  for (const Layer& layer : model.layers) {
    if (&layer != &model.layers.back()) recipe.hidden.push_back(layer.width);
    recipe.heads.push_back(layer.heads);
    recipe.residual |= layer.residual != Residual::none;
  }
  recipe.blocks = model.blocks;
  recipe.attention = model.attention;
  recipe.bidirectional = model.edges.directions;
  recipe.pooling = model.readout.pooling;
  recipe.preprocessing = model.preprocessing;
  return recipe;
}

bool is_usually_general(const DataFlags& flags) {
  if (needs_general(flags)) return true;
  const Layout layout = identify(flags.source, flags.load).layout;
  return layout != Layout::named && layout != Layout::planetoid && layout != Layout::synthetic &&
         layout != Layout::ppi;
}

DataFlags training_data(const TrainCommand& command) {
  DataFlags data = command.data;
  if (!data.load.edge_features && command.init.empty() && command.resume.empty()) {
    data.load.edge_features = is_general(command);
  }
  return data;
}

std::vector<Recipe> recipes_to_tune(const TrainCommand& command, const Dataset& dataset) {
  const auto spelled = [&](const Recipe& recipe) { return tuned_flags(recipe, dataset.level); };
  std::vector<Recipe> recipes;
  for (Recipe recipe : tuning_grid(general_start(command.recipe, dataset), dataset.level)) {
    apply(command.recipe, dataset, recipe);
    if (std::ranges::count(recipes, spelled(recipe), spelled) == 0) recipes.push_back(recipe);
  }
  return recipes;
}

TrainOptions train_options(const TrainCommand& command, const Dataset& dataset,
                           std::optional<Model> initial) {
  const RecipeFlags& flags = command.recipe;
  TrainOptions options = command.resume.empty() ? TrainOptions{} : resume_options(command.resume);
  Recipe& recipe = options.recipe;
  check_applicable(command, dataset.level, flags.fanout || !recipe.fanout.empty());
  recipe = command.resume.empty() ? starting_recipe(command, dataset, initial)
                                  : resumed_recipe(command, dataset, recipe);
  if (initial) recipe = recipe_of(*initial, recipe);
  apply(flags, dataset, recipe);
  if (initial) {
    refuse_conflicts(recipe, *initial, command.init);
    initial->preprocessing = recipe.preprocessing;
    options.initial = std::move(initial);
  }

  override_with(options.seed, command.seed);
  override_with(options.runs, command.runs);
  apply(command.execution, options.execution);
  override_with(options.eager, command.eager);
  override_with(options.all_rows, command.all_rows);
  override_with(options.poll_interval, command.poll_interval);
  options.checkpoint = command.checkpoint;
  return options;
}

}  // namespace cugat::cli
