// Joining the runs of several seeds into one.
#pragma once

#include "cugat/trainer.h"

namespace cugat {

inline int seed_count(const TrainOptions& options) { return options.runs * options.ensemble; }

/// A run that has ended, with the parameters that it kept.
struct KeptRun {
  Run run;
  Model model;
  double score = 0;  ///< See kept_score.
};

/// The ensemble of these runs, in the order of their seeds. It is finished only if it has
/// all that were `planned`. A run that was cut short is left out if any other has finished.
KeptRun join_runs(std::vector<KeptRun> members, int planned);

/// One member of an ensemble as a model of its own.
Model member_alone(Model ensemble, std::size_t member);

}  // namespace cugat
