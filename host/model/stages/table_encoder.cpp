// The encoders of all tables: one grouped product of the dense inputs, and one sparse projection of
// the wide tables' features.
#include "host/model/stages/projection.h"
#include "host/model/stages/stages.h"
#include "host/model/tables/table_plan.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

float* dropped_features(PassBuilder& pass, const Dropout& dropout) {
  const TableBatch& batch = *pass.batch.tables;
  if (dropout.rate == 0) return batch.features;
  // The sets' matrices differ in width, so the mask is drawn as if over rows of one pack each.
  const Index packs = checked_index(batch.plan->sets.back().features / kWidthMultiple, "inputs");
  float* dropped = pass.saved(packs, kWidthMultiple);
  pass.forward(
      Activate{packs, kWidthMultiple, batch.features, {.activated = dropped, .dropout = dropout}});
  return dropped;
}

Activations encode_tables(PassBuilder& pass, const TableTensors& tensors) {
  const TableBatch& batch = *pass.batch.tables;
  const GroupedPlan& products = *batch.plan->encoder;
  const Index rows = batch.plan->rows();
  const Activations output = pass.output(rows, tensors.heads, {});
  const Index columns = output.columns();
  const float rate = pass.options.dropout.input;

  GroupArrays arrays;
  arrays.arrays[TablePlan::kFeatures] =
      dropped_features(pass, pass.dropout(rate, 0, DropoutSite::feature));
  arrays.arrays[TablePlan::kContext] = batch.context;
  arrays.arrays[TablePlan::kOwn] = output.values;
  arrays.arrays[TablePlan::kOwn + GroupArrays::kCount] = output.gradient;
  pass.forward(products.forward(pass.options.parameters, arrays));

  // The labelled table's rows come first.
  const Index labelled = batch.plan->sets[1].first_row;
  SideProduct labels{labelled, padded(tensors.label_inputs), columns, nullptr, tensors.labels};
  if (tensors.labels) {
    labels.input = visible_labels(pass, labelled, labels.inputs);
    pass.forward(Multiply{.rows = labelled,
                          .columns = columns,
                          .depth = labels.inputs,
                          .left = labels.input,
                          .right = pass.value(tensors.labels),
                          .product = output.values,
                          .accumulate = true});
  }

  Activations wide;
  Projected of_wide{.rows = rows, .heads = 1, .width = columns};
  if (tensors.sparse) {
    wide.sparse =
        OnGraph{pass.batch.sparse_inputs->view,
                SparseInput{pass.batch.inputs, pass.dropout(rate, 0, DropoutSite::input)}};
    of_wide.projected = of_wide.values = pass.temporary(rows, columns);
    project(pass, wide, tensors.sparse, of_wide);
  }
  const Epilogue epilogue{.activated = output.values,
                          .residual = of_wide.projected,
                          .activation = Activation::relu,
                          .dropout = pass.dropout({&DropoutRates::block, 1}),
                          .gradient = output.gradient};
  pass.forward(Activate{rows, columns, output.values, epilogue});
  if (!pass.training()) return output;

  pass.backward(ActivateBackward{rows, columns, epilogue});
  pass.backward(products.weight_gradient(pass.options.gradients, arrays));
  if (tensors.sparse) project_backward(pass, wide, tensors.sparse, of_wide, output.gradient);
  if (tensors.labels) labels.backward(pass, output.gradient, nullptr);
  return output;
}

}  // namespace

Stage table_encoder_stage(std::shared_ptr<const TableTensors> tensors) {
  return {"encoder",
          [tensors = std::move(tensors)](PassBuilder& pass, const Activations& /*none*/) {
            return encode_tables(pass, *tensors);
          }};
}

}  // namespace cugat
