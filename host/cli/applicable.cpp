#include "host/cli/applicable.h"

#include <algorithm>
#include <initializer_list>

#include "host/cli/arguments.h"
#include "host/model/names.h"

namespace cugat::cli {
namespace {

/// Refuses the flags that are given but are for other levels.
class LevelCheck {
 public:
  /// `subject` is what has the level, with its verb.
  LevelCheck(Level level, const char* subject) : level_(level), subject_(subject) {}

  void only(std::initializer_list<Level> levels, bool given, const char* flag,
            const char* advice = "") const {
    if (!given || std::ranges::count(levels, level_) > 0) return;
    std::string list;
    for (const Level level : levels) list += (list.empty() ? "" : " and ") + name_of(level);
    throw UsageError(
        text(flag, " is for ", list, ", and ", subject_, ' ', name_of(level_), advice));
  }

 private:
  Level level_;
  const char* subject_;
};

constexpr const char* kThisTask = "this task predicts";

void refuse_if(bool wrong, const char* message) {
  if (wrong) throw UsageError(message);
}

void check_batches(const TrainCommand& command, Level level, bool sampled) {
  const RecipeFlags& flags = command.recipe;
  if (level == Level::graphs) {
    refuse_if(flags.batch_graphs && flags.batch_size && flags.batch_graphs != flags.batch_size,
              "for graphs --batch-size and --batch-graphs mean the same; give one of them");
  } else if (sampled) {
    refuse_if(flags.batch_graphs.has_value(),
              "--batch-graphs cannot go with --fanout, whose steps take --batch-size");
    refuse_if(flags.hidden_links.has_value(),
              "--hidden-links cannot go with --fanout, whose steps predict --batch-size links");
  } else {
    refuse_if(flags.batch_size.has_value(),
              "--batch-size needs --fanout here; without it a step takes the whole graph");
    refuse_if(command.execution.half_features.has_value(),
              "--half-features is for sampled steps, so it needs --fanout");
  }
}

}  // namespace

void check_applicable(const DataFlags& flags, Level level) {
  const LevelCheck check(level, kThisTask);
  check.only({Level::links}, flags.load.two_sided == true, "--two-sided", "; see --task links");
  check.only({Level::nodes, Level::graphs}, flags.load.folds != 0, "--folds");
}

void check_applicable(const ReportFlags& flags, Level level) {
  const LevelCheck check(level, kThisTask);
  check.only({Level::nodes, Level::links}, flags.node.has_value(), "--report-node",
             "; see --report-graph");
  check.only({Level::graphs}, flags.graph.has_value(), "--report-graph", "; see --report-node");
}

void check_applicable(const TrainCommand& command, Level level, bool sampled) {
  using enum Level;
  const RecipeFlags& flags = command.recipe;
  const LevelCheck check(level, kThisTask);
  if (flags.preset && flags.preset != "general") {
    check.only({nodes}, true, ("the paper's --preset " + *flags.preset).c_str(),
               ", which need the general model");
  }
  check.only({graphs}, flags.pooling.has_value(), "--pooling");
  check.only({links}, flags.hidden_links.has_value(), "--hidden-links", "; see --task links");
  check.only({nodes, links}, flags.node_vectors == true, "--node-vectors");
  check.only({nodes, links}, flags.fanout.has_value(), "--fanout", "; see --batch-size");
  check.only({nodes, links}, command.execution.half_features.has_value(), "--half-features");
  check.only({nodes, graphs}, flags.batch_graphs.has_value(), "--batch-graphs");
  check.only({nodes, graphs}, flags.class_weights == "balanced", "--class-weights balanced");
  check.only({nodes}, flags.label_inputs == true, "--label-inputs");
  check_batches(command, level, sampled);
}

void check_applicable(const PredictCommand& command, const Model& model) {
  using enum Level;
  const Readout& readout = model.readout;
  const LevelCheck check(readout.level, "the model predicts");
  check.only({links}, !command.pairs.empty(), "--pairs");
  check.only({links}, command.top > 0, "--top");
  check.only({links}, command.all_edges, "--all-edges");
  check.only({nodes, graphs}, !command.logits.empty(), "--logits", "; see --pairs");
  check.only({graphs}, !command.pooling_weights.empty(), "--pooling-weights");
  refuse_if(!command.pooling_weights.empty() && readout.pooling != Pooling::attention,
            "--pooling-weights needs a model that was trained with --pooling attention");
  refuse_if(readout.level == links && !command.output.empty() && command.pairs.empty() &&
                command.top == 0,
            "for links, --output needs --pairs FILE.csv or --top K to say which pairs to score");
}

}  // namespace cugat::cli
