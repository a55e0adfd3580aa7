// A matrix from which batches gather rows, wherever there is room for it.
#pragma once

#include <span>
#include <vector>

#include "kernels/base/runtime/engine.h"

namespace cugat {

/// Device memory to leave for what the libraries allocate once they are used, and for rounding.
inline constexpr std::size_t kLibraryBytes = 40 << 20;

/// A buffer on the device if it takes at most half of the free memory, or else pinned on the host.
struct PlacedBytes {
  PlacedBytes() = default;
  PlacedBytes(Engine& engine, std::size_t bytes);

  bool on_host = false;  ///< Never on the CPU.
  Buffer<std::byte> buffer;
};

class StoredMatrix {
 public:
  /// For each column: scaled = (value - mean) x factor.
  struct Scale {
    std::vector<float> mean, factor;
  };

  StoredMatrix() = default;
  /// Keeps a copy of the values, in 16 bits if `half`.
  StoredMatrix(Engine& engine, std::span<const float> values, Index columns, bool half = false);
  /// The same for values that are yet to be scaled. The CPU makes no copy of these unless `half`,
  /// so they must outlive the matrix.
  StoredMatrix(Engine& engine, std::span<const float> values, const Scale& scale, bool half);

  const RowStore& store() const { return store_; }
  bool on_host() const { return rows_.on_host; }
  /// Moves the rows to pinned host memory, to make room on a GPU.
  void move_to_host(Engine& engine);

  /// If the matrix is on the host, keeps on the device as many of the rows with the highest `uses`
  /// as `bytes` hold. Returns their share of the rows.
  double cache(Engine& engine, std::span<const Index> uses, std::size_t bytes);

 private:
  void copy(Engine& engine, std::span<const float> values, const Scale& scale);

  RowStore store_;
  PlacedBytes rows_;
  Buffer<std::byte> cache_;
  Buffer<Index> cache_slots_;
  Buffer<float> mean_, factor_;
};

}  // namespace cugat
