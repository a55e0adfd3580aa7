#include "host/tasks/links/heuristics.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "host/model/lists.h"
#include "host/model/preprocess/id_order.h"
#include "host/tasks/links/evaluation_lists.h"
#include "host/tasks/links/evaluation_pairs.h"
#include "kernels/base/graph/node_order.h"
#include "kernels/base/runtime/engine.h"

namespace cugat {
namespace {

/// The heuristics that sum over paths: common neighbours, Adamic-Adar, and item-kNN by cosine.
constexpr std::size_t kPathKinds = 3;
using PathSums = std::array<double, kPathKinds>;

/// Sums over the paths from one source at a time.
class Paths {
 public:
  Paths(const Dataset& dataset, const Links& links)
      : graph_(cpu_engine({})->build_graph(with_training_links(dataset, links).edges, true, false)),
        two_sided_(links.two_sided),
        before_(dataset.nodes()),
        sums_(dataset.nodes()) {
    for (Index node = 0; node < dataset.nodes(); ++node) {
      const double count = std::max(degree(node), 1.0);
      // A node within a path has at least two neighbours.
      weights_.push_back({1, 1 / std::log(std::max(count, 2.0)), 1 / std::sqrt(count)});
    }
  }

  double degree(Index node) const { return static_cast<double>(neighbours(node).size()); }

  /// Finds the paths to each node that could come just before a target.
  void start(Index source) {
    before_.clear();
    for (const Index first : neighbours(source)) {
      if (!two_sided_) {
        before_.add(first, weights_[first]);
        continue;
      }
      const PathSums& own = weights_[first];
      for (const Index second : neighbours(first))
        before_.add(second, {1, own[1] * weights_[second][1], own[2]});
    }
  }

  PathSums to(Index target) const {
    PathSums sums{};
    for (const Index last : neighbours(target)) add(sums, before_.values[last]);
    return ended(sums, target);
  }

  /// The nodes that a path reaches, of which `found` then gives the sums.
  const std::vector<Index>& reach() {
    sums_.clear();
    for (const Index last : before_.touched) {
      for (const Index target : neighbours(last)) sums_.add(target, before_.values[last]);
    }
    return sums_.touched;
  }
  PathSums found(Index target) const { return ended(sums_.values[target], target); }

 private:
  struct SparseSums {
    explicit SparseSums(Index nodes) : values(nodes) {}

    void add(Index node, const PathSums& more) {
      if (values[node][0] == 0) touched.push_back(node);
      Paths::add(values[node], more);
    }
    void clear() {
      for (const Index node : touched) values[node] = {};
      touched.clear();
    }

    std::vector<PathSums> values;
    std::vector<Index> touched;
  };

  static void add(PathSums& sums, const PathSums& more) {
    for (std::size_t kind = 0; kind < kPathKinds; ++kind) sums[kind] += more[kind];
  }
  PathSums ended(PathSums sums, Index target) const {
    sums[2] *= weights_[target][2];
    return sums;
  }
  std::span<const Index> neighbours(Index node) const {
    const Index* offsets = graph_.row_offsets.data();
    return {graph_.neighbours.data() + offsets[node], graph_.neighbours.data() + offsets[node + 1]};
  }

  Adjacency graph_;
  bool two_sided_;
  std::vector<PathSums> weights_;
  SparseSums before_, sums_;
};

/// One heuristic's scores of the pairs, and its lists.
struct Guesses {
  std::vector<float> scores;
  std::vector<Index> lists;
};

/// Makes lists from the best few candidates, and then from the most popular. Scores are compared as
/// floats, and the last ties go by id, so that the order of the rows decides nothing.
class ListMaker {
 public:
  ListMaker(const Dataset& dataset, const Links& links, const EvaluationLists& judged,
            std::vector<double> popularity)
      : links_(links),
        judged_(judged),
        popularity_(std::move(popularity)),
        id_ranks_(places_in(nodes_by_id(dataset))),
        popular_(links.targets) {
    const std::vector<bool> seen = links.seen();
    std::erase_if(popular_, [&](Index node) { return !seen[node]; });
    std::ranges::sort(popular_, {}, [&](Index node) {
      return std::tuple(graph_of(node), -popularity_[node], id_ranks_[node]);
    });
  }

  /// Appends the list of a judged node. `reached` come before all others, by `score_of`.
  void add(std::size_t list, std::vector<Index> reached, const auto& score_of,
           std::vector<Index>& lists) const {
    const Index node = judged_.nodes[list];
    const auto is_barred = [&](Index other) {
      return other == node || std::ranges::binary_search(judged_.barred.of(list), other);
    };
    const std::size_t ranks = EvaluationLists::kRanks;
    const std::size_t sorted = std::min(reached.size(), ranks + judged_.barred.of(list).size() + 1);
    std::ranges::partial_sort(reached, reached.begin() + static_cast<std::ptrdiff_t>(sorted), {},
                              [&](Index other) {
                                return std::tuple(-static_cast<float>(score_of(other)),
                                                  -popularity_[other], id_ranks_[other]);
                              });
    reached.resize(sorted);
    std::erase_if(reached, is_barred);
    for (const Index other : std::ranges::equal_range(popular_, graph_of(node), {},
                                                      [&](Index each) { return graph_of(each); })) {
      if (reached.size() >= ranks) break;
      if (score_of(other) == 0 && !is_barred(other)) reached.push_back(other);
    }
    reached.resize(ranks, -1);
    extend(lists, std::move(reached));
  }

