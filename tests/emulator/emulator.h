// What tests can set and observe on the emulated device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>

namespace cugat::emulator {

/// The order in which blocks, warps, lanes and the branches of a graph take their turns.
enum class Schedule { forward, reversed, random };

/// The whole number in an environment variable, or `otherwise` if it is not set.
std::int64_t from_environment(const char* name, std::int64_t otherwise);

struct Settings {
  Schedule schedule = Schedule::random;
  std::uint32_t seed = 1;
  /// cudaMalloc refuses to go past it.
  std::size_t total_memory = from_environment("CUGAT_EMULATED_MEMORY", std::int64_t{8} << 30);
  /// Host memory counts as device memory, and work runs as soon as it is submitted, so that arrays
  /// which the emulator did not allocate can be used. Starts on if $CUGAT_EMULATED_UNIFIED is set.
  bool unified_memory = false;
  /// If not, every launch fails, as on a GPU of an architecture that the build left out.
  bool has_kernel_image = true;
  /// SpGEMM refuses to form more intermediate products. cuSPARSE counts them in 32 bits.
  std::int64_t max_spgemm_products = std::numeric_limits<std::int32_t>::max();
  /// A cusparseSpMMAlg_t that runs, but spoils a capture; -1 for none.
  std::int64_t uncapturable_spmm = from_environment("CUGAT_EMULATED_UNCAPTURABLE_SPMM", -1);
  /// The newest CUDA that the driver supports, such as 12020 for 12.2; 0 for the toolkit's own.
  int driver_version = 0;
  /// Such as 75 for sm_75.
  int architecture = 90;
  /// The older architecture whose PTX it runs, for want of machine code; 0 for none.
  int ptx_architecture = 0;
  /// Device memory that each cuBLAS handle holds.
  std::size_t cublas_handle_bytes = 0;
  /// Device memory that cuBLAS's code takes at the first product, until the settings change.
  std::size_t cublas_code_bytes = 0;
};

Settings settings();
/// Work that is still queued runs under the new settings.
void configure(const Settings& settings);

/// Applies settings until it is destroyed.
class ScopedSettings {
 public:
  explicit ScopedSettings(const Settings& scoped) { configure(scoped); }
  ScopedSettings(const ScopedSettings&) = delete;
  ScopedSettings& operator=(const ScopedSettings&) = delete;
  ~ScopedSettings() { configure(previous_); }

 private:
  Settings previous_ = settings();
};

/// Totals since the process began. Captured work counts each time its graph is launched.
struct Counters {
  std::int64_t launches = 0;  ///< Kernels; a cuBLAS or cuSPARSE operation is one.
  std::int64_t copies = 0;
  std::int64_t memsets = 0;
  std::int64_t graph_launches = 0;
  std::int64_t allocations = 0;
  std::int64_t synchronizations = 0;

  // What shows that a variant ran. Instructions count for each lane, once they have run.
  std::int64_t dependent_launches = 0;
  std::int64_t prefetches = 0;
  std::int64_t async_copies = 0;
  std::int64_t streaming_stores = 0;
  std::int64_t tensor_products = 0;
  std::int64_t persisting_marks = 0;
  std::int64_t persisting_lines = 0;  ///< That are still marked.
};

Counters counters();

/// The first rule broken since the last call, or "". It was also printed to standard error. A fault
/// in running work makes every later call fail, as on a GPU, until it is taken here.
std::string take_fault();

}  // namespace cugat::emulator
