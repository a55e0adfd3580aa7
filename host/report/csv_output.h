// The tables of docs/cli.md. Rows follow the order of the input.
#pragma once

#include <ostream>

#include "cugat/fit.h"

namespace cugat {

void write_predictions(std::ostream& stream, const Dataset& dataset, std::string_view id_column,
                       Task task, const Prediction& prediction);

void write_pooling_weights(std::ostream& stream, const Dataset& dataset,
                           const Prediction& prediction);

void write_pair_scores(std::ostream& stream, const PredictResult& result);

void write_top_neighbours(std::ostream& stream, const PredictResult& result);

void write_attention(std::ostream& stream, const Dataset& dataset, const Model& model,
                     const Prediction& prediction);

}  // namespace cugat
