// The node of rank r has about longest_row * (1 + r / knee)^-0.8 incoming edges, a degree exponent
// of 2.25, and is drawn as a source in the same proportion.
#include "bench/native/power_law.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <regex>
#include <span>
#include <thread>

#include "host/data/random.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/limits.h"
#include "kernels/cpu/runtime/context.h"

namespace cugat::bench {
namespace {

constexpr double kDecay = 0.8;
constexpr double kLocalShare = 0.9;
constexpr Index kMinCommunity = 64, kMaxCommunity = 32'768, kBandReach = 10'000;
/// In a small graph, those are held to this part of the nodes.
constexpr Index kLocalParts = 16;

double uniform(std::uint64_t seed, std::uint64_t index) {
  return static_cast<double>(split_mix(seed, index) >> 11) * 0x1p-53;
}

cpu::Context all_threads() {
  return {static_cast<int>(std::max(1U, std::thread::hardware_concurrency()))};
}

std::vector<Index> random_order(Index count, std::uint64_t seed) {
  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  PortableRandom(seed).shuffle(order);
  return order;
}

double row_length(const PowerLaw& law, double knee, Index rank) {
  return law.longest_row * std::pow(1 + rank / knee, -kDecay);
}

/// The knee at which the rows hold law.edges. The first rows are summed and the rest integrated.
double find_knee(const PowerLaw& law) {
  const Index summed = std::min(law.nodes, 1000);
  const auto edges = [&](double knee) {
    const auto integral = [&](double rank) {
      return law.longest_row * knee * std::expm1((1 - kDecay) * std::log1p(rank / knee)) /
             (1 - kDecay);
    };
    double sum = integral(law.nodes - 0.5) - integral(summed - 0.5);
    for (Index rank = 0; rank < summed; ++rank) sum += row_length(law, knee, rank);
    return sum;
  };
  double low = 1e-12;
  double high = 1e15;
  for (int step = 0; step < 60; ++step) {
    const double middle = std::sqrt(low * high);
    (edges(middle) < law.edges ? low : high) = middle;
  }
  return high;
}

/// Whole lengths by rank that sum to law.edges: each row passes its rounding on to the next.
std::vector<Index> row_lengths(const PowerLaw& law, double knee) {
  std::vector<Index> lengths(law.nodes);
  double wanted = 0;
  std::int64_t given = 0;
  for (Index rank = 0; rank < law.nodes; ++rank) {
    wanted += row_length(law, knee, rank);
    const std::int64_t left = law.edges - given;
    const std::int64_t least = left - std::int64_t{law.nodes - 1 - rank} * law.longest_row;
    lengths[rank] = static_cast<Index>(
        std::clamp<std::int64_t>(std::llround(wanted) - given, std::max<std::int64_t>(least, 0),
                                 std::min<std::int64_t>(left, law.longest_row)));
    given += lengths[rank];
  }
  return lengths;
}

std::optional<PowerLaw> parse_sizes(const std::string& name) {
  const std::map<std::string, PowerLaw> named{{"pubmed-shape", {19'717, 88'648, 170}},
                                              {"arxiv-shape", {169'343, 2'300'000, 13'000}},
                                              {"reddit-shape", {232'965, 114'600'000, 21'000}},
                                              {"products-shape", {2'449'029, 123'700'000, 17'000}}};
  if (named.contains(name)) return named.at(name);
  if (!name.starts_with("powerlaw:")) return std::nullopt;

  std::smatch sizes;
  if (name.size() > 80 ||
      !std::regex_match(name, sizes, std::regex(R"(powerlaw:(\d{1,18}):(\d{1,18}):(\d{1,18}))"))) {
    fail("expected powerlaw:NODES:EDGES:LONGEST_ROW, not ", name);
  }
  const PowerLaw law{checked_index(std::stoll(sizes[1]), "nodes"),
                     checked_index(std::stoll(sizes[2]), "edges"),
                     checked_index(std::stoll(sizes[3]), "edges in a row")};
  if (law.longest_row < 1 || law.longest_row > std::min(law.nodes, law.edges) ||
      law.edges > std::int64_t{law.nodes} * law.longest_row) {
    fail("no graph has ", law.nodes, " nodes, ", law.edges, " edges and a longest row of ",
         law.longest_row);
  }
  return law;
}

/// A row draws one source from each of its equal slices of the distribution, so ranks rise and none
/// repeats.
void draw_from_all(Csr& graph, const std::vector<Index>& ranked, double knee) {
  const Index nodes = graph.nodes();
  const double span = std::expm1((1 - kDecay) * std::log1p(nodes / knee));
  cpu::for_each_range(all_threads(), nodes, 64, [&](Index begin, Index end) {
    for (Index target = begin; target < end; ++target) {
      const Index first = graph.row_offsets[target];
      const Index length = graph.row_offsets[target + 1] - first;
      Index* row = graph.sources.data() + first;
      Index rank = -1;
      for (Index k = 0; k < length; ++k) {
        const double root = 1 + span * (k + uniform(1, first + k)) / length;
        const double drawn = knee * (root * root * root * root * root - 1);  // 1 / (1 - kDecay)
        rank = static_cast<Index>(std::clamp<double>(drawn, rank + 1, nodes - length + k));
        row[k] = ranked[rank];
      }
      std::sort(row, row + length);
    }
  });
}

/// Where each community begins, then the end. The logarithms of their sizes are uniform.
std::vector<Index> community_offsets(Index nodes) {
  const double most = std::clamp(nodes / kLocalParts, kMinCommunity, kMaxCommunity);
  std::vector<Index> offsets{0};
  while (offsets.back() < nodes) {
    const double size = kMinCommunity * std::pow(most / kMinCommunity, uniform(2, offsets.size()));
    offsets.push_back(offsets.back() + std::min(static_cast<Index>(size), nodes - offsets.back()));
  }
  return offsets;
}

/// As draw_from_all, but most of a row comes from the nodes near it. A hub takes at most half of
/// those. A source that is drawn twice gives way to the next node.
void draw_locally(Csr& graph, Locality locality) {
  const Index nodes = graph.nodes();
  const std::vector<Index>& offsets = graph.row_offsets;
  const std::vector<Index> communities = community_offsets(nodes);
  const auto near = [&](Index node) -> std::pair<Index, Index> {
    const Index reach = std::min(kBandReach, nodes / kLocalParts);
    if (locality == Locality::band)
      return {node - std::min(reach, node), node + std::min(reach + 1, nodes - node)};
    const auto end = std::ranges::upper_bound(communities, node);
    return {end[-1], *end};
  };
  // The row of a random entry is a node drawn in proportion to its degree.
  const auto draw = [&](Index low, Index high, Index first, Index count) {
    const double span = offsets[high] - offsets[low];
    for (Index k = 0; k < count; ++k) {
      const auto entry = static_cast<Index>(span * (k + uniform(1, first + k)) / count);
      graph.sources[first + k] =
          first_at_least(offsets.data(), low + 1, high, offsets[low] + entry + 1) - 1;
    }
  };
  cpu::for_each_range(all_threads(), nodes, 64, [&](Index begin, Index end) {
    for (Index target = begin; target < end; ++target) {
      const Index first = offsets[target], length = offsets[target + 1] - first;
      const auto [low, high] = near(target);
      const Index local =
          std::min(static_cast<Index>(kLocalShare * length + uniform(3, target)), (high - low) / 2);
      draw(low, high, first, local);
      draw(0, nodes, first + local, length - local);
      Index* row = graph.sources.data() + first;
      std::inplace_merge(row, row + local, row + length);
      for (Index k = 0; k < length; ++k)
        row[k] = std::clamp(row[k], k > 0 ? row[k - 1] + 1 : 0, nodes - length + k);
    }
  });
}

}  // namespace

std::optional<PowerLaw> parse_power_law(const std::string& name) {
  std::string_view rest = name;
  const auto take = [&](std::string_view suffix) {
    const bool found = rest.ends_with(suffix);
    if (found) rest.remove_suffix(suffix.size());
    return found;
  };
  const bool shuffled = take("-shuffled");
  const Locality locality = take("-communities") ? Locality::communities
                            : take("-band")      ? Locality::band
                                                 : Locality::none;
  std::optional<PowerLaw> law = parse_sizes(std::string(rest));
  if (law) *law = {law->nodes, law->edges, law->longest_row, locality, shuffled};
  return law;
}

Csr generate(const PowerLaw& law) {
  require_memory("the generated graph",
                 (law.shuffled ? 2 : 1) * (4.0 * law.edges + 12.0 * law.nodes), free_host_bytes());
  const double knee = find_knee(law);
  const std::vector<Index> lengths = row_lengths(law, knee);
  const std::vector<Index> ranked = random_order(law.nodes, 0);

  Csr graph{std::vector<Index>(law.nodes + std::size_t{1}), std::vector<Index>(law.edges)};
  for (Index rank = 0; rank < law.nodes; ++rank)
    graph.row_offsets[ranked[rank] + 1] = lengths[rank];
  std::partial_sum(graph.row_offsets.begin(), graph.row_offsets.end(), graph.row_offsets.begin());
  if (law.locality == Locality::none) {
    draw_from_all(graph, ranked, knee);
  } else {
    draw_locally(graph, law.locality);
  }
  if (law.shuffled) return renumbered(graph, random_order(law.nodes, 1));
  return graph;
}

Csr renumbered(const Csr& graph, const std::vector<Index>& order) {
  const Index nodes = graph.nodes();
  std::vector<Index> places(nodes);
  Csr result{{0}, std::vector<Index>(graph.sources.size())};
  for (Index row = 0; row < nodes; ++row) {
    places[order[row]] = row;
    result.row_offsets.push_back(result.row_offsets.back() + graph.row_offsets[order[row] + 1] -
                                 graph.row_offsets[order[row]]);
  }
  cpu::for_each_range(all_threads(), nodes, 64, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const std::span sources(result.sources.begin() + result.row_offsets[row],
                              result.sources.begin() + result.row_offsets[row + 1]);
      const Index* given = graph.sources.data() + graph.row_offsets[order[row]];
      for (Index& source : sources) source = places[*given++];
      std::ranges::sort(sources);
    }
  });
  return result;
}

Csr side_by_side(const Csr& graph, Index count) {
  Csr copies;
  for (Index copy = 0; copy < count; ++copy) {
    const Index first = copies.row_offsets.back();
    for (Index row = 1; row <= graph.nodes(); ++row) {
      copies.row_offsets.push_back(first + graph.row_offsets[row]);
    }
    for (const Index source : graph.sources)
      copies.sources.push_back(source + copy * graph.nodes());
  }
  return copies;
}

}  // namespace cugat::bench
