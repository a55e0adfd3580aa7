// The inputs and results of one attention layer, on the host.
#pragma once

#include <cstdint>
#include <map>
#include <ostream>
#include <string>
#include <vector>

#include "cugat/ops.h"

namespace cugat::test {

/// Edge e runs from `from[e]` to `to[e]`.
struct Edges {
  Index sources = 0;
  Index targets = 0;
  std::vector<Index> from;
  std::vector<Index> to;

  Index size() const { return static_cast<Index>(from.size()); }
};

/// Directed, in no order, with duplicates, and with some nodes that have no edge at all.
Edges random_edges(Index sources, Index targets, Index edges, unsigned seed = 1);

/// Random edges, among which for each of `degrees` one target and one source have exactly so many.
Edges hub_edges(const std::vector<Index>& degrees, Index other_nodes = 40, Index other_edges = 150);

/// Every source has one edge, to target 0.
Edges star_edges(Index spokes);

Edges sorted_by_target(const Edges& edges);

struct Settings {
  Shape shape;
  bool edge_scores = false;
  float negative_slope = 0.2F;
  float dropout = 0.0F;
  std::uint64_t seed = 0x0123456789ABCDEF;
  std::uint32_t site = 3;
};

struct Problem : Settings {
  Edges graph;
  std::vector<float> source;  ///< Scores.
  std::vector<float> target;
  std::vector<float> edge;
  std::vector<float> values;
  std::vector<float> grad_output;
};

/// Normally distributed inputs, which the shape's precision holds exactly.
Problem random_problem(Edges graph, const Settings& settings);

std::ostream& operator<<(std::ostream& stream, const Problem& problem);

/// Arrays by name: output, grad_values, grad_source, grad_target and grad_edge; from the staged
/// operations also logits, weights, grad_weights and grad_logits.
using Results = std::map<std::string, std::vector<double>>;

/// To and from the bytes of an array.
std::vector<std::byte> encode(const std::vector<float>& numbers, Precision precision);
std::vector<double> decode(const std::vector<std::byte>& bytes, Precision precision);

}  // namespace cugat::test
