#include "host/model/layers.h"
#include "host/model/neighbourhood.h"
#include "host/model/pass.h"
#include "kernels/base/fail.h"
#include "kernels/base/limits.h"

namespace cugat {
namespace {

std::vector<std::string> output_names(const Model& model, const Dataset& dataset) {
  if (!model.class_names.empty()) return model.class_names;
  if (dataset.outputs() > 0) return dataset.class_names;
  std::vector<std::string> numbers(model.layers.back().width);
  for (std::size_t output = 0; output < numbers.size(); ++output) numbers[output] = text(output);
  return numbers;
}

std::optional<Metrics> score(const Prediction& prediction, const Problem& problem, Split split) {
  const std::vector<Index> nodes = nodes_in(problem.dataset, split);
  if (nodes.empty()) return std::nullopt;
  return evaluate(rows_of(prediction.logits, prediction.outputs, nodes),
                  problem.truth.select(nodes));
}

std::vector<std::vector<float>> attention_of(const Model& model, const Pass& pass,
                                             const Csr& graph) {
  std::vector<std::vector<float>> layers;
  for (const Layer& layer : model.layers) {
    require_memory("the attention weights",
                   static_cast<double>(graph.sources.size()) * layer.heads * sizeof(float),
                   free_host_bytes());
    if (model.attention == Attention::learned) {
      layers.push_back(pass.attention_weights(layers.size()));
      continue;
    }
    std::vector<float>& weights = layers.emplace_back();
    for (const float weight : fixed_weights(graph, model.attention)) {
      weights.insert(weights.end(), layer.heads, weight);
    }
  }
  return layers;
}

}  // namespace

Prediction predict(const Model& model, const Dataset& dataset, const PredictOptions& options) {
  check(model);
  validate(dataset);
  const std::size_t layers = model.layers.size();
  if (options.embeddings && layers == 1) fail("the model has no hidden layer to give embeddings");
  const Problem problem(dataset, model, options.execution.projection);

  Prediction prediction{.outputs = problem.truth.outputs};
  const std::unique_ptr<Engine> engine = open_engine(options.execution, prediction.device);
  Engine& backend = *engine;
  const Batch batch(*engine, problem,
                    std::make_shared<Subgraph>(*engine, problem, whole(dataset), false),
                    std::vector<Index>(layers + 1, dataset.nodes()), {});
  const ParameterLayout layout(model);
  const Buffer<float> parameters = backend.upload(layout.pack(model.layers));
  const PassOptions pass_options{model.attention, options.execution.kernels,
                                 layout.bind(parameters.data()), options.attention};
  const std::size_t bytes = Pass(*engine, batch, pass_options, nullptr).scratch_bytes();
  require_memory("the prediction", static_cast<double>(bytes), backend.free_bytes());
  const Buffer<std::byte> scratch = backend.allocate<std::byte>(bytes);
  const Pass pass(*engine, batch, pass_options, scratch.data());
  pass.enqueue();

  prediction.logits = pass.logits();
  prediction.class_names = output_names(model, dataset);
  prediction.labels = problem.truth.labels;
  prediction.train = score(prediction, problem, Split::train);
  prediction.validation = score(prediction, problem, Split::validation);
  prediction.test = score(prediction, problem, Split::test);
  if (options.embeddings) {
    prediction.embedding_width = model.layers.back().inputs;
    prediction.embeddings = pass.activations(layers - 2, model.layers[layers - 2].width);
  }
  if (options.attention) {
    prediction.graph = download(backend, batch.subgraph->topology->incoming);
    prediction.attention = attention_of(model, pass, prediction.graph);
  }
  return prediction;
}

}  // namespace cugat
