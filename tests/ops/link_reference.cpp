#include "tests/ops/link_reference.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace cugat::test {

std::vector<double> ridge_coefficients(int turns) {
  // The closed form of the coefficients of T_j(1 - 2t), and a division from the lowest power up.
  const double at_pole = std::cosh(turns * std::acosh(1.2));
  std::vector<double> quotient;
  double chebyshev = 1;
  for (int power = 0; power < turns; ++power) {
    const double dividend = 1.1 * ((power == 0 ? 1 : 0) - chebyshev / at_pole);
    quotient.push_back((dividend - (power == 0 ? 0 : quotient.back())) / 0.1);
    chebyshev *= -4.0 * (turns + power) * (turns - power) / ((2 * power + 1) * (2 * power + 2));
  }
  return quotient;
}

LinkReference::LinkReference(Index nodes, Index first_target, const std::vector<Link>& visible)
    : neighbours(nodes), recent(nodes) {
  std::vector<double> times;
  times.reserve(visible.size());
  for (const Link& link : visible) times.push_back(link.time);
  std::ranges::sort(times, std::greater());
  const auto links = static_cast<double>(visible.size());
  for (const Link& link : visible) {
    neighbours[link.source].insert(link.target);
    neighbours[link.target].insert(link.source);
    for (int span = 0; const double parts : {100, 20, 5}) {
      if (link.time >= times[static_cast<std::size_t>(std::ceil(links / parts)) - 1])
        ++recent[link.source][span], ++recent[link.target][span];
      ++span;
    }
  }
  double with_links = 0;
  for (Index node = 0; node < nodes; ++node) with_links += degree(node) > 0 ? 1 : 0;
  shift = 2 * links / with_links;
  std::array<double, 2> sums{};
  for (Index node = 0; node < nodes; ++node)
    sums[node < first_target ? 0 : 1] += degree(node) * degree(node) / (degree(node) + shift);
  norm = first_target > 0 ? std::sqrt(sums[0] * sums[1]) : sums[1];
  radius = norm / links / (first_target > 0 ? 1 : 2);
}

double LinkReference::entry(Index one, Index other) const {
  if (!linked(one, other)) return 0;
  return 1 / std::sqrt((degree(one) + shift) * (degree(other) + shift)) / radius;
}

LinkReference::Powers LinkReference::walks(Index from, Index steps) const {
  Powers powers(steps + 1, std::vector<double>(neighbours.size()));
  powers[0][from] = 1;
  for (Index step = 1; step <= steps; ++step) {
    for (Index node = 0; node < std::ssize(neighbours); ++node) {
      if (powers[step - 1][node] == 0) continue;
      for (const Index next : neighbours[node])
        powers[step][next] += powers[step - 1][node] * entry(node, next);
    }
  }
  return powers;
}

std::vector<double> LinkReference::features(const PairLayout& layout, Index source, Index target,
                                            const Powers& from_source, double cosine) const {
  std::vector<double> all;
  if (layout.cosine) all.push_back(4 * cosine);
  const auto key = [&](Index node) {
    return std::pair(layout.timed ? recent[node] : std::array<double, 3>{}, degree(node));
  };
  const bool turned = layout.symmetric && key(target) < key(source);
  for (const Index node : {turned ? target : source, turned ? source : target}) {
    all.push_back(degree(node));
    if (layout.timed) all.insert(all.end(), recent[node].begin(), recent[node].end());
  }
  const auto leading = [&](Index node) {
    return std::max(degree(node), 1.0) / std::sqrt(degree(node) + shift);
  };
  const auto y = [&](Index steps) {
    return from_source[steps][target] * norm / (leading(source) * leading(target));
  };
  if (layout.two_sided) {
    for (int turns = 1; 2 * turns + 1 <= layout.walk_steps; ++turns) {
      all.push_back(0);
      for (int power = 0; const double weight : ridge_coefficients(turns))
        all.back() += weight * y(2 * power++ + 3);
    }
  } else {
    double count = 0, adamic_adar = 0, resource = 0;
    for (const Index middle : neighbours[source]) {
      if (!linked(middle, target)) continue;
      count += 1;
      adamic_adar += 1 / std::log(std::max(degree(middle), 2.0));
      resource += 1 / degree(middle);
    }
    all.insert(all.end(), {count, adamic_adar, resource});
    for (Index steps = 2; steps <= layout.walk_steps; ++steps) all.push_back(y(steps));
  }
  for (double& feature : all) feature = std::asinh(feature) / 2;
  return all;
}

}  // namespace cugat::test
