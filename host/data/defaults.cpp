#include "host/data/defaults.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "host/data/labels.h"
#include "host/data/random.h"
#include "host/io/limits.h"
#include "host/io/strings.h"
#include "kernels/base/fail.h"
#include "kernels/base/graph_check.h"

namespace cugat {
namespace {

/// Validation and test each take one part in this many.
constexpr std::int64_t kParts = 5;

/// The split of `items` things, given in groups. What rounding takes from one group goes to the
/// next, so that many small groups still fill every part; each group keeps one for training.
std::vector<Split> deal(std::vector<std::vector<Index>> groups, Index items, std::uint64_t seed) {
  PortableRandom random(seed);
  std::vector<Split> split(items, Split::none);
  std::int64_t seen = 0, held_out = 0;
  for (std::vector<Index>& group : groups) {
    random.shuffle(group);
    seen += std::ssize(group);
    const std::int64_t due = (2 * seen + kParts / 2) / kParts;
    for (std::size_t at = 0; at < group.size(); ++at) {
      split[group[at]] = at == 0 || held_out == due ? Split::train
                         : held_out++ % 2 == 0      ? Split::validation
                                                    : Split::test;
    }
  }
  return split;
}

std::vector<Index> labelled_graphs(const Dataset& dataset) {
  std::vector<Index> graphs;
  for (Index node = 0; node < std::ssize(dataset.graph_ids); ++node) {
    if (is_labelled(dataset, node)) graphs.push_back(dataset.graph_ids[node]);
  }
  std::ranges::sort(graphs);
  graphs.erase(std::unique(graphs.begin(), graphs.end()), graphs.end());
  return graphs;
}

}  // namespace

std::vector<std::string> degree_feature_names() {
  return {"constant", "log_in_degree", "log_out_degree"};
}

void make_degree_features(Dataset& dataset) {
  check(dataset.edges);
  dataset.feature_names = degree_feature_names();
  constexpr std::size_t kColumns = 3;
  std::vector<std::array<Index, 2>> degrees(dataset.nodes());
  for (const Index target : dataset.edges.targets) ++degrees[target][0];
  for (const Index source : dataset.edges.sources) ++degrees[source][1];
  dataset.features = {.columns = kColumns};
  make_room(dataset.features.values, degrees.size() * kColumns);
  for (const auto& [in, out] : degrees) {
    dataset.features.values.insert(
        dataset.features.values.end(),
        {1.0F, static_cast<float>(std::log1p(in)), static_cast<float>(std::log1p(out))});
  }
  dataset.notes.emplace_back(
      "the data has no features, so each node got 1, log(1 + in-degree) and log(1 + out-degree)");
}

void make_split(Dataset& dataset, std::uint64_t seed) {
  if (dataset.outputs() == 0) return;

  const std::vector<Index> graphs = labelled_graphs(dataset);
  const bool by_graph = std::ssize(graphs) >= kParts;
  const bool by_class = dataset.task == Task::classes;
  if (by_graph) {
    const std::vector<Split> of_graph = deal({graphs}, dataset.nodes(), seed);
    for (Index node = 0; node < dataset.nodes(); ++node) {
      if (is_labelled(dataset, node)) dataset.split[node] = of_graph[dataset.graph_ids[node]];
    }
  } else {
    std::vector<std::vector<Index>> groups(by_class ? dataset.outputs() : 1);
    for (Index node = 0; node < dataset.nodes(); ++node) {
      if (is_labelled(dataset, node)) groups[by_class ? dataset.labels[node] : 0].push_back(node);
    }
    dataset.split = deal(std::move(groups), dataset.nodes(), seed);
  }
  const auto count = [&](Split part) { return std::ranges::count(dataset.split, part); };
  dataset.notes.push_back(text("the data has no split, so made a ",
                               by_graph   ? "random split of whole graphs"
                               : by_class ? "stratified split"
                                          : "random split",
                               " with seed ", seed, ": ", count(Split::train), " training, ",
                               count(Split::validation), " validation and ", count(Split::test),
                               " test nodes"));
}

void remove_unlabelled_from_split(Dataset& dataset) {
  std::int64_t removed = 0;
  for (Index node = 0; node < dataset.nodes(); ++node) {
    if (dataset.split[node] == Split::none || is_labelled(dataset, node)) continue;
    dataset.split[node] = Split::none;
    ++removed;
  }
  if (removed > 0) {
    dataset.notes.push_back(
        text("left ", counted(removed, "unlabelled node"), " out of the split"));
  }
}

}  // namespace cugat
