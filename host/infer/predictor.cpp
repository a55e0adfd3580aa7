#include "host/infer/predictor.h"

#include "host/data/migration.h"
#include "host/infer/label_views.h"
#include "host/infer/members.h"
#include "host/model/device.h"
#include "host/model/readout.h"
#include "host/model/sizes.h"
#include "host/model/values.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {

Predictor::Predictor(const Dataset& dataset, const PredictOptions& options, ShownLabels shown)
    : options_(options), shown_(shown), task_(task_for(dataset)) {
  task_->check(options);
}

Prediction Predictor::operator()(const Model& model) { return apply(model, nullptr); }

Prediction Predictor::calibrating(Model& model, const Recipe& recipe) {
  return apply(model, [&](const std::vector<float>& outputs) {
    if (recipe.calibrate) model.calibration = task_->fit_calibration(recipe, *prepared_, outputs);
  });
}

Prediction Predictor::apply(const Model& model, const OnOutputs& on_outputs) {
  if (options_.embeddings && model.layers.size() == 1)
    fail("the model has no hidden layer to give embeddings");
  const Network network = network_of(model);
  const bool can_slice = !options_.attention && !pools(model) && !model.schema;
  // Past this many numbers in all layers' rows, one pass would take gigabytes.
  constexpr double kMaxNumbersAtOnce = 1 << 27;
  double columns = 0;
  for (const Segment& segment : network.segments) columns += segment.inputs.padded_columns();
  in_slices_ |= can_slice && columns * task_->dataset.nodes() > kMaxNumbersAtOnce;
  try {
    if (!in_slices_) return predict_by(InputUse::whole, model, network, on_outputs);
  } catch (const OutOfMemory&) {
    if (!can_slice) throw;
    in_slices_ = true;
    prepared_.reset();
  }
  return predict_by(InputUse::gathered, model, network, on_outputs);
}

Prediction Predictor::predict_by(InputUse use, const Model& model, const Network& network,
                                 const OnOutputs& on_outputs) {
  // The labels that a model reads are in the units of its targets' offsets.
  if (!prepared_ || prepared_->model.target_offsets != model.target_offsets) {
    batch_.reset();
    tables_.reset();
    prepared_.emplace(task_->prepare(model, options_.execution, use));
  }
  if (!engine_) engine_ = open_engine(options_.execution, device_);
  const Buffer<float> parameters =
      engine_->upload(network.tensors.flatten(tensors_of(model, network.tensors)));
  const PassOptions pass{.kernels = options_.execution.kernels,
                         .parameters = parameters.data(),
                         .keep_weights = options_.attention,
                         .segment = Segment{0, network.segments.back().end}};
  const Inference inference{*engine_, *prepared_, network, options_, pass};
  Prediction prediction{device_};
  if (model.schema && !tables_) tables_.emplace(*engine_, *prepared_, network);
  infer_members(inference, model, prediction,
                [&](const Inference& member, Prediction& into) { infer_views(use, member, into); });
  if (on_outputs) on_outputs(prediction.logits);
  task_->decode({*engine_, *prepared_, model, options_, network, parameters.data()}, prediction);
  prediction.embedding_width =
      static_cast<Index>(prediction.embeddings.size() / task_->dataset.items());
  return prediction;
}

void Predictor::infer_views(InputUse use, const Inference& inference, Prediction& prediction) {
  const auto infer = [&](const std::vector<bool>& shown, Prediction& into) {
    const bool changes = std::exchange(prepared_->shown_labels, shown) != shown;
    if (changes && batch_) batch_->show_labels(*engine_, *prepared_);
    if (tables_) return tables_->infer(inference, in_order(task_->dataset.items()), into);
    if (use == InputUse::whole) return infer_at_once(inference, batch_, into);
    infer_in_slices(inference, into);
  };
  infer(std::vector<bool>(shown_ == ShownLabels::none ? task_->dataset.nodes() : 0), prediction);
  if (shown_ != ShownLabels::by_node) return;
  for (const LabelView& view : label_views(*prepared_)) {
    Prediction other;
    infer(view.shown, other);
    take_view(view, other, prediction);
  }
}

Prediction predict(const Model& model, const Dataset& dataset, const PredictOptions& options) {
  check(model);
  validate(dataset);
  const std::optional<Dataset> migrated = with_listed_degrees(dataset, model, feature_count(model));
  return Predictor(migrated ? *migrated : dataset, options)(model);
}

}  // namespace cugat
