#include "host/model/preprocess/matching.h"

#include <unordered_map>

#include "host/io/strings.h"

namespace cugat {

std::vector<Index> vector_places(const Dataset& dataset, const Preprocessing& preprocessing) {
  if (!preprocessing.node_vectors) return {};
  const std::vector<std::string>& ids = preprocessing.node_ids;
  std::unordered_map<std::string, Index> place_of;
  for (Index place = 0; place < std::ssize(ids); ++place)
    place_of.emplace(composed(ids[place]), place);
  const auto find = [&](std::string_view id) {
    const auto found = place_of.find(composed(id));
    return found != place_of.end() ? found->second : -1;
  };
  std::vector<Index> places(dataset.nodes());
  for (Index node = 0; node < dataset.nodes(); ++node) places[node] = find(dataset.id(node));
  if (dataset.side_prefixes.empty()) return places;

  // The sides shared no id in training, so the model knows its nodes by their plain ids. Where two
  // nodes now have one, the vector is that of the side which had it then.
  std::vector<int> claims(ids.size());
  std::vector<Index> unprefixed;
  for (Index node = 0; node < dataset.nodes(); ++node) {
    if (places[node] >= 0 || dataset.sides[node] == Side::none) continue;
    const std::string& prefix = dataset.side_prefixes[dataset.sides[node] == Side::source ? 0 : 1];
    if (const std::string id = dataset.id(node); id.starts_with(prefix))
      places[node] = find(id.substr(prefix.size()));
    if (places[node] < 0) continue;
    ++claims[places[node]];
    unprefixed.push_back(node);
  }
  const std::vector<Side>& sides = preprocessing.node_sides;
  for (const Index node : unprefixed) {
    if (sides.empty() ? claims[places[node]] > 1 : sides[places[node]] != dataset.sides[node])
      places[node] = -1;
  }
  return places;
}

}  // namespace cugat
