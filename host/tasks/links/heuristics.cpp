#include <algorithm>
#include <cmath>

#include "host/model/lists.h"
#include "host/tasks/links/evaluation_pairs.h"
#include "host/tasks/links/heuristics.h"
#include "kernels/base/runtime/engine.h"

namespace cugat {

std::vector<Baseline> link_heuristics(const Dataset& dataset, const Links& links, bool by_id) {
  const Split split =
      std::ranges::count(links.split, Split::test) > 0 ? Split::test : Split::validation;
  const LabelledPairs scored = EvaluationPairs(dataset, links, by_id).seen(split);
  if (scored.links == 0) return {};

  const Adjacency graph =
      cpu_engine({})->build_graph(with_training_links(dataset, links).edges, true, false);
  const auto neighbours = [&](Index node) {
    const Index* offsets = graph.row_offsets.data();
    return std::span(graph.neighbours.data() + offsets[node], offsets[node + 1] - offsets[node]);
  };
  // Adamic and Adar weigh a node on the path by 1 / log(degree). It has at least two neighbours.
  const auto rarity = [&](Index node) {
    return 1 / std::log(static_cast<double>(std::max<std::size_t>(neighbours(node).size(), 2)));
  };

  // The paths from one source to each node that could come just before a target.
  struct Paths {
    double count = 0, weight = 0;
  };
  std::vector<Paths> paths(dataset.nodes());
  const auto for_each_path = [&](Index source, const auto& visit) {
    for (const Index first : neighbours(source)) {
      const double weight = rarity(first);
      if (dataset.sides.empty()) {
        visit(paths[first], 1.0);
        continue;
      }
      for (const Index second : neighbours(first)) visit(paths[second], weight);
    }
  };

  const Coo& pairs = scored.pairs;
  std::vector<Index> order = in_order(static_cast<Index>(pairs.sources.size()));
  std::ranges::sort(order, {}, [&](Index pair) { return pairs.sources[pair]; });
  std::vector<float> counts(order.size()), weights(order.size());
  for (auto pair = order.begin(); pair != order.end();) {
    const Index source = pairs.sources[*pair];
    for_each_path(source, [](Paths& to, double weight) { ++to.count, to.weight += weight; });
    for (; pair != order.end() && pairs.sources[*pair] == source; ++pair) {
      Paths sum;
      for (const Index last : neighbours(pairs.targets[*pair])) {
        sum.count += paths[last].count;
        if (paths[last].count > 0) sum.weight += paths[last].weight * rarity(last);
      }
      counts[*pair] = static_cast<float>(sum.count);
      weights[*pair] = static_cast<float>(sum.weight);
    }
    for_each_path(source, [](Paths& to, double /*weight*/) { to = {}; });
  }
  return {{"common_neighbours", "common neighbours", "of common neighbours", split,
           rank_metrics(counts, scored.links), true},
          {"adamic_adar", "Adamic-Adar", "of Adamic-Adar", split,
           rank_metrics(weights, scored.links), true}};
}

}  // namespace cugat
