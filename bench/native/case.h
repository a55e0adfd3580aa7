#pragma once

#include <string>
#include <vector>

#include "bench/native/inputs.h"
#include "bench/native/rig.h"

namespace cugat::bench {

/// Something that has been verified, ready to be timed. A figure that does not apply is zero.
struct Trial {
  Action action;  ///< Keeps alive what it works on.
  double edges = 0;
  double bytes = 0;  ///< By the model of bench/results/kernels.md.
  double peak_bytes = 0;
  double plan_seconds = 0;
  /// If set, the action is a whole task that waits for its end. Each of this many samples is then
  /// one call, on the host's clock.
  int whole_runs = 0;
  Engine* backend = nullptr;      ///< The one that the action uses, if not the rig's.
  std::vector<GraphSize> graphs;  ///< The CUDA graphs that the action launches.
};

struct Case {
  std::string name;
  bool quick = false;      ///< In the one-minute selection.
  bool generated = false;  ///< Its data is not real.
  /// Throws Skip if the case cannot run here, and Error if its result is wrong.
  std::function<Trial()> prepare;
};

/// How many of an input's cases are quick ones.
enum class Selection { none, headline, broad };

struct Choice {
  std::shared_ptr<Input> input;
  Selection selection = Selection::none;
};

/// One layer over every shape, precision and contender, and each of its kernels.
void add_layer_cases(std::vector<Case>& cases, const Rig& rig, const std::vector<Choice>& graphs,
                     bool scaling);
/// One epoch of the data's recipe, each of its steps, and many seeds to their early stop.
void add_training_cases(std::vector<Case>& cases, const Rig& rig, const std::vector<Choice>& sets);
/// One sampled step of the general recipe. The last of an epoch also validates.
Case sampled_case(const Rig& rig, const std::shared_ptr<Input>& input);

// These two are made small if they will only be verified.
/// The copy that bandwidths are compared with.
Case copy_case(const Rig& rig, bool small);
Case load_case(bool small);

}  // namespace cugat::bench
