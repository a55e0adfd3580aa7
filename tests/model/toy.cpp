#include "tests/model/toy.h"

#include "host/data/random.h"
#include "host/model/layers.h"
#include "host/train/recipe.h"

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

Model random_model(const Dataset& dataset, const Recipe& recipe) {
  Model model{layer_sizes(recipe, dataset.features.columns, dataset.outputs()), recipe.attention,
              dataset.task, recipe.preprocessing, dataset.class_names};
  PortableRandom random(1);
  for (Layer& layer : model.layers) {
    for_each_tensor(layer, model.attention, [&](const char*, auto& values, const auto& shape) {
      values.resize(elements(shape));
      for (float& value : values) value = between(random, -0.6F, 0.6F);
    });
  }
  return model;
}

std::vector<float> flatten(const std::vector<Layer>& layers, Attention attention) {
  std::vector<float> flat;
  for (const Layer& layer : layers) {
    for_each_tensor(layer, attention, [&](const char*, const auto& values, const auto&) {
      flat.insert(flat.end(), values.begin(), values.end());
    });
  }
  return flat;
}

}  // namespace cugat::test
