#include "host/model/stages/stages.h"

namespace cugat {
namespace {

void emit_loss(PassBuilder& pass, const Flow& logits) {
  Loss loss = pass.batch.answers.loss(logits.values);
  loss.shown = pass.shown_labels();
  if (loss.shown.rate > 0) loss.scored.terms *= loss.shown.rate;  // The share that is hidden.
  loss.gradient = logits.gradient;
  loss.gradient_rows = logits.rows;
  loss.schedule = pass.options.schedule;
  loss.batch = pass.options.batch;
  pass.forward(loss);
}

void emit_validation(PassBuilder& pass, const Flow& logits) {
  const Answers& answers = pass.batch.answers;
  Validate validate = answers.validation(logits.values);
  validate.schedule = pass.options.schedule;
  if (validate.schedule.select == Selection::roc_auc) {
    RunState* state = validate.schedule.state;
    pass.forward(
        RocAuc{validate.scored, answers.negatives(), state != nullptr ? &state->roc_auc : nullptr});
  }
  pass.forward(validate);
}

}  // namespace

Stage objective_stage() {
  return {"loss", [](PassBuilder& pass, const Flow& logits) {
            if (pass.options.purpose == Purpose::train) emit_loss(pass, logits);
            if (pass.options.purpose == Purpose::validate) emit_validation(pass, logits);
            return logits;
          }};
}

}  // namespace cugat
