#include "host/model/answers.h"
#include "host/model/stages/stages.h"

namespace cugat {
namespace {

void emit_loss(PassBuilder& pass, const Flow& logits) {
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

void emit_validation(PassBuilder& pass, const Flow& logits) {
  Validate figures = pass.batch.validation;
  figures.scored.logits = logits.values;
  for (const Operation& op : judging(figures, pass.batch.negatives, pass.options.schedule))
    pass.forward(op);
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
