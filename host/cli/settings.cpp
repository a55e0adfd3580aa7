#include "host/cli/settings.h"

#include <utility>

#include "host/cli/arguments.h"
#include "host/cli/wording.h"
#include "kernels/base/fail.h"

namespace cugat::cli {
namespace {

/// If only one of --hidden and --heads is given, the other follows it to the new depth.
void apply_layers(const RecipeFlags& flags, Recipe& recipe) {
  const Recipe usual = recipe.hidden.empty() ? Recipe{} : recipe;
  override_with(recipe.hidden, flags.hidden);
  override_with(recipe.heads, flags.heads);
  const std::size_t hidden_layers = recipe.hidden.size();
  if (recipe.heads.size() == hidden_layers + 1) return;

  if (recipe.heads.empty() || (flags.hidden && flags.heads)) {
    throw UsageError(text(
        "--heads needs a number for each hidden layer and one for the output: ", hidden_layers + 1,
        " with --hidden ", spell_sizes(recipe.hidden), ", not ", recipe.heads.size()));
  }
  if (flags.heads && flags.heads->size() > 1) {
    recipe.hidden.assign(recipe.heads.size() - 1, usual.hidden.front());
  } else {
    recipe.heads.assign(hidden_layers, (flags.heads ? *flags.heads : usual.heads).front());
    recipe.heads.push_back(usual.heads.back());
  }
}

void apply(const RecipeFlags& flags, Recipe& recipe) {
  apply_layers(flags, recipe);
  override_with(recipe.residual, flags.residual);
  override_with(recipe.attention, flags.attention);
  apply(flags.preprocessing, recipe.preprocessing);
  override_with(recipe.epochs, flags.epochs);
  override_with(recipe.patience, flags.patience);
  override_with(recipe.batch_graphs, flags.batch_graphs);
  override_with(recipe.learning_rate, flags.learning_rate);
  override_with(recipe.l2, flags.l2);
  const auto set_rate = [&](float& rate, const std::optional<float>& own_flag) {
    override_with(rate, own_flag ? own_flag : flags.dropout);
  };
  set_rate(recipe.input_dropout, flags.input_dropout);
  set_rate(recipe.attention_dropout, flags.attention_dropout);
  set_rate(recipe.feature_dropout, flags.feature_dropout);
}

/// The flags that would ask for this architecture.
std::vector<std::string> as_flags(const Recipe& recipe) {
  // Only hidden layers after the first have a residual, so it changes nothing in a shallower model.
  const bool residual = recipe.residual && recipe.hidden.size() > 1;
  return {"--hidden " + spell_sizes(recipe.hidden), "--heads " + spell_sizes(recipe.heads),
          residual ? "--residual" : "--no-residual", "--attention " + name_of(recipe.attention)};
}

void refuse_conflicts(const Recipe& asked, const Model& model, const std::filesystem::path& file) {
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

}  // namespace

void apply(const PreprocessingFlags& flags, Preprocessing& preprocessing) {
  override_with(preprocessing.directed, flags.directed);
  override_with(preprocessing.hops, flags.hops);
  override_with(preprocessing.normalization, flags.normalization);
  if (preprocessing.normalization != Normalization::standard) {
    preprocessing.mean.clear();
    preprocessing.deviation.clear();
  }
}

void apply(const ExecutionFlags& flags, Execution& execution) {
  override_with(execution.device, flags.device);
  override_with(execution.projection, flags.projection);
  override_with(execution.kernels, flags.kernels);
  override_with(execution.tf32, flags.tf32);
  override_with(execution.threads, flags.threads);
}

Recipe recipe_of(const Model& model, Recipe recipe) {
  recipe.hidden.clear();
  recipe.heads.clear();
  recipe.residual = false;
  for (const Layer& layer : model.layers) {
    if (&layer != &model.layers.back()) recipe.hidden.push_back(layer.width);
    recipe.heads.push_back(layer.heads);
    recipe.residual |= layer.residual != Residual::none;
  }
  recipe.attention = model.attention;
  recipe.preprocessing = model.preprocessing;
  return recipe;
}

TrainOptions train_options(const TrainCommand& command, const Dataset& dataset,
                           std::optional<Model> initial) {
  const RecipeFlags& flags = command.recipe;
  const Attention attention =
      initial ? initial->attention : flags.attention.value_or(Attention::learned);
  TrainOptions options = command.resume.empty()
                             ? TrainOptions{.recipe = default_recipe(dataset, attention)}
                             : resume_options(command.resume);
  Recipe& recipe = options.recipe;
  if (flags.preset) {  // The features, not the preset, decide their normalisation.
    const Preprocessing suitable = recipe.preprocessing;
    recipe = preset(*flags.preset);
    recipe.preprocessing = suitable;
  }
  if (initial) recipe = recipe_of(*initial, recipe);
  apply(flags, recipe);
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
