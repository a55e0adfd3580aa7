#include "host/data/defaults.h"

namespace cugat {

void make_constant_feature(Dataset& dataset) {
  dataset.features = {.columns = 1, .values = std::vector(dataset.nodes(), 1.0F)};
  dataset.feature_names = {kConstantFeature};
  dataset.feature_offsets.clear();
  dataset.notes.emplace_back("the data has no features, so each node got the constant 1");
}

}  // namespace cugat
