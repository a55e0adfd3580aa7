// The results of `train`, for people.
#pragma once

#include "host/report/console.h"
#include "host/tasks/prediction_task.h"

namespace cugat {

/// Says which heuristics did better than the model by the headline; empty if none did.
std::string winning_heuristics(const FitResult& fit, const PredictionTask& task);

void print_summary(const FitResult& fit, const PredictionTask& task, Console& console);

/// Such as "2 of 10 folds" or "3 of 5 runs" after an interruption; empty if nothing is missing.
std::string shortfall(const FitResult& fit);

inline const char* split_noun(const FitResult& fit) { return fit.folds ? "fold" : "split"; }

}  // namespace cugat
