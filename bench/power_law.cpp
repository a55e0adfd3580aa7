// The node of rank r has about longest_row * (1 + r / knee)^-0.8 incoming edges, a degree exponent
// of 2.25, and is drawn as a source in the same proportion.
#include "bench/power_law.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <regex>
#include <thread>

#include "host/data/random.h"
#include "kernels/base/fail.h"
#include "kernels/base/limits.h"
#include "kernels/cpu/context.h"

namespace cugat::bench {
namespace {

constexpr double kDecay = 0.8;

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

}  // namespace

std::optional<PowerLaw> parse_power_law(const std::string& name) {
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

Csr generate(const PowerLaw& law) {
  require_memory("the generated graph", 4.0 * law.edges + 12.0 * law.nodes, free_host_bytes());
  const double knee = find_knee(law);
  const std::vector<Index> lengths = row_lengths(law, knee);
  std::vector<Index> ranked(law.nodes);
  std::iota(ranked.begin(), ranked.end(), 0);
  PortableRandom(0).shuffle(ranked);

  Csr graph{std::vector<Index>(law.nodes + std::size_t{1}), std::vector<Index>(law.edges)};
  for (Index rank = 0; rank < law.nodes; ++rank)
    graph.row_offsets[ranked[rank] + 1] = lengths[rank];
  std::partial_sum(graph.row_offsets.begin(), graph.row_offsets.end(), graph.row_offsets.begin());

  // A row draws one source from each of its equal slices of the distribution, so ranks rise and
  // none repeats.
  const double span = std::expm1((1 - kDecay) * std::log1p(law.nodes / knee));
  const cpu::Context context{static_cast<int>(std::max(1U, std::thread::hardware_concurrency()))};
  cpu::for_each_range(context, law.nodes, 64, [&](Index begin, Index end) {
    for (Index target = begin; target < end; ++target) {
      const Index first = graph.row_offsets[target];
      const Index length = graph.row_offsets[target + 1] - first;
      Index* row = graph.sources.data() + first;
      Index rank = -1;
      for (Index k = 0; k < length; ++k) {
        const double jitter = static_cast<double>(split_mix(1, first + k) >> 11) * 0x1p-53;
        const double root = 1 + span * (k + jitter) / length;
        const double drawn = knee * (root * root * root * root * root - 1);  // 1 / (1 - kDecay)
        rank = static_cast<Index>(std::clamp<double>(drawn, rank + 1, law.nodes - length + k));
        row[k] = ranked[rank];
      }
      std::sort(row, row + length);
    }
  });
  return graph;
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
