// Holding out edges. All edges between two nodes fall in one part, and a self loop in none.
#include <tsl/robin_map.h>
#include <limits>
#include <numeric>

#include "host/data/splits/splits.h"

namespace cugat {
namespace {

/// Test takes two shares of the pairs, and validation one.
constexpr std::uint64_t kEdgeShares = 20;
/// The most edges whose draws are sorted. With more, the shares are right to 0.1% without that.
constexpr std::size_t kMaxRankedEdges = 1 << 22;

/// A random number for each pair of nodes, the same on every platform and in either direction.
class PairDraws {
 public:
  PairDraws(const Dataset& dataset, std::uint64_t seed, bool composes) : edges_(dataset.edges) {
    make_room(of_nodes_, dataset.nodes());
    for (Index node = 0; node < dataset.nodes(); ++node)
      of_nodes_.push_back(draw_of(composes ? composed(dataset.id(node)) : dataset.id(node), seed));
  }

  bool is_loop(std::size_t edge) const { return edges_.sources[edge] == edges_.targets[edge]; }

  std::uint64_t of(std::size_t edge) const { return of(edges_, edge); }
  std::uint64_t of(const Coo& pairs, std::size_t at) const {
    return split_mix(of_nodes_[pairs.sources[at]] + of_nodes_[pairs.targets[at]], 0);
  }

