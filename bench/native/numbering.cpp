#include "bench/native/numbering.h"

#include <fmt/core.h>

#include <cmath>
#include <deque>
#include <nlohmann/json.hpp>

#include "bench/native/inputs.h"
#include "host/batches/reach.h"
#include "host/train/session.h"
#include "kernels/base/graph/node_order.h"
#include "kernels/base/runtime/fail.h"

namespace cugat::bench {
namespace {

constexpr int kNumberingSamples = 7;
/// All the runs are in memory together, and each block costs the same.
constexpr int kNumberingDepth = 2;

struct NumberedRun {
  NumberedRun(Input& input, const TrainOptions& options, bool renumbered)
      : job(input.dataset(), options, {renumbered}),
        session(job),
        figures({{"name", input.name()}, {"renumbered", renumbered}}) {
    session.start(0);
    epoch();
  }

  void epoch() {
    session.enqueue_epochs(1);
    if (!std::isfinite(session.history(session.state().epoch - 1, 1).front().train_loss))
      fail("the loss is not finite");
  }

  Job job;
  Session session;
  nlohmann::json figures;
};

}  // namespace

void print_numbering_times(const Rig& rig, const std::vector<std::string>& sources) {
  std::deque<Input> inputs;
  std::deque<NumberedRun> runs;
  for (const std::string& source : sources) {
    Input& input = inputs.emplace_back(source);
    const Dataset& dataset = input.dataset();
    TrainOptions options{.recipe = general_recipe(dataset), .execution = rig.execution()};
    options.recipe.blocks->depth = kNumberingDepth;
    options.recipe.edge_repeats = false;  // A generated graph has some by chance.
    runs.emplace_back(input, options, false);
    std::vector<Index> order;
    const double once = wall_seconds([&] {
      order = better_order(rig.engine(), dataset.edges);
      whole_graph(dataset, order);
    });
    if (!order.empty()) runs.emplace_back(input, options, true).figures["set_up_seconds"] = once;
  }
  for (int sample = 0; sample < kNumberingSamples; ++sample) {
    for (NumberedRun& run : runs)
      run.figures["samples"].push_back(wall_seconds([&] { run.epoch(); }));
  }
  nlohmann::json all = nlohmann::json::array();
  for (const NumberedRun& run : runs) all.push_back(run.figures);
  fmt::print("{}\n", all.dump(1));
}

}  // namespace cugat::bench
