#include "host/data/defaults.h"

#include <array>
#include <cmath>

#include "host/io/limits.h"
#include "kernels/base/graph_check.h"

namespace cugat {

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

void make_constant_feature(Dataset& dataset) {
  dataset.features = {.columns = 1, .values = std::vector(dataset.nodes(), 1.0F)};
  dataset.feature_names = {"constant"};
  dataset.notes.emplace_back("the data has no features, so each node got the constant 1");
}

}  // namespace cugat
