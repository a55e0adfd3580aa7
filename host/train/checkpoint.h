// A run's state in a file, which is also a model file that holds the kept parameters.
#pragma once

#include <filesystem>

#include "host/config/option.h"
#include "host/train/session.h"

namespace cugat {

struct Checkpoint {
  TrainOptions options;  ///< The seed, the recipe, and what else decides the bits.
  Model model;
  Continuation continuation{.renumbers = false};
  std::uint32_t data_checksum = 0;
  Snapshot snapshot;
  Json imposed;   ///< Options that hold for the rest of the run, whatever is asked for.
  Tuning tuning;  ///< The file keeps only the choices that change rounding.
};

std::uint32_t checksum(const Dataset& dataset);
void save_checkpoint(const Checkpoint& checkpoint, const std::filesystem::path& path);
Checkpoint load_checkpoint(const std::filesystem::path& path);

/// Throws Error if the file holds a run that could go on. `option` is what would replace it.
void refuse_to_replace_unfinished(const std::filesystem::path& path, const char* option);
/// Throws Error if TrainOptions::checkpoint cannot be written, or would replace another run.
void check_checkpoint_file(const TrainOptions& options);

/// `execution`, with the checkpoint's variants that change rounding, and the card's usual ones for
/// the rest. If it names variants itself, those stand.
Execution continuing(const Checkpoint& checkpoint, Execution execution);

/// Throws Error, naming the difference, unless these options and data continue the checkpoint.
void check_continues(const Checkpoint& checkpoint, const TrainOptions& options,
                     std::uint32_t data_checksum);

}  // namespace cugat
