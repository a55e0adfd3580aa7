#include "tests/ops/problem.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <random>

namespace cugat::test {
namespace {

Edges reordered(const Edges& edges, const std::vector<Index>& order) {
  Edges result{edges.sources, edges.targets};
  for (const Index edge : order) {
    result.from.push_back(edges.from[edge]);
    result.to.push_back(edges.to[edge]);
  }
  return result;
}

std::vector<Index> count_up(Index size) {
  std::vector<Index> numbers(size);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

template <class Stored, class Convert>
std::vector<std::byte> encode_as(const std::vector<float>& numbers, Convert convert) {
  std::vector<std::byte> bytes(numbers.size() * sizeof(Stored));
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const auto stored = static_cast<Stored>(convert(numbers[i]));
    std::memcpy(&bytes[i * sizeof stored], &stored, sizeof stored);
  }
  return bytes;
}

template <class Stored, class Convert>
std::vector<double> decode_as(const std::vector<std::byte>& bytes, Convert convert) {
  std::vector<double> numbers(bytes.size() / sizeof(Stored));
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    Stored stored;
    std::memcpy(&stored, &bytes[i * sizeof stored], sizeof stored);
    numbers[i] = static_cast<double>(convert(stored));
  }
  return numbers;
}

}  // namespace

Edges random_edges(Index sources, Index targets, Index edges, unsigned seed) {
  std::mt19937 random(seed);
  const auto node = [&](Index nodes) {
    const auto drawn = static_cast<Index>(random() % nodes);
    return drawn % 7 == 3 ? drawn - 1 : drawn;
  };
  Edges graph{sources, targets};
  for (Index edge = 0; edge < edges; ++edge) {
    graph.from.push_back(node(sources));
    graph.to.push_back(node(targets));
  }
  return graph;
}

Edges hub_edges(const std::vector<Index>& degrees, Index other_nodes, Index other_edges) {
  Edges graph = random_edges(other_nodes, other_nodes, other_edges);
  std::mt19937 random(2);
  for (const Index degree : degrees) {
    for (Index i = 0; i < degree; ++i) {
      graph.from.insert(graph.from.end(),
                        {static_cast<Index>(random() % other_nodes), graph.sources});
      graph.to.insert(graph.to.end(), {graph.targets, static_cast<Index>(random() % other_nodes)});
    }
    ++graph.sources;
    ++graph.targets;
  }
  std::vector<Index> order = count_up(graph.size());
  std::ranges::shuffle(order, random);
  return reordered(graph, order);
}

Edges star_edges(Index spokes) { return {spokes, 1, count_up(spokes), std::vector<Index>(spokes)}; }

Edges sorted_by_target(const Edges& edges) {
  std::vector<Index> order = count_up(edges.size());
  std::ranges::stable_sort(order, {}, [&](Index edge) { return edges.to[edge]; });
  return reordered(edges, order);
}

Problem random_problem(Edges graph, const Settings& settings) {
  std::mt19937 random(graph.size());
  std::normal_distribution<float> normal;
  const auto draw = [&](std::size_t rows, Index width, Precision precision = Precision::fp32) {
    std::vector<float> numbers(rows * settings.shape.heads * width);
    std::ranges::generate(numbers, [&] { return normal(random); });
    const std::vector<double> stored = decode(encode(numbers, precision), precision);
    return std::vector<float>(stored.begin(), stored.end());
  };
  Problem problem{settings, std::move(graph)};
  problem.source = draw(problem.graph.sources, 1);
  problem.target = draw(problem.graph.targets, 1);
  if (settings.edge_scores) problem.edge = draw(problem.graph.size(), 1);
  problem.values = draw(problem.graph.sources, settings.shape.width, settings.shape.precision);
  problem.grad_output = draw(problem.graph.targets, settings.shape.width, settings.shape.precision);
  return problem;
}

std::ostream& operator<<(std::ostream& stream, const Problem& problem) {
  constexpr const char* kNames[] = {"fp32", "bf16", "fp16"};
  return stream << problem.graph.size() << " edges from " << problem.graph.sources << " to "
                << problem.graph.targets << " nodes, " << problem.shape.heads << " x "
                << problem.shape.width << ' ' << kNames[static_cast<int>(problem.shape.precision)]
                << ", slope " << problem.negative_slope << ", dropout " << problem.dropout
                << (problem.edge_scores ? ", edge scores" : "");
}

std::vector<std::byte> encode(const std::vector<float>& numbers, Precision precision) {
  if (precision == Precision::fp32) return encode_as<float>(numbers, std::identity());
  if (precision == Precision::fp16) return encode_as<_Float16>(numbers, std::identity());
  return encode_as<std::uint16_t>(numbers,
                                  [](float x) { return std::bit_cast<std::uint32_t>(x) >> 16; });
}

std::vector<double> decode(const std::vector<std::byte>& bytes, Precision precision) {
  if (precision == Precision::fp32) return decode_as<float>(bytes, std::identity());
  if (precision == Precision::fp16) return decode_as<_Float16>(bytes, std::identity());
  return decode_as<std::uint16_t>(bytes,
                                  [](std::uint32_t x) { return std::bit_cast<float>(x << 16); });
}

}  // namespace cugat::test
