// The page of --report: one file, with no script and nothing to fetch.
#pragma once

#include <optional>
#include <ostream>

#include "cugat/trainer.h"
#include "host/cli/flags.h"
#include "host/model/sizes.h"
#include "host/train/baselines.h"

namespace cugat::cli {

struct Report {
  const Dataset& dataset;
  const Model& model;
  const Prediction& prediction;  ///< With its attention.
  const TrainResult* training;   ///< Null for `predict`.
  std::optional<Index> node;     ///< Whose neighbourhood to draw; unset to let the report choose.
  std::optional<Baselines> baselines;
  std::vector<Index> heads = attention_heads(model);  ///< Of each layer.
};

/// The node of --report-node, if it was given. Throws Error if the data has no such id.
std::optional<Index> find_report_node(const Dataset& dataset, const ReportFlags& flags);

void write_report(std::ostream& stream, const Report& report);

}  // namespace cugat::cli