 private:
  Index graph_of(Index node) const { return graph_id(links_.graph_of, node); }

  const Links& links_;
  const EvaluationLists& judged_;
  std::vector<double> popularity_;
  std::vector<Index> id_ranks_;
  std::vector<Index> popular_;  ///< Graph by graph, the most popular first.
};

Guesses by_popularity(const Dataset& dataset, const Links& links, const EvaluationLists& judged,
                      const Coo& pairs, const std::vector<double>& popularity) {
  Guesses guesses;
  for (std::size_t pair = 0; pair < pairs.sources.size(); ++pair)
    guesses.scores.push_back(
        static_cast<float>(popularity[pairs.sources[pair]] * popularity[pairs.targets[pair]]));
  const ListMaker maker(dataset, links, judged, popularity);
  for (std::size_t list = 0; list < judged.nodes.size(); ++list)
    maker.add(list, {}, [](Index /*node*/) { return 0.0; }, guesses.lists);
  return guesses;
}

std::array<Guesses, kPathKinds> by_paths(Paths& paths, const ListMaker& maker,
                                         const EvaluationLists& judged, const Coo& pairs) {
  std::array<Guesses, kPathKinds> all;
  for (Guesses& guesses : all) guesses.scores.resize(pairs.sources.size());
  for (Index source = -1;
       const Index pair : ordered_by(static_cast<Index>(pairs.sources.size()),
                                     [&](Index each) { return pairs.sources[each]; })) {
    if (pairs.sources[pair] != source) paths.start(source = pairs.sources[pair]);
    const PathSums sums = paths.to(pairs.targets[pair]);
    for (std::size_t kind = 0; kind < kPathKinds; ++kind)
      all[kind].scores[pair] = static_cast<float>(sums[kind]);
  }
  for (std::size_t list = 0; list < judged.nodes.size(); ++list) {
    paths.start(judged.nodes[list]);
    const std::vector<Index>& reached = paths.reach();
    for (std::size_t kind = 0; kind < kPathKinds; ++kind)
      maker.add(
          list, reached, [&](Index node) { return paths.found(node)[kind]; }, all[kind].lists);
  }
  return all;
}

/// Each node's links among the newest twentieth, and a fraction for its older ones.
std::vector<double> recent_popularity(const Links& links, const std::vector<double>& degrees) {
  const Links trained = links.only(Split::train);
  std::vector<double> times = trained.times, counts = degrees;
  const auto oldest = times.end() - ceil_div(trained.size(), 20);
  std::ranges::nth_element(times, oldest);
  for (double& count : counts) count /= count + 1;
  trained.for_each([&](Index low, Index high, Index link) {
    if (trained.times[link] >= *oldest) ++counts[low], ++counts[high];
  });
  return counts;
}

}  // namespace

std::vector<Baseline> link_heuristics(const Dataset& dataset, const Links& links, bool by_id) {
  const Split split =
      std::ranges::count(links.split, Split::test) > 0 ? Split::test : Split::validation;
  const LabelledPairs scored = EvaluationPairs(dataset, links, by_id).seen(split);
  if (scored.links == 0) return {};
  const EvaluationLists judged(dataset, links, split, true);

  std::vector<Baseline> baselines;
  const auto add = [&](const char* key, const std::string& name, const Guesses& guesses) {
    baselines.push_back(
        {key, name, "of " + name, split, rank_metrics(guesses.scores, scored.links), true});
    judged.judge(guesses.lists, baselines.back().metrics);
  };
  Paths paths(dataset, links);
  std::vector<double> degrees(dataset.nodes());
  for (Index node = 0; node < dataset.nodes(); ++node) degrees[node] = paths.degree(node);
  const auto [counts, adamic_adar, cosines] =
      by_paths(paths, {dataset, links, judged, degrees}, judged, scored.pairs);
  add("common_neighbours", "common neighbours", counts);
  add("adamic_adar", "Adamic-Adar", adamic_adar);
  if (links.two_sided) add("item_knn", "item-kNN", cosines);
  add("popularity", "popularity", by_popularity(dataset, links, judged, scored.pairs, degrees));
  if (!links.times.empty()) {
    add("recent_popularity", "recent popularity",
        by_popularity(dataset, links, judged, scored.pairs, recent_popularity(links, degrees)));
  }
  return baselines;
}

}  // namespace cugat
