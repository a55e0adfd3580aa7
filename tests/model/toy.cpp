#include "tests/model/toy.h"

#include <array>
#include <cmath>

#include "host/data/random.h"
#include "host/model/network.h"
#include "host/model/values.h"
#include "host/train/model_spec.h"

namespace cugat::test {
namespace {

float between(PortableRandom& random, float low, float high) {
  return low + (high - low) * static_cast<float>(random.below(10000)) / 10000;
}

Split split_of(const Toy& toy, Index node) {
  if (toy.graphs > 1) {
    const Index from_last = toy.graphs - 1 - node % toy.graphs;
    return from_last == 0 ? Split::test : from_last == 1 ? Split::validation : Split::train;
  }
  const Split cycle[] = {Split::none, Split::validation, Split::none, Split::train, Split::test};
  return cycle[node % 5];
}

}  // namespace

Dataset make_toy(const Toy& toy) {
  PortableRandom random(toy.nodes + toy.edges);
  Dataset data{.name = "toy", .edges = {toy.nodes}, .features = {toy.features}, .task = toy.task};
  while (std::ssize(data.edges.sources) < toy.edges) {
    const Index source = random.below(toy.nodes), target = random.below(toy.nodes);
    if (source % toy.graphs != target % toy.graphs) continue;
    data.edges.sources.push_back(source);
    data.edges.targets.push_back(target);
  }
  for (Index output = 0; output < toy.outputs; ++output) {
    data.class_names.push_back(std::string(1, 'y') + std::to_string(output));
  }
  for (Index node = 0; node < toy.nodes; ++node) {
    for (Index feature = 0; feature < toy.features; ++feature) {
      const bool zero = node == 3 || random.percent(40);
      data.features.values.push_back(zero ? 0.0F : between(random, 0.1F, 2));
    }
    if (toy.task == Task::classes) data.labels.push_back(random.below(toy.outputs));
    for (Index output = 0; output < toy.outputs && toy.task != Task::classes; ++output) {
      data.targets.push_back(toy.task == Task::regression ? between(random, -1, 1)
                                                          : static_cast<float>(random.below(2)));
    }
    data.split.push_back(split_of(toy, node));
    if (toy.graphs > 1) data.graph_ids.push_back(node % toy.graphs);
  }
  return data;
}

Dataset make_graphs(const std::vector<Index>& sizes, Task task) {
  const auto graphs = static_cast<Index>(sizes.size());
  Dataset data = make_toy({.nodes = graphs, .edges = 0, .task = task});
  data.level = Level::graphs;
  PortableRandom random(graphs);
  for (Index graph = 0, first = 0; graph < graphs; first += sizes[graph++]) {
    data.graph_ids.insert(data.graph_ids.end(), sizes[graph], graph);
    data.split[graph] =
        std::array{Split::train, Split::validation, Split::test, Split::train}[graph % 4];
    for (Index node = 1; node < sizes[graph] && graph != 1; ++node) {
      data.edges.sources.push_back(first + node);
      data.edges.targets.push_back(first + (node % 4 == 0 ? random.below(node) : 0));
    }
  }
  data.edges.nodes = static_cast<Index>(data.graph_ids.size());
  data.features = make_toy({.nodes = data.nodes(), .edges = 0}).features;
  if (task == Task::multilabel) data.targets[1] = NAN;
  return data;
}

Dataset as_links(Dataset data) {
  data.level = Level::links;
  data.class_names.clear();
  data.labels.clear();
  data.split.clear();
  for (std::size_t edge = 0; edge < data.edges.sources.size(); ++edge) {
    data.edge_split.push_back(edge % 10 == 3   ? Split::validation
                              : edge % 10 == 7 ? Split::test
                                               : Split::train);
  }
  return data;
}

Dataset with_sides(Dataset data, Index sources, Index targets) {
  data.sides.assign(sources, Side::source);
  data.sides.resize(sources + targets, Side::target);
  data.sides.resize(data.nodes(), Side::none);
  for (Index& source : data.edges.sources) source %= sources;
  for (Index& target : data.edges.targets) target = sources + target % targets;
  return data;
}

Dataset with_weights(Dataset data) {
  PortableRandom random(7);
  data.edge_features.columns = 1;
  data.edge_feature_names = {"weight"};
  while (data.edge_features.values.size() < data.edges.sources.size())
    data.edge_features.values.push_back(between(random, -1, 3));
  return data;
}

Model random_model(const Dataset& dataset, const Recipe& recipe) {
  Model model{layers_of(recipe, dataset.features.columns, dataset.outputs()), recipe.attention,
              dataset.task, recipe.preprocessing, dataset.class_names};
  PortableRandom random(1);
  const TensorTable table = network_of(model).tensors;
  Tensors tensors = table.initialize(0);
  for (std::vector<float>& tensor : tensors) {
    for (float& value : tensor) value = between(random, -0.6F, 0.6F);
  }
  return with_tensors(model, table, tensors);
}

std::vector<float> flatten(const Tensors& tensors) {
  std::vector<float> flat;
  for (const std::vector<float>& tensor : tensors)
    flat.insert(flat.end(), tensor.begin(), tensor.end());
  return flat;
}

std::vector<float> flatten(const Model& model) {
  return flatten(tensors_of(model, network_of(model).tensors));
}

}  // namespace cugat::test
