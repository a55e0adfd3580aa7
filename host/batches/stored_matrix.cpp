#include "host/batches/stored_matrix.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "host/model/lists.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/half.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

constexpr std::size_t kStagedBytes = 1 << 24;
constexpr float kMaxHalf = 65504;

}  // namespace

PlacedBytes::PlacedBytes(Engine& engine, std::size_t bytes)
    : on_host(!engine.on_cpu() && bytes > engine.free_bytes() / 2) {
  if (engine.on_cpu())
    require_memory("holding the graph's rows", static_cast<double>(bytes), engine.free_bytes());
  buffer = on_host ? engine.allocate_on_host(bytes) : engine.allocate<std::byte>(bytes);
}

StoredMatrix::StoredMatrix(Engine& engine, std::span<const float> values, Index columns, bool half)
    : store_{columns, half} {
  copy(engine, values, {});
}

StoredMatrix::StoredMatrix(Engine& engine, std::span<const float> values, const Scale& scale,
                           bool half)
    : store_{static_cast<Index>(scale.mean.size()), half, values.data()} {
  if (half || !engine.on_cpu()) copy(engine, values, scale);
  if (half) return;
  mean_ = engine.upload(scale.mean);
  factor_ = engine.upload(scale.factor);
  store_.mean = mean_.data();
  store_.factor = factor_.data();
}

/// Only what becomes 16 bits is scaled here, since 16 bits could not hold it unscaled.
void StoredMatrix::copy(Engine& engine, std::span<const float> values, const Scale& scale) {
  rows_ = {engine, values.size() * (store_.half ? sizeof(Float16) : sizeof(float))};
  store_.rows = rows_.buffer.data();
  store_.on_host = on_host();
  const auto write = [&](std::size_t offset, const void* data, std::size_t bytes) {
    if (!on_host()) return engine.copy_to_device(rows_.buffer.data() + offset, data, bytes);
    std::memcpy(rows_.buffer.data() + offset, data, bytes);
  };
  if (!store_.half) return write(0, values.data(), values.size_bytes());

  std::vector<Float16> staged;
  for (std::size_t at = 0, column = 0; at < values.size(); ++at) {
    float value = values[at];
    if (!scale.mean.empty()) {
      value = std::isnan(value) ? 0 : (value - scale.mean[column]) * scale.factor[column];
      if (++column == scale.mean.size()) column = 0;
    }
    if (std::abs(value) > kMaxHalf) {
      fail("a feature is ", value, ", and 16 bits hold at most ", kMaxHalf,
           "; normalise the features");
    }
    staged.push_back(static_cast<Float16>(value));
    if (staged.size() * sizeof(Float16) < kStagedBytes && at + 1 < values.size()) continue;
    write((at + 1 - staged.size()) * sizeof(Float16), staged.data(),
          staged.size() * sizeof(Float16));
    staged.clear();
  }
}

void StoredMatrix::move_to_host(Engine& engine) {
  if (on_host() || engine.on_cpu() || rows_.buffer.size() == 0) return;
  Buffer<std::byte> pinned = engine.allocate_on_host(rows_.buffer.size());
  engine.copy_to_host(pinned.data(), rows_.buffer.data(), pinned.size());
  rows_.buffer = std::move(pinned);
  store_.rows = rows_.buffer.data();
  store_.on_host = rows_.on_host = true;
}

double StoredMatrix::cache(Engine& engine, std::span<const Index> uses, std::size_t bytes) {
  if (!on_host()) return 1;
  const std::size_t row_bytes = rows_.buffer.size() / uses.size();
  const std::size_t count =
      std::min((bytes - std::min(bytes, uses.size_bytes())) / row_bytes, uses.size());
  if (count == 0) return 0;
  std::vector<Index> order =
      ordered_by(static_cast<Index>(uses.size()), [&](Index row) { return -uses[row]; });

  cache_ = engine.allocate<std::byte>(count * row_bytes);
  std::vector<Index> slots(uses.size(), -1);
  std::vector<std::byte> staged;
  for (std::size_t slot = 0; slot < count; ++slot) {
    slots[order[slot]] = static_cast<Index>(slot);
    const std::byte* row = rows_.buffer.data() + order[slot] * row_bytes;
    staged.insert(staged.end(), row, row + row_bytes);
    if (staged.size() < kStagedBytes && slot + 1 < count) continue;
    engine.copy_to_device(cache_.data() + (slot + 1) * row_bytes - staged.size(), staged.data(),
                          staged.size());
    staged.clear();
  }
  cache_slots_ = engine.upload(slots);
  store_.cache = cache_.data();
  store_.cache_slots = cache_slots_.data();
  return static_cast<double>(count) / static_cast<double>(uses.size());
}

}  // namespace cugat
