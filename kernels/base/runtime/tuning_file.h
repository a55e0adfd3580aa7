// The file in the user's cache that holds the variants chosen for one card, driver and build:
//
//   card NVIDIA H100 80GB HBM3, sm_90, 132 SMs
//   driver 580.65.06, CUDA 13.0
//   build 6f1c0a9d2b7e
//   variants dependent_launch,async_gathers
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>

#include "kernels/base/runtime/tuning.h"

namespace cugat {

struct Card {
  std::string name;
  std::string driver;
  int architecture = 0;  ///< Such as 90 for sm_90.
  int multiprocessors = 0;
  std::size_t l2_bytes = 0;
  bool emulated = false;
};

/// The current CUDA device. In kernels/cuda.
Card cuda_card();

/// A digest of the kernels' sources, the toolkit's version and the architectures. All programs that
/// are built from the same share it.
extern const char* const kKernelBuild;

/// Such as "NVIDIA H100 80GB HBM3, sm_90, 132 SMs".
std::string card_title(const Card& card);
/// Empty if the user has no cache.
std::filesystem::path tuning_path(const Card& card);
std::string tuning_file_text(const Card& card, const Tuning& tuning);
/// Empty if the file is absent or damaged.
std::optional<Tuning> read_tuning_file(const Card& card);

}  // namespace cugat
