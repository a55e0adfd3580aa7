#include "host/model/metrics.h"
#include "host/model/neighbourhood.h"
#include "host/model/pass.h"
#include "host/model/sizes.h"
#include "host/model/values.h"
#include "kernels/base/fail.h"
#include "kernels/base/limits.h"

namespace cugat {
namespace {

std::vector<std::string> output_names(const Model& model, const Dataset& dataset) {
  if (!model.class_names.empty()) return model.class_names;
  if (dataset.outputs() > 0) return dataset.class_names;
  std::vector<std::string> numbers(output_count(model));
  for (std::size_t output = 0; output < numbers.size(); ++output) numbers[output] = text(output);
  return numbers;
}

std::optional<Metrics> score(const Prediction& prediction, const Problem& problem, Split split) {
  const std::vector<Index> nodes = nodes_in(problem.dataset, split);
  if (nodes.empty()) return std::nullopt;
  return evaluate(rows_of(prediction.logits, prediction.outputs, nodes),
                  problem.truth.select(nodes), problem.scale);
}

std::vector<std::vector<float>> attention_of(const Model& model, Engine& engine, const Pass& pass,
                                             const Csr& graph) {
  std::vector<std::vector<float>> layers;
  for (const Index heads : attention_heads(model)) {
    require_memory("the attention weights",
                   static_cast<double>(graph.sources.size()) * heads * sizeof(float),
                   free_host_bytes());
    if (!is_fixed(model.attention)) {
      layers.push_back(
          engine.download(pass.attention_weights(layers.size()), graph.sources.size() * heads));
      continue;
    }
    std::vector<float>& weights = layers.emplace_back();
    for (const float weight : fixed_weights(graph, model.attention)) {
      weights.insert(weights.end(), heads, weight);
    }
  }
  return layers;
}

}  // namespace

Prediction predict(const Model& model, const Dataset& dataset, const PredictOptions& options) {
  check(model);
  validate(dataset);
  const std::size_t layers = attention_heads(model).size();
  if (options.embeddings && model.layers.size() == 1)
    fail("the model has no hidden layer to give embeddings");
  const Problem problem(dataset, model, options.execution.projection);

  Prediction prediction{.outputs = problem.truth.outputs};
  const std::unique_ptr<Engine> engine = open_engine(options.execution, prediction.device);
  const Batch batch(*engine, problem,
                    std::make_shared<Subgraph>(*engine, problem, whole(dataset), false),
                    std::vector<Index>(layers + 1, dataset.nodes()), {});
  const Network network = network_of(model);
  const Buffer<float> parameters =
      engine->upload(network.tensors.flatten(tensors_of(model, network.tensors)));
  const PassOptions pass_options{Purpose::predict, options.execution.kernels, parameters.data(),
                                 options.attention};
  const std::size_t bytes = Pass(*engine, network, batch, pass_options, nullptr).scratch_bytes();
  require_memory("the prediction", static_cast<double>(bytes), engine->free_bytes());
  const Buffer<std::byte> scratch = engine->allocate<std::byte>(bytes);
  const Pass pass(*engine, network, batch, pass_options, scratch.data());
  pass.enqueue();

  prediction.logits = pass.logits();
  prediction.class_names = output_names(model, dataset);
  prediction.labels = problem.truth.labels;
  prediction.train = score(prediction, problem, Split::train);
  prediction.validation = score(prediction, problem, Split::validation);
  prediction.test = score(prediction, problem, Split::test);
  if (model.task == Task::regression) {
    prediction.values = problem.scale.restore(prediction.logits, prediction.outputs);
    std::ranges::copy(prediction.values, prediction.logits.begin());
  }
  if (options.embeddings) {
    prediction.embeddings = pass.embeddings();
    prediction.embedding_width = static_cast<Index>(prediction.embeddings.size() / dataset.nodes());
  }
  if (options.attention) {
    prediction.graph = download(*engine, batch.subgraph->topology->incoming);
    prediction.attention = attention_of(model, *engine, pass, prediction.graph);
  }
  return prediction;
}

}  // namespace cugat
