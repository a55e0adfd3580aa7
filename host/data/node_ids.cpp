#include "host/data/node_ids.h"

#include <algorithm>
#include <array>
#include <limits>

#include "host/io/limits.h"

namespace cugat {
namespace {

/// `values_` may be this many times as long as there are nodes.
constexpr std::size_t kMaxValuesPerNode = 8;
constexpr std::size_t kMaxValueDigits = 9;
/// Enough to keep the memory busy, and few enough that what was fetched is still in the cache.
constexpr std::size_t kLookupsAtOnce = 128;

std::uint32_t hash_of_id(std::string_view id) {
  return static_cast<std::uint32_t>(std::hash<std::string_view>()(id));
}

/// The value of an id in plain digits. That of any other is past the end of `values_`.
inline std::size_t value_of_id(std::string_view id) {
  constexpr std::size_t kNone = std::numeric_limits<std::size_t>::max();
  if (id.empty() || id.size() > kMaxValueDigits || (id[0] == '0' && id.size() > 1)) return kNone;
  std::size_t value = 0;
  for (const char digit : id) {
    if (digit < '0' || digit > '9') return kNone;
    value = 10 * value + (digit - '0');
  }
  return value;
}

}  // namespace

inline std::size_t NodeIds::probe(std::size_t place, std::uint32_t hash) const {
  const std::size_t mask = slots_.size() - 1;
  for (place &= mask; slots_[place].node >= 0 && slots_[place].hash != hash;)
    place = (place + 1) & mask;
  return place;
}

inline bool NodeIds::holds(const Slot& slot, std::string_view id) const {
  return slot.node >= 0 && std::string_view(bytes_).substr(slot.start).starts_with(id) &&
         bytes_[slot.start + id.size()] == '\0';
}

std::size_t NodeIds::place_of(std::string_view id, std::uint32_t hash) const {
  std::size_t place = probe(hash, hash);
  while (slots_[place].node >= 0 && !holds(slots_[place], id)) place = probe(place + 1, hash);
  return place;
}

std::optional<Index> NodeIds::find(std::string_view id) const {
  Index node = by_value(value_of_id(id));
  if (node < 0) node = slots_[place_of(id, hash_of_id(id))].node;
  if (node >= 0) return node;
  const std::string plain = plain_id(composed(id));
  return plain == id ? std::nullopt : find(plain);
}

void NodeIds::find_many(std::span<const std::string_view> ids, std::vector<Index>& nodes) const {
  nodes.resize(ids.size());
  std::array<std::size_t, kLookupsAtOnce> keys, hashed, places;
  for (std::size_t first = 0; first < ids.size(); first += kLookupsAtOnce) {
    const std::size_t count = std::min(kLookupsAtOnce, ids.size() - first);
    for (std::size_t at = 0; at < count; ++at) {
      keys[at] = value_of_id(ids[first + at]);
      if (keys[at] < values_.size()) __builtin_prefetch(&values_[keys[at]]);
    }
    std::size_t left = 0;
    for (std::size_t at = 0; at < count; ++at) {
      nodes[first + at] = by_value(keys[at]);
      if (nodes[first + at] >= 0) continue;
      hashed[left] = first + at;
      places[left] = hash_of_id(ids[first + at]);
      __builtin_prefetch(&slots_[places[left++] & (slots_.size() - 1)]);
    }
    for (std::size_t at = 0; at < left; ++at) {
      places[at] = probe(places[at], static_cast<std::uint32_t>(places[at]));
      __builtin_prefetch(bytes_.data() + slots_[places[at]].start);
    }
    for (std::size_t at = 0; at < left; ++at) {
      const Slot& slot = slots_[places[at]];
      if (holds(slot, ids[hashed[at]])) nodes[hashed[at]] = slot.node;
    }
  }
}

Index NodeIds::add(std::string_view id) {
  const std::size_t value = value_of_id(id);
  if (by_value(value) >= 0) return values_[value];
  std::string respelled;
  if (!is_ascii(id)) id = respelled = composed(id);
  if (2 * hashed_ == slots_.size()) grow();
  const std::uint32_t hash = hash_of_id(id);
  Slot& slot = slots_[place_of(id, hash)];
  Index node = slot.node;
  if (node < 0) {
    node = size_;
    size_ = checked_index(std::int64_t{size_} + 1, "nodes");
  }
  if (value < std::max(values_.size(), kMaxValuesPerNode * size_)) {
    if (value >= values_.size()) values_.resize(value + 1, -1);
    values_[value] = node;
  } else if (slot.node < 0) {
    make_room(bytes_, id.size() + 1);
    slot = {bytes_.size(), hash, node};
    bytes_.append(id).push_back('\0');
    ++hashed_;
  }
  return node;
}

void NodeIds::grow() {
  std::vector<Slot> larger;
  make_room(larger, 2 * slots_.size());
  larger.resize(2 * slots_.size());
  for (const Slot& slot : slots_) {
    if (slot.node < 0) continue;
    std::size_t place = slot.hash & (larger.size() - 1);
    while (larger[place].node >= 0) place = (place + 1) & (larger.size() - 1);
    larger[place] = slot;
  }
  slots_ = std::move(larger);
}

}  // namespace cugat
