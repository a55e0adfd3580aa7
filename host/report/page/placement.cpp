// Stress is minimised by stochastic gradient descent over pairs of nodes.
#include "host/report/page/placement.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace cugat {
namespace {

struct Spring {
  Index one, other;
  double length;
};

/// One for each pair of nodes, as long as their shortest path. Parts that no path joins are held a
/// little further apart than any others.
std::vector<Spring> springs_of(const Coo& graph) {
  const Index nodes = graph.nodes;
  std::vector hops(nodes, std::vector<Index>(nodes, nodes));
  for (std::size_t edge = 0; edge < graph.sources.size(); ++edge) {
    hops[graph.sources[edge]][graph.targets[edge]] = 1;
    hops[graph.targets[edge]][graph.sources[edge]] = 1;
  }
  for (Index via = 0; via < nodes; ++via) {
    for (std::vector<Index>& from : hops) {
      for (Index to = 0; to < nodes; ++to) from[to] = std::min(from[to], from[via] + hops[via][to]);
    }
  }
  std::vector<Spring> springs;
  double longest = 1;
  for (Index one = 0; one < nodes; ++one) {
    for (Index other = 0; other < one; ++other) {
      springs.push_back({one, other, static_cast<double>(hops[one][other])});
      if (hops[one][other] < nodes) longest = std::max(longest, springs.back().length);
    }
  }
  for (Spring& spring : springs) spring.length = std::min(spring.length, longest + 1);
  return springs;
}

void relax(std::vector<Spring> springs, std::vector<Spot>& spots) {
  constexpr int kRounds = 60;
  constexpr double kLastRate = 0.02;
  if (springs.empty()) return;
  const double first_rate = std::pow(std::ranges::max(springs, {}, &Spring::length).length, 2);
  std::mt19937 random;
  for (int round = 0; round < kRounds; ++round) {
    const double rate = first_rate * std::pow(kLastRate / first_rate, round / (kRounds - 1.0));
    std::ranges::shuffle(springs, random);
    for (const auto& [one, other, length] : springs) {
      const double dx = spots[one].x - spots[other].x, dy = spots[one].y - spots[other].y;
      const double distance = std::max(std::hypot(dx, dy), 1e-9);
      const double pull = std::min(rate / (length * length), 1.0) * (1 - length / distance) / 2;
      spots[one] = {spots[one].x - pull * dx, spots[one].y - pull * dy};
      spots[other] = {spots[other].x + pull * dx, spots[other].y + pull * dy};
    }
  }
}

/// Turns the spots so that they spread most from left to right.
void lay_flat(std::vector<Spot>& spots) {
  Spot mean;
  const auto count = static_cast<double>(spots.size());
  for (const auto& [x, y] : spots) mean = {mean.x + x / count, mean.y + y / count};
  double along = 0, across = 0;
  for (const auto& [x, y] : spots) {
    along += std::pow(x - mean.x, 2) - std::pow(y - mean.y, 2);
    across += 2 * (x - mean.x) * (y - mean.y);
  }
  const double angle = std::atan2(across, along) / 2, cos = std::cos(angle), sin = std::sin(angle);
  for (Spot& spot : spots) spot = {cos * spot.x + sin * spot.y, cos * spot.y - sin * spot.x};
}

void fit(std::vector<Spot>& spots, double width, double height) {
  constexpr double kLongestHop = 70;
  const auto [left, right] = std::ranges::minmax(spots, {}, &Spot::x);
  const auto [top, bottom] = std::ranges::minmax(spots, {}, &Spot::y);
  const double scale = std::min({width / std::max(right.x - left.x, 1.0),
                                 height / std::max(bottom.y - top.y, 1.0), kLongestHop});
  for (Spot& spot : spots) {
    spot = {width / 2 + scale * (spot.x - (left.x + right.x) / 2),
            height / 2 + scale * (spot.y - (top.y + bottom.y) / 2)};
  }
}

}  // namespace

std::vector<Spot> place_nodes(const Coo& graph, double width, double height) {
  std::vector<Spot> spots(graph.nodes);
  for (Index node = 0; node < graph.nodes; ++node) spots[node] = {std::cos(node), std::sin(node)};
  relax(springs_of(graph), spots);
  lay_flat(spots);
  fit(spots, width, height);
  return spots;
}

}  // namespace cugat
