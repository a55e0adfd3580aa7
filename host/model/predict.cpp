#include "host/model/inference.h"
#include "host/model/metrics.h"
#include "host/model/migration.h"
#include "host/model/problem.h"
#include "host/model/sizes.h"
#include "host/model/values.h"
#include "kernels/base/graph/graph_check.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

constexpr int kMaxTop = 1000;
/// Past this many numbers in all layers' rows, one pass would take gigabytes.
constexpr double kMaxNumbersAtOnce = 1 << 27;

std::vector<std::string> output_names(const Model& model, const Dataset& dataset) {
  if (!model.class_names.empty()) return model.class_names;
  if (dataset.outputs() > 0) return dataset.class_names;
  std::vector<std::string> numbers(output_count(model));
  for (std::size_t output = 0; output < numbers.size(); ++output) numbers[output] = text(output);
  return numbers;
}

std::optional<Metrics> score(const Prediction& prediction, const Problem& problem, Split split) {
  const std::vector<Index> nodes = items_in(problem.dataset, split);
  if (nodes.empty()) return std::nullopt;
  return evaluate(rows_of(prediction.logits, prediction.outputs, nodes),
                  problem.truth.select(nodes), problem.scale);
}

void check_request(const Model& model, const Dataset& dataset, const PredictOptions& options) {
  if (options.embeddings && model.layers.size() == 1)
    fail("the model has no hidden layer to give embeddings");
  const Coo& pairs = options.pairs;
  if (model.readout.level != Level::links && (options.top != 0 || !pairs.sources.empty()))
    fail("only a model of links scores pairs or suggests neighbours");
  if (options.top < 0 || options.top > kMaxTop)
    fail("a node may have from 0 to ", kMaxTop, " suggestions, not ", options.top);
  check(Coo{dataset.nodes(), pairs.sources, pairs.targets});
}

bool is_large(const Network& network, const Dataset& dataset) {
  double columns = 0;
  for (const Segment& segment : network.segments) columns += segment.inputs.padded_columns();
  return columns * dataset.nodes() > kMaxNumbersAtOnce;
}

Prediction predict_with(const Model& model, const Network& network, const Dataset& dataset,
                        const PredictOptions& options, InputUse use) {
  const Problem problem(dataset, model, options.execution, use);
  Prediction prediction;
  const std::unique_ptr<Engine> engine = open_engine(options.execution, prediction.device);
  const Buffer<float> parameters =
      engine->upload(network.tensors.flatten(tensors_of(model, network.tensors)));
  const PassOptions pass{.kernels = options.execution.kernels,
                         .parameters = parameters.data(),
                         .keep_weights = options.attention,
                         .segment = Segment{0, network.segments.back().end}};
  const Inference inference{*engine, problem, network, options, pass};
  (use == InputUse::whole ? infer_at_once : infer_in_slices)(inference, prediction);

  if (dataset.level == Level::links) {
    decode_links(inference, dataset, model, prediction);
  } else {
    prediction.outputs = problem.truth.outputs;
    prediction.class_names = output_names(model, dataset);
    prediction.labels = problem.truth.labels;
    prediction.train = score(prediction, problem, Split::train);
    if (holds_out(dataset, model)) {
      prediction.validation = score(prediction, problem, Split::validation);
      prediction.test = score(prediction, problem, Split::test);
    }
  }
  if (model.task == Task::regression) {
    prediction.values = problem.scale.restore(prediction.logits, prediction.outputs);
    std::ranges::copy(prediction.values, prediction.logits.begin());
  }
  prediction.embedding_width = static_cast<Index>(prediction.embeddings.size() / dataset.items());
  return prediction;
}

}  // namespace

Prediction predict(const Model& model, const Dataset& dataset, const PredictOptions& options) {
  check(model);
  validate(dataset);
  check_request(model, dataset, options);
  if (const std::optional<Dataset> migrated = with_listed_degrees(dataset, model))
    return predict(model, *migrated, options);
  const Network network = network_of(model);
  const auto predict_by = [&](InputUse use) {
    return predict_with(model, network, dataset, options, use);
  };
  const bool can_slice = !options.attention && dataset.level != Level::graphs;
  if (can_slice && is_large(network, dataset)) return predict_by(InputUse::gathered);
  try {
    return predict_by(InputUse::whole);
  } catch (const OutOfMemory&) {
    if (!can_slice) throw;
  }
  return predict_by(InputUse::gathered);
}

}  // namespace cugat
