#include "host/report/wording.h"

#include <fmt/format.h>
#include <algorithm>

#include "host/config/option.h"
#include "host/io/strings.h"
#include "kernels/base/runtime/variants.h"

namespace cugat {
namespace {

std::string describe_dropout(const Recipe& recipe) {
  const float input = recipe.input_dropout, attention = recipe.attention_dropout,
              feature = recipe.feature_dropout;
  if (!recipe.blocks) {
    return attention == input && feature == input
               ? text(input)
               : text(input, " input, ", attention, " attention, ", feature, " feature");
  }
  const auto more = [](float rate, const char* site) {
    return rate > 0 ? text(", ", rate, ' ', site) : "";
  };
  return text(recipe.block_dropout) + more(input, "input") + more(attention, "attention") +
         more(feature, "feature");
}

}  // namespace

std::string format_metric(const Metric& metric, double value, int extra_digits) {
  if (metric.percent) return fmt::format("{:.{}f}%", 100 * value, 1 + extra_digits);
  return fmt::format("{:.{}f}", value, 3 + extra_digits);
}

std::string describe_data(const PredictionTask& task) {
  return text(task.describe_items(), ", ", task.describe_inputs(), ", ", task.describe_outputs());
}

std::string describe_split(const PredictionTask& task) {
  const auto count = [&](Split part) { return std::ranges::count(task.split(), part); };
  return text(count(Split::train), " train, ", count(Split::validation), " val, ",
              count(Split::test), " test", task.words.split_unit);
}

std::string describe(const Preprocessing& preprocessing, bool bidirectional) {
  return text(!preprocessing.directed ? "undirected"
              : bidirectional         ? "bidirectional"
                                      : "directed",
              ", hops ", preprocessing.hops == kAllHops ? "all" : text(preprocessing.hops),
              ", normalize ", name_of(preprocessing.normalization));
}

std::string describe(const DeviceInfo& device) {
  const bool tuned = !device.variants.empty() && device.variants != kPlain;
  return text(device.kind, ": ", device.name, tuned ? ", with " + device.variants : "");
}

bool is_emulated(const DeviceInfo& device) { return device.name.starts_with("emulated"); }

std::string describe_scores(const PredictionTask& task, const Metrics& metrics) {
  const Metric first = task.headline();
  const bool ranks = metrics.mrr.has_value();
  // Links to unseen targets alone give no node a list.
  const bool has_first = !ranks || metrics.lists > 0;
  std::string line =
      has_first ? text(first.name, ' ', format_metric(first, first.of(metrics))) : "";
  if (metrics.ndcg) line += fmt::format(", NDCG@{} {:.3f}", kJudgedRanks, *metrics.ndcg);
  if (metrics.r2_each.size() > 1)
    line += fmt::format(" (each: {:.3f})", fmt::join(metrics.r2_each, ", "));
  if (metrics.roc_auc)
    line += fmt::format("{}ROC-AUC {:.3f}", has_first ? ", " : "", *metrics.roc_auc);
  if (metrics.average_precision) line += fmt::format(", AP {:.3f}", *metrics.average_precision);
  if (metrics.macro_f1 && !ranks) line += fmt::format(", macro-F1 {:.3f}", *metrics.macro_f1);
  if (metrics.rmse) line += fmt::format(", RMSE {:.4g}", *metrics.rmse);
  if (ranks) line += fmt::format(", MRR {:.3f}", *metrics.mrr);
  for (const auto& [within, share] : metrics.hits)
    line += fmt::format(", Hits@{} {:.3f}", within, share);
  return line;
}

std::string describe(const PredictionTask& task, const Metrics& metrics) {
  return fmt::format("{}, loss {:.4g} on {}{}", describe_scores(task, metrics), metrics.loss,
                     metrics.lists > 0 ? counted(metrics.lists, "list") + " and " : "",
                     counted(metrics.nodes, task.words.noun));
}

std::string describe_unseen(const PredictionTask& task, const Metrics& metrics) {
  return describe(task, metrics) + " to a node with no training link";
}

std::string describe_score(const PredictionTask& task, Selection select, double score) {
  if (select == Selection::roc_auc) return fmt::format("ROC-AUC {:.3f}", score);
  if (select == Selection::lists) return fmt::format("mean of Recall@20 and NDCG@20 {:.3f}", score);
  if (select == Selection::metric)
    return text(task.epoch_metric().name, ' ', format_metric(task.epoch_metric(), score));
  return fmt::format("loss {:.4g}", -score);
}

std::string tuned_flags(const PredictionTask& task, const Recipe& recipe) {
  const Settings settings{.train = {.recipe = recipe}};
  std::vector<std::string> flags;
  for (const char* name : {"depth", "width", "lr", "dropout", "input_dropout", "weight_decay",
                           "decoder", task.words.tuned_option.c_str()}) {
    const Option& option = *std::ranges::find(all_options(), name, &Option::name);
    if (option.suits(task.dataset.level))
      flags.push_back(option.flag_with(option.field.get(settings)));
  }
  return fmt::format("{}", fmt::join(flags, " "));
}

std::string describe_architecture(const PredictionTask& task, const Recipe& recipe) {
  if (const auto& blocks = recipe.blocks) {
    return text("general, depth ", blocks->depth, ", width ", blocks->heads * blocks->width,
                ", heads ", blocks->heads, blocks->label_inputs ? ", labels as inputs" : "",
                recipe.preprocessing.node_vectors ? ", node vectors" : "", ", attention ",
                name_of(recipe.attention), task.describe_head(recipe));
  }
  return text("hidden ", spell(recipe.hidden), ", heads ", spell(recipe.heads),
              recipe.residual ? ", residual" : "", ", attention ", name_of(recipe.attention));
}

std::string describe_steps(const PredictionTask& task, const Recipe& recipe) {
  return (recipe.fanout.empty() ? "" : text("fanout ", spell(recipe.fanout), ", ")) +
         task.describe_batches(recipe);
}

std::string describe_training(const PredictionTask& task, const Recipe& recipe) {
  std::string line = text("lr ", recipe.learning_rate);
  if (recipe.l2 > 0 || !recipe.blocks) line += text(", l2 ", recipe.l2);
  if (recipe.weight_decay > 0) line += text(", weight decay ", recipe.weight_decay);
  line += ", dropout " + describe_dropout(recipe);
  if (recipe.mask_per_head) line += " with an input mask for each head";
  if (recipe.average_weights) line += ", averaged weights";
  if (recipe.balanced_classes) line += ", balanced classes";
  if (recipe.select != Selection::both) line += ", select " + name_of(recipe.select);
  if (const std::string steps = describe_steps(task, recipe); !steps.empty()) line += ", " + steps;
  return text(line, ", patience ", recipe.patience, ", at most ", counted(recipe.epochs, "epoch"));
}

}  // namespace cugat
