#include "host/cli/wording.h"
#include "host/train/recipe.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "host/io/strings.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/variants.h"

namespace cugat::cli {
namespace {

/// The bytes of the control character that `rest` starts with, or 0.
std::size_t control_bytes(std::string_view rest) {
  const auto within = [rest](std::string_view first, std::string_view last) {
    const std::string_view start = rest.substr(0, first.size());
    return start >= first && start <= last;
  };
  if (static_cast<unsigned char>(rest.front()) < ' ' || rest.front() == '\x7F') return 1;
  if (within("\xC2\x80", "\xC2\x9F")) return 2;
  // Line and paragraph separators, and the marks that set the direction of what follows.
  // NOLINTNEXTLINE(misc-misleading-bidirectional): they are looked for here, not shown.
  return within("\xE2\x80\xA8", "\xE2\x80\xAE") || within("\xE2\x81\xA6", "\xE2\x81\xA9") ? 3 : 0;
}

std::string describe_outputs(const Dataset& dataset) {
  if (dataset.level == Level::links)
    return dataset.sides.empty() ? "links to predict" : "links to predict between two sides";
  if (dataset.outputs() == 0) return "no labels";
  if (dataset.task == Task::multilabel) return counted(dataset.outputs(), "yes/no label");
  if (dataset.task == Task::regression) return counted(dataset.outputs(), "regression target");
  return text(dataset.outputs(), dataset.outputs() == 1 ? " class" : " classes");
}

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

std::string spell_sizes(const std::vector<Index>& sizes) {
  std::string list;
  for (const Index size : sizes)
    list += (list.empty() ? "" : ",") + (size == kAllNeighbours ? "all" : text(size));
  return list.empty() ? "none" : list;
}

std::string spell_hops(int hops) { return hops == kAllHops ? "all" : std::to_string(hops); }

std::string task_name(Goal goal) { return goal.links() ? name_of(goal.level) : name_of(goal.task); }

std::string metric_name(Goal goal) {
  if (goal.is(Task::classes)) return "accuracy";
  if (goal.links()) return "ROC-AUC";
  return goal.is(Task::multilabel) ? "micro-F1" : "R^2";
}

std::string format_metric(Goal goal, double value, int extra_digits) {
  if (goal.is(Task::classes)) return fmt::format("{:.{}f}%", 100 * value, 1 + extra_digits);
  return fmt::format("{:.{}f}", value, 3 + extra_digits);
}

std::string describe(const Dataset& dataset) {
  const Index of_edges = dataset.edge_features.columns;
  return text(
      dataset.level == Level::graphs ? counted(dataset.items(), "graph") + ", " : "",
      counted(dataset.nodes(), "node"), ", ", counted(std::ssize(dataset.edges.sources), "edge"),
      " as given, ", counted(dataset.features.columns, "feature"), ", ",
      of_edges > 0 ? counted(of_edges, "edge feature") + ", " : "", describe_outputs(dataset));
}

std::string describe(const SplitSizes& split) {
  return text(split.train, " train, ", split.validation, " val, ", split.test, " test", split.unit);
}

std::string describe(const Preprocessing& preprocessing, bool bidirectional) {
  return text(!preprocessing.directed ? "undirected"
              : bidirectional         ? "bidirectional"
                                      : "directed",
              ", hops ", spell_hops(preprocessing.hops), ", normalize ",
              name_of(preprocessing.normalization));
}

std::string describe(const DeviceInfo& device) {
  const bool tuned = !device.variants.empty() && device.variants != kPlain;
  return text(device.kind, ": ", device.name, tuned ? ", with " + device.variants : "");
}

std::string describe_scores(Goal goal, const Metrics& metrics) {
  std::string line = text(metric_name(goal), ' ', format_metric(goal, goal.headline(metrics)));
  if (metrics.r2_each.size() > 1)
    line += fmt::format(" (each: {:.3f})", fmt::join(metrics.r2_each, ", "));
  if (metrics.roc_auc && !goal.links()) line += fmt::format(", ROC-AUC {:.3f}", *metrics.roc_auc);
  if (metrics.average_precision) line += fmt::format(", AP {:.3f}", *metrics.average_precision);
  if (metrics.macro_f1 && !goal.links())
    line += fmt::format(", macro-F1 {:.3f}", *metrics.macro_f1);
  if (metrics.rmse) line += fmt::format(", RMSE {:.4g}", *metrics.rmse);
  if (metrics.mrr) line += fmt::format(", MRR {:.3f}", *metrics.mrr);
  for (const auto& [first, share] : metrics.hits)
    line += fmt::format(", Hits@{} {:.3f}", first, share);
  return line;
}

std::string describe(Goal goal, const Metrics& metrics) {
  return fmt::format("{}, loss {:.4g} on {}", describe_scores(goal, metrics), metrics.loss,
                     counted(metrics.nodes, goal.noun()));
}

std::string describe_unseen(Goal goal, const Metrics& metrics) {
  return describe(goal, metrics) + " to a node with no training link";
}

std::string describe_merit(Goal goal, Selection select, double merit) {
  if (select == Selection::roc_auc) return fmt::format("ROC-AUC {:.3f}", merit);
  if (select == Selection::metric)
    return text(metric_name(epoch_goal(goal)), ' ', format_metric(epoch_goal(goal), merit));
  return fmt::format("loss {:.4g}", -merit);
}

std::string left_out(Goal goal) { return goal.level == Level::graphs ? "edges" : "graph"; }

std::string constant_name(Goal goal) { return goal.is(Task::regression) ? "mean" : "majority"; }

std::string tuned_flags(const Recipe& recipe, Level level) {
  std::string own = recipe.blocks->label_inputs ? " --label-inputs" : "";
  if (level == Level::graphs) own = " --pooling " + name_of(recipe.pooling);
  if (level == Level::links)
    own = recipe.preprocessing.node_vectors ? " --node-vectors" : " --no-node-vectors";
  const Blocks& blocks = *recipe.blocks;
  return text("--depth ", blocks.depth, " --width ", blocks.heads * blocks.width, " --lr ",
              recipe.learning_rate, " --dropout ", recipe.block_dropout, " --input-dropout ",
              recipe.input_dropout, " --weight-decay ", recipe.weight_decay, own);
}

std::string describe_architecture(const Recipe& recipe, Level level) {
  if (const auto& blocks = recipe.blocks) {
    return text("general, depth ", blocks->depth, ", width ", blocks->heads * blocks->width,
                ", heads ", blocks->heads, blocks->label_inputs ? ", labels as inputs" : "",
                recipe.preprocessing.node_vectors ? ", node vectors" : "", ", attention ",
                name_of(recipe.attention),
                level == Level::graphs ? ", pooling " + name_of(recipe.pooling) : "");
  }
  return text("hidden ", spell_sizes(recipe.hidden), ", heads ", spell_sizes(recipe.heads),
              recipe.residual ? ", residual" : "", ", attention ", name_of(recipe.attention));
}

std::string describe_sampling(const Recipe& recipe, Level level) {
  return text("fanout ", spell_sizes(recipe.fanout), ", ",
              counted(batch_size_of(recipe, level), Goal{.level = level}.noun()), " a step");
}

std::string describe_training(const Recipe& recipe, Level level) {
  std::string line = text("lr ", recipe.learning_rate);
  if (recipe.l2 > 0 || !recipe.blocks) line += text(", l2 ", recipe.l2);
  if (recipe.weight_decay > 0) line += text(", weight decay ", recipe.weight_decay);
  line += ", dropout " + describe_dropout(recipe);
  if (recipe.balanced_classes) line += ", balanced classes";
  if (recipe.select != Selection::both) line += ", select " + name_of(recipe.select);
  if (recipe.batch_graphs > 0) line += text(", ", counted(recipe.batch_graphs, "graph"), " a step");
  if (!recipe.fanout.empty()) {
    line += ", " + describe_sampling(recipe, level);
  } else if (level == Level::graphs) {
    line += text(", ", counted(batch_size_of(recipe, level), "graph"), " a step");
  } else if (level == Level::links) {
    line += text(", hidden links ", recipe.hidden_links);
  }
  return text(line, ", patience ", recipe.patience, ", at most ", counted(recipe.epochs, "epoch"));
}

std::string printable(std::string_view value) {
  std::string clean(value);
  if (!is_utf8(clean)) {
    std::ranges::replace_if(clean, [](unsigned char byte) { return byte >= 0x80; }, '?');
  }
  std::string shown;
  for (std::string_view rest = clean; !rest.empty();) {
    const std::size_t control = control_bytes(rest);
    shown += control == 0 ? rest.front() : '?';
    rest.remove_prefix(std::max<std::size_t>(control, 1));
  }
  return shown;
}

}  // namespace cugat::cli
