// What `predict` computes, apart from where it is written.
#pragma once

#include "host/cli/console.h"
#include "host/cli/flags.h"
#include "host/cli/report/report.h"

namespace cugat::cli {

struct Predicted {
  Model model;
  Dataset dataset;
  Coo pairs;    ///< Those of --pairs. The prediction's first pair logits are theirs.
  int top = 0;  ///< That of --top, but no more than the nodes.
  ReportPlan report;
  Prediction prediction;
};

/// Reads the model and the data, and computes what the command's outputs need. It writes no file.
Predicted make_prediction(const PredictCommand& command, Console& console);

}  // namespace cugat::cli
