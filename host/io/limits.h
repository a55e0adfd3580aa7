// The limits on input that docs/data.md states.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "kernels/base/runtime/limits.h"

namespace cugat {

inline constexpr Index kMaxIndex = std::numeric_limits<Index>::max();
inline constexpr std::size_t kMaxLineBytes = 32 << 20;
inline constexpr std::size_t kMaxColumns = 1 << 20;
inline constexpr std::int64_t kMaxFeatures = 1 << 24;
inline constexpr std::int64_t kMaxClasses = 1 << 16;
/// Of a column. Past the commonest kMaxCategories, only those that recur are kept.
inline constexpr std::size_t kMaxCategories = 128, kMaxRareCategories = 1 << 14;
/// The words and pieces of words of a column of text.
inline constexpr std::size_t kMaxTerms = 1 << 14, kMaxEdgeTerms = 64;
inline constexpr std::size_t kMaxWordBytes = 64;
/// Of a column with more, a sample of this size chooses the terms, and they are whole words.
inline constexpr std::size_t kMaxStudiedTextBytes = 8 << 20;
/// Also of the features that they become.
inline constexpr std::int64_t kMaxEdgeColumns = 1000;
/// Edges outnumber nodes, and their inputs are dense.
inline constexpr std::size_t kMaxEdgeCategories = 32;
inline constexpr std::size_t kMaxListItems = 1 << 14;
inline constexpr std::size_t kMaxTables = 256;
inline constexpr std::size_t kMaxKeysInTable = 64;
inline constexpr std::size_t kMaxSchemaBytes = 1 << 20;
inline constexpr std::size_t kMaxCategoryBytes = 200;
inline constexpr std::int64_t kMaxUnseenNodes = 1 << 22;
inline constexpr std::size_t kMaxDimensions = 8;
inline constexpr std::size_t kMaxJsonDepth = 32;
inline constexpr std::size_t kMaxPickleInstructions = 1 << 23;
inline constexpr std::uint64_t kMaxSafetensorsHeaderBytes = 100'000'000;
inline constexpr std::int64_t kMaxDownloadBytes = 256 << 20;
/// Compressed data may expand kMaxExpansion times, or to its allowance if that is more. A gzip file
/// gets less, since it shows its size only as it is parsed.
inline constexpr std::uint64_t kMaxExpansion = 500;
inline constexpr std::uint64_t kArrayAllowanceBytes = 256 << 20;
inline constexpr std::uint64_t kStreamAllowanceBytes = 16 << 20;

/// Makes room for `more` elements. Throws Error if the memory is not there, since the system would
/// grant it and kill the process later.
template <class Container>
void make_room(Container& container, std::size_t more) {
  if (more <= container.capacity() - container.size()) return;
  constexpr double kWorthAsking = 16 << 20;
  const std::size_t added = std::max(more, container.size());
  const double bytes = static_cast<double>(added) * sizeof(typename Container::value_type);
  if (bytes > kWorthAsking) require_memory("the data", bytes, free_host_bytes());
  container.reserve(container.size() + added);
}

template <class Container>
inline void append(Container& container, typename Container::value_type value) {
  if (container.size() == container.capacity()) make_room(container, 1);
  container.push_back(std::move(value));
}

template <class Container>
void extend(Container& container, const Container& more) {
  make_room(container, more.size());
  container.insert(container.end(), more.begin(), more.end());
}

}  // namespace cugat
