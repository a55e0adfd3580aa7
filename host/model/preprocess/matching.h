// Matching a data set's features, classes and nodes with a model's, by name.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cugat/model.h"
#include "host/model/lists.h"

namespace cugat {

struct Matching {
  std::vector<Index> positions;      ///< Of each of the data's names among the model's, or -1.
  std::vector<std::string> unknown;  ///< The data's names that the model lacks.
  std::vector<std::string> missing;  ///< The model's names that the data lacks.
};

/// Names match if `key` makes them equal. Those that repeat are matched in their order.
template <class Key>
Matching match_names(const std::vector<std::string>& data, const std::vector<std::string>& model,
                     const Key& key) {
  std::multimap<std::string, Index> left;
  for (Index at = 0; at < std::ssize(model); ++at) left.emplace(key(model[at]), at);
  Matching matching;
  for (const std::string& name : data) {
    const auto [found, end] = left.equal_range(key(name));
    matching.positions.push_back(found == end ? -1 : found->second);
    if (found == end) {
      matching.unknown.push_back(name);
    } else {
      left.erase(found);
    }
  }
  for (const auto& [name, at] : left) matching.missing.push_back(model[at]);
  return matching;
}

/// For each node, which of the model's learned vectors is its own, or -1. Empty if it has none.
std::vector<Index> vector_places(const Dataset& dataset, const Preprocessing& preprocessing);

}  // namespace cugat