 private:
  const Coo& edges_;
  std::vector<std::uint64_t> of_nodes_;
};

/// Gives a node whose edges are all held out the one with the highest draw for training. It would
/// otherwise be in the data only for their sake, and so give them away.
void keep_training_edges(const PairDraws& draws, Dataset& dataset) {
  const Coo& edges = dataset.edges;
  std::vector<bool> trained(edges.nodes);
  const auto train = [&](std::size_t edge) {
    dataset.edge_split[edge] = Split::train;
    trained[edges.sources[edge]] = trained[edges.targets[edge]] = true;
  };
  const auto is_needed = [&](std::size_t edge) {
    return !trained[edges.sources[edge]] || !trained[edges.targets[edge]];
  };
  for (std::size_t edge = 0; edge < edges.sources.size(); ++edge) {
    if (dataset.edge_split[edge] == Split::train) train(edge);
  }
  std::vector<std::pair<std::uint64_t, std::size_t>> candidates;
  for (std::size_t edge = 0; edge < edges.sources.size(); ++edge) {
    if (dataset.edge_split[edge] > Split::train && is_needed(edge))
      append(candidates, {draws.of(edge), edge});
  }
  std::ranges::sort(candidates, std::greater());
  std::optional<std::uint64_t> last_kept;
  for (const auto& [draw, edge] : candidates) {
    if (draw != last_kept && !is_needed(edge)) continue;
    train(edge);
    last_kept = draw;
  }
}

/// A digest of a part's pairs, or with `each_edge` of its edges as they are listed.
std::string digest_of_links(const PairDraws& draws, std::span<const Split> split, Split part,
                            bool each_edge) {
  std::vector<std::uint64_t> held_out;
  for (std::size_t edge = 0; edge < split.size(); ++edge) {
    if (split[edge] == part) append(held_out, draws.of(edge));
  }
  if (!each_edge) {
    std::ranges::sort(held_out);
    held_out.erase(std::unique(held_out.begin(), held_out.end()), held_out.end());
  }
  return text(std::hex, std::accumulate(held_out.begin(), held_out.end(), std::uint64_t{0}));
}

/// Draws below the first are for test, and then those below the second for validation.
std::pair<std::uint64_t, std::uint64_t> bounds_of_parts(const PairDraws& draws, std::size_t edges) {
  constexpr std::uint64_t kShare = std::numeric_limits<std::uint64_t>::max() / kEdgeShares;
  if (edges > kMaxRankedEdges) return {2 * kShare, 3 * kShare};
  std::vector<std::uint64_t> ranked;
  for (std::size_t edge = 0; edge < edges; ++edge) {
    if (!draws.is_loop(edge)) ranked.push_back(draws.of(edge));
  }
  std::ranges::sort(ranked);
  ranked.erase(std::unique(ranked.begin(), ranked.end()), ranked.end());
  if (ranked.size() < 3) return {0, 0};
  const auto pairs_in = [&](std::size_t shares) {
    return std::max<std::size_t>((shares * ranked.size() + kEdgeShares / 2) / kEdgeShares, 1);
  };
  return {ranked[pairs_in(2)], ranked[pairs_in(2) + pairs_in(1)]};
}

}  // namespace

void unify_edge_split(Dataset& dataset) {
  const Coo& edges = dataset.edges;
  std::vector<Split>& split = dataset.edge_split;
  const auto pair_of = [&](std::size_t edge) {
    const auto [low, high] = std::minmax(edges.sources[edge], edges.targets[edge]);
    return split_mix(static_cast<std::uint64_t>(low) << 32 | static_cast<std::uint64_t>(high), 0);
  };
  tsl::robin_map<std::uint64_t, Split> held_out;
  for (std::size_t edge = 0; edge < split.size(); ++edge) {
    if (split[edge] <= Split::train) continue;
    Split& last = held_out[pair_of(edge)];
    last = std::max(last, split[edge]);
  }
  std::int64_t blank = 0, moved = 0;
  std::size_t first_moved = 0;
  for (std::size_t edge = 0; edge < split.size(); ++edge) {
    if (edges.sources[edge] == edges.targets[edge]) {
      split[edge] = Split::none;
      continue;
    }
    const auto found = held_out.find(pair_of(edge));
    const Split part = found == held_out.end() ? Split::train : found->second;
    if (split[edge] == Split::none && part == Split::train) ++blank;
    if (split[edge] != Split::none && split[edge] != part && moved++ == 0) first_moved = edge;
    split[edge] = part;
  }
  if (blank > 0) {
    note(dataset.notes, "took ", counted(blank, "edge"), " with no split for training");
  }
  if (moved == 0) return;
  note(dataset.notes, "moved ", counted(moved, "edge"),
       " to the held-out part of a reverse or a repeat, such as that from ",
       quote(dataset.id(edges.sources[first_moved])), " to ",
       quote(dataset.id(edges.targets[first_moved])));
}

std::string make_edge_split(Dataset& dataset, std::uint64_t seed, bool old_split) {
  const std::size_t edges = dataset.edges.sources.size();
  const PairDraws draws(dataset, seed, /*composes=*/!old_split);
  const std::pair bounds = bounds_of_parts(draws, edges);
  const auto part_of = [&](std::uint64_t draw) {
    return draw < bounds.first    ? Split::test
           : draw < bounds.second ? Split::validation
                                  : Split::train;
  };

  std::vector<Split>& split = dataset.edge_split;
  split.clear();
  make_room(split, edges);
  for (std::size_t edge = 0; edge < edges; ++edge)
    split.push_back(draws.is_loop(edge) ? Split::none : part_of(draws.of(edge)));
  if (!old_split) keep_training_edges(draws, dataset);
  dataset.unlinked_split.clear();
  for (std::size_t at = 0; at < dataset.unlinked.sources.size(); ++at)
    append(dataset.unlinked_split, part_of(draws.of(dataset.unlinked, at)));
  const auto count = [&](Split part) { return std::ranges::count(split, part); };
  note(dataset.notes, "the edges have no split, so made one with seed ", seed, ": ",
       count(Split::train), " training, ", count(Split::validation), " validation and ",
       count(Split::test), " test edges");
  return digest_of_links(draws, split, Split::test, /*each_edge=*/old_split);
}

std::string digest_of_time_split(const Dataset& dataset) {
  const PairDraws draws(dataset, /*seed=*/0, /*composes=*/true);
  const auto digest = [&](Split part) {
    return digest_of_links(draws, dataset.edge_split, part, /*each_edge=*/false);
  };
  return digest(Split::validation) + '-' + digest(Split::test);
}

}  // namespace cugat
