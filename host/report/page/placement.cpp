// Places a small graph's nodes, by stochastic gradient descent on the stress of their pairs.

#include <algorithm>
#include <cmath>
#include <random>
#include "host/report/page/chart.h"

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

void relax(std::vector<Spring> springs, std::vector<Point>& points) {
  constexpr int kRounds = 60;
  constexpr double kLastRate = 0.02;
  if (springs.empty()) return;
  const double first_rate = std::pow(std::ranges::max(springs, {}, &Spring::length).length, 2);
  std::mt19937 random;
  for (int round = 0; round < kRounds; ++round) {
    const double rate = first_rate * std::pow(kLastRate / first_rate, round / (kRounds - 1.0));
    std::ranges::shuffle(springs, random);
    for (const auto& [one, other, length] : springs) {
      const double dx = points[one].x - points[other].x, dy = points[one].y - points[other].y;
      const double distance = std::max(std::hypot(dx, dy), 1e-9);
      const double pull = std::min(rate / (length * length), 1.0) * (1 - length / distance) / 2;
      points[one] = {points[one].x - pull * dx, points[one].y - pull * dy};
      points[other] = {points[other].x + pull * dx, points[other].y + pull * dy};
    }
  }
}

/// Turns the points so that they spread most from left to right.
void lay_flat(std::vector<Point>& points) {
  Point mean;
  const auto count = static_cast<double>(points.size());
  for (const auto& [x, y] : points) mean = {mean.x + x / count, mean.y + y / count};
  double along = 0, across = 0;
  for (const auto& [x, y] : points) {
    along += std::pow(x - mean.x, 2) - std::pow(y - mean.y, 2);
    across += 2 * (x - mean.x) * (y - mean.y);
  }
  const double angle = std::atan2(across, along) / 2, cos = std::cos(angle), sin = std::sin(angle);
  for (Point& point : points)
    point = {cos * point.x + sin * point.y, cos * point.y - sin * point.x};
}

void fit(std::vector<Point>& points, double width, double height) {
  constexpr double kLongestHop = 70;
  const auto [left, right] = std::ranges::minmax(points, {}, &Point::x);
  const auto [top, bottom] = std::ranges::minmax(points, {}, &Point::y);
  const double scale = std::min({width / std::max(right.x - left.x, 1.0),
                                 height / std::max(bottom.y - top.y, 1.0), kLongestHop});
  for (Point& point : points) {
    point = {width / 2 + scale * (point.x - (left.x + right.x) / 2),
             height / 2 + scale * (point.y - (top.y + bottom.y) / 2)};
  }
}

}  // namespace

std::vector<Point> place_nodes(const Coo& graph, double width, double height) {
  std::vector<Point> points(graph.nodes);
  for (Index node = 0; node < graph.nodes; ++node) points[node] = {std::cos(node), std::sin(node)};
  relax(springs_of(graph), points);
  lay_flat(points);
  fit(points, width, height);
  return points;
}

}  // namespace cugat
