#include "host/cli/overrides.h"

#include "host/cli/arguments.h"
#include "host/cli/wording.h"
#include "host/model/scaling.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/portable.h"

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
  Index width = flags.width.value_or(blocks.heads * blocks.width);
  if (flags.heads) blocks.heads = flags.heads->front();
  if (!flags.width && blocks.heads > 0) width = ceil_div(width, blocks.heads) * blocks.heads;
  if (blocks.heads < 1 || width % blocks.heads != 0) {
    throw UsageError(text("--width ", width, " is not a multiple of --heads ", blocks.heads));
  }
  blocks.width = width / blocks.heads;
  override_with(blocks.depth, flags.depth);
  override_with(blocks.label_inputs, flags.label_inputs);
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

}  // namespace

const char* general_flag(const RecipeFlags& flags) {
  if (flags.attention == Attention::gatv2) return "--attention gatv2";
  if (flags.attention == Attention::dot) return "--attention dot";
  return flags.depth                  ? "--depth"
         : flags.node_vectors == true ? "--node-vectors"
         : flags.bidirectional        ? "--bidirectional"
         : flags.width                ? "--width"
         : flags.label_inputs == true ? "--label-inputs"
                                      : nullptr;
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
  override_with(recipe.edge_repeats, flags.edge_repeats);
  if (flags.bidirectional) recipe.bidirectional = recipe.preprocessing.directed = true;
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
  override_with(execution.precision, flags.precision);
  override_with(execution.tf32, flags.tf32);
  override_with(execution.half_features, flags.half_features);
  override_with(execution.threads, flags.threads);
  if (flags.variants) execution.variants = flags.variants;
}

}  // namespace cugat::cli
