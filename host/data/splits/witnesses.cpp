#include "host/data/splits/witnesses.h"

#include <algorithm>
#include <unordered_map>

#include "host/data/labels.h"
#include "host/data/splits/contents.h"
#include "host/io/limits.h"
#include "host/io/strings.h"

namespace cugat {
namespace {

constexpr std::size_t kWitnesses = 32;

}  // namespace

std::map<std::string, std::uint64_t> choose_witnesses(const Dataset& dataset) {
  const std::vector<std::uint64_t> hashes = hash_items(dataset);
  std::vector<std::pair<std::uint64_t, Index>> ranked;
  for (Index item = 0; item < dataset.items(); ++item) {
    if (is_labelled(dataset, item)) append(ranked, {hashes[item], item});
  }
  std::ranges::sort(ranked);
  std::map<std::string, std::uint64_t> witnesses;
  for (std::size_t at = 0; at < ranked.size() && witnesses.size() < kWitnesses; ++at) {
    const auto [hash, item] = ranked[at];
    if ((at == 0 || ranked[at - 1].first != hash) &&
        (at + 1 == ranked.size() || ranked[at + 1].first != hash))
      witnesses[composed(dataset.item_id(item))] = hash;
  }
  return witnesses;
}

bool were_renamed(const std::map<std::string, std::uint64_t>& witnesses, const Dataset& dataset) {
  if (witnesses.empty()) return false;
  enum class Found { no, elsewhere, in_place };
  std::unordered_map<std::uint64_t, std::pair<std::string_view, Found>> sought;
  for (const auto& [id, hash] : witnesses) sought[hash] = {id, Found::no};
  const std::vector<std::uint64_t> hashes = hash_items(dataset);
  for (Index item = 0; item < dataset.items(); ++item) {
    const auto match = sought.find(hashes[item]);
    if (match == sought.end()) continue;
    auto& [id, found] = match->second;
    found =
        std::max(found, composed(dataset.item_id(item)) == id ? Found::in_place : Found::elsewhere);
  }
  const auto count = [&](Found where) {
    return std::ranges::count_if(sought,
                                 [&](const auto& each) { return each.second.second == where; });
  };
  return count(Found::elsewhere) > count(Found::in_place);
}

}  // namespace cugat
