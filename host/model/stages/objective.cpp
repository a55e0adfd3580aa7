#include "host/model/stages/stages.h"

namespace cugat {
namespace {

void emit_loss(PassBuilder& pass, const Activations& logits) {
  if (const auto& ranking = pass.batch.ranking) {
    ScorerLoss loss = ranking->scorer;
    loss.scores = logits.values;
    loss.gradient = logits.gradient;
    loss.schedule = pass.options.schedule;
    return pass.forward(loss);
  }
  Loss loss = pass.batch.loss;
  loss.scored.logits = logits.values;
  loss.shown = pass.shown_labels();
  if (loss.shown.rate > 0) loss.scored.terms *= loss.shown.rate;  // The share that is hidden.
  loss.gradient = logits.gradient;
  loss.gradient_rows = logits.rows;
  loss.schedule = pass.options.schedule;
  loss.batch = pass.options.batch;
  pass.forward(loss);
}

void emit_validation(PassBuilder& pass, const Activations& logits) {
  if (std::optional<StoreRows> store = pass.batch.stored_logits) {
    store->columns = logits.columns();
    store->input = logits.values;
    return pass.forward(*store);
  }
  Validate metrics = pass.batch.validation;
  metrics.scored.logits = logits.values;
  for (const Operation& op :
       validation_operations(metrics, pass.batch.negatives, pass.options.schedule))
    pass.forward(op);
}

}  // namespace

std::vector<Operation> validation_operations(Validate metrics, Index negatives,
                                             const Schedule& schedule) {
  metrics.schedule = schedule;
  if (schedule.select != Selection::roc_auc && schedule.select != Selection::lists)
    return {metrics};
  float* result = schedule.state != nullptr ? &schedule.state->roc_auc : nullptr;
  return {RocAuc{metrics.scored, negatives, result}, metrics};
}

Stage objective_stage() {
  return {"loss", [](PassBuilder& pass, const Activations& logits) {
            if (pass.options.purpose == Purpose::train) emit_loss(pass, logits);
            if (pass.options.purpose == Purpose::validate) emit_validation(pass, logits);
            return logits;
          }};
}

}  // namespace cugat
