// The pair features of a ranker of links in float64, straight from the formulas of docs/links.md.
#pragma once

#include <array>
#include <set>
#include <vector>

#include "kernels/base/links/pair_features.h"

namespace cugat::test {

/// 1.1 (1 - T_j(1 - 2t) / T_j(1.2)) / (t + 0.1), as the coefficients of its j powers of t.
std::vector<double> ridge_coefficients(int turns);

class LinkReference {
 public:
  struct Link {
    Index source, target;
    double time = 0;
  };
  /// [steps + 1][nodes]: the rows of W^0, W^1... of one node.
  using Powers = std::vector<std::vector<double>>;

  /// `first_target` is 0 for a one-sided graph.
  LinkReference(Index nodes, Index first_target, const std::vector<Link>& visible);

  bool linked(Index one, Index other) const { return neighbours[one].contains(other); }
  double degree(Index node) const { return static_cast<double>(neighbours[node].size()); }
  double entry(Index one, Index other) const;  ///< Of W.
  Powers walks(Index from, Index steps) const;
  /// As the scorer reads them. `from_source` are the source's walks.
  std::vector<double> features(const PairLayout& layout, Index source, Index target,
                               const Powers& from_source, double cosine) const;

  std::vector<std::set<Index>> neighbours;
  std::vector<std::array<double, 3>> recent;
  double shift, norm, radius;
};

}  // namespace cugat::test
