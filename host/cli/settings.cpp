#include "host/cli/settings.h"

#include <utility>

#include "host/cli/applicable.h"
#include "host/cli/arguments.h"
#include "host/cli/wording.h"
#include "host/data/source.h"
#include "host/model/scaling.h"
#include "host/train/recipe.h"
#include "host/train/tuning.h"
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

void apply_blocks(const RecipeFlags& flags, Blocks& blocks) {
  if (flags.hidden || flags.residual) {
    throw UsageError(
        "--hidden and --residual are for the paper's model; the general one takes --depth and "
        "--width");
  }
  if (flags.heads && flags.heads->size() != 1) {
    throw UsageError("for the general model --heads is one number, not " +
                     spell_sizes(*flags.heads));
  }
  const Index width = flags.width.value_or(blocks.heads * blocks.width);
  if (flags.heads) blocks.heads = flags.heads->front();
  if (blocks.heads < 1 || width % blocks.heads != 0) {
    throw UsageError(text("--width ", width, " is not a multiple of --heads ", blocks.heads));
  }
  blocks.width = width / blocks.heads;
  override_with(blocks.depth, flags.depth);
  override_with(blocks.label_inputs, flags.label_inputs);
}

/// The flag that only the general model has, if one is given.
const char* general_flag(const RecipeFlags& flags) {
  if (flags.attention == Attention::gatv2) return "--attention gatv2";
  if (flags.attention == Attention::dot) return "--attention dot";
  return flags.depth                  ? "--depth"
         : flags.node_vectors == true ? "--node-vectors"
         : flags.width                ? "--width"
         : flags.label_inputs == true ? "--label-inputs"
                                      : nullptr;
}

/// One number serves any depth. Several give the general model its depth, unless a flag does.
void apply_fanout(const RecipeFlags& flags, Recipe& recipe) {
  if (!flags.fanout) return;
  recipe.fanout = *flags.fanout;
  const auto numbers = static_cast<int>(recipe.fanout.size());
  if (recipe.blocks && !flags.depth && numbers > 1) recipe.blocks->depth = numbers;
  const auto depth = recipe.blocks ? recipe.blocks->depth : std::ssize(recipe.heads);
  if (numbers == 1) return recipe.fanout.assign(depth, flags.fanout->front());
  if (numbers == depth) return;
  throw UsageError(text("--fanout ", spell_sizes(recipe.fanout), " is for ", numbers,
                        " layers, but ", recipe.blocks ? "--depth is " : "the model has ", depth,
                        "; one number serves any depth"));
}

void apply_batches(const RecipeFlags& flags, const Dataset& dataset, Recipe& recipe) {
  if (dataset.level != Level::graphs) {
    override_with(recipe.batch_graphs, flags.batch_graphs);
  } else if (flags.batch_graphs) {
    recipe.batch_size = *flags.batch_graphs == 0 ? dataset.items() : *flags.batch_graphs;
  }
  override_with(recipe.batch_size, flags.batch_size);
  override_with(recipe.hidden_links, flags.hidden_links);
}

void apply(const RecipeFlags& flags, const Dataset& dataset, Recipe& recipe) {
  if (recipe.blocks) {
    apply_blocks(flags, *recipe.blocks);
    override_with(recipe.pooling, flags.pooling);
    override_with(recipe.preprocessing.node_vectors, flags.node_vectors);
  } else if (const char* flag = general_flag(flags)) {
    throw UsageError(text(flag, " is for the general model, and this is the paper's"));
  } else {
    apply_layers(flags, recipe);
    override_with(recipe.residual, flags.residual);
  }
  override_with(recipe.select, flags.select);
  if (flags.select) recipe.loss_after_perfect = false;
  override_with(recipe.weight_decay, flags.weight_decay);
  if (flags.class_weights) recipe.balanced_classes = *flags.class_weights == "balanced";
  override_with(recipe.attention, flags.attention);
  apply(flags.preprocessing, recipe.preprocessing);
  override_with(recipe.epochs, flags.epochs);
  override_with(recipe.patience, flags.patience);
  apply_fanout(flags, recipe);
  apply_batches(flags, dataset, recipe);
  override_with(recipe.learning_rate, flags.learning_rate);
  override_with(recipe.l2, flags.l2);
  const auto set_rate = [&](float& rate, const std::optional<float>& own_flag) {
    // Among blocks --dropout only caps these three, so that 0 still turns all dropout off.
    if (flags.dropout) rate = recipe.blocks ? std::min(rate, *flags.dropout) : *flags.dropout;
    override_with(rate, own_flag);
  };
  if (recipe.blocks) override_with(recipe.block_dropout, flags.dropout);
  set_rate(recipe.input_dropout, flags.input_dropout);
  set_rate(recipe.attention_dropout, flags.attention_dropout);
  set_rate(recipe.feature_dropout, flags.feature_dropout);
}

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
  if (flags.fanout) use_sampling(recipe, dataset, *flags.fanout);
  return recipe;
}

/// Whether the flags, or else the kind of data, choose the general model over the paper's.
bool is_general(const TrainCommand& command) {
  const RecipeFlags& flags = command.recipe;
  if (needs_general(command.data)) return true;
  if (flags.preset) return flags.preset == "general";
  if (command.tune || general_flag(flags) != nullptr) return true;
  if (flags.fanout)
    return !flags.hidden && !flags.residual && !(flags.heads && flags.heads->size() > 1);
  const bool names_layers =
      flags.hidden || flags.heads || flags.residual || flags.attention || flags.preprocessing.hops;
  return !names_layers && is_usually_general(command.data);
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
  return recipe;
}

}  // namespace

void apply(const PreprocessingFlags& flags, Preprocessing& preprocessing) {
  override_with(preprocessing.directed, flags.directed);
  override_with(preprocessing.hops, flags.hops);
  override_with(preprocessing.normalization, flags.normalization);
  if (!is_measured(preprocessing.normalization)) {
    preprocessing.offsets.clear();
    preprocessing.mean.clear();
    preprocessing.deviation.clear();
  }
}

void apply(const ExecutionFlags& flags, Execution& execution) {
  override_with(execution.device, flags.device);
  override_with(execution.projection, flags.projection);
  override_with(execution.kernels, flags.kernels);
  override_with(execution.tf32, flags.tf32);
  override_with(execution.half_features, flags.half_features);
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
  recipe.blocks = model.blocks;
  recipe.attention = model.attention;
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
