// Splitting molecules so that no scaffold, or no compound, is in two parts. Scaffolds differ widely
// in size, so the parts are filled by count, where other splits give each group its own chance.
#include <map>
#include <set>

#include "host/data/labels.h"
#include "host/data/splits/splits.h"
#include "host/io/download.h"

namespace cugat {
namespace {

/// A held-out part takes one molecule in this many.
constexpr std::int64_t kMoleculeShares = 10;

struct Family {
  std::vector<Index> graphs;
  std::uint64_t draw = 0;
  Split part = Split::train;

  std::int64_t size() const { return std::ssize(graphs); }
};

/// The labelled graphs by their keys, in an order that follows from the keys and the seed alone.
std::vector<Family> gather_families(const Names& keys, const Dataset& dataset, std::uint64_t seed) {
  std::map<std::string_view, Family> by_key;
  for (Index graph = 0; graph < dataset.items(); ++graph) {
    if (is_labelled(dataset, graph)) by_key[keys[graph]].graphs.push_back(graph);
  }
  std::vector<Family> families;
  for (auto& [key, family] : by_key) {
    family.draw = draw_of(key, seed);
    families.push_back(std::move(family));
  }
  std::ranges::stable_sort(families, {}, &Family::draw);
  return families;
}

std::int64_t count_training(const std::vector<Family>& families) {
  std::int64_t count = 0;
  for (const Family& family : families) count += family.part == Split::train ? family.size() : 0;
  return count;
}

/// Moves about `wanted` graphs from training to `part`. Returns whether it found half of those.
bool hold_out_families(Split part, std::int64_t wanted, std::vector<Family>& families) {
  std::int64_t held = 0, left = count_training(families);
  const auto take = [&](Family& family, std::int64_t room) {
    if (family.part != Split::train || family.size() > std::min(room, left / 2)) return;
    family.part = part;
    held += family.size();
    left -= family.size();
  };
  // A score should not rest on one scaffold, so large ones come only if the small are too few.
  for (Family& family : families) take(family, std::min((wanted + 1) / 2, wanted - held));
  for (std::int64_t room = wanted; 2 * held < wanted && room < 2 * left; room *= 2) {
    for (Family& family : families) take(family, 2 * held < wanted ? room : 0);
  }
  return 2 * held >= wanted;
}

std::int64_t share_to_hold_out(const std::vector<Family>& families) {
  return std::max<std::int64_t>(count_training(families) / kMoleculeShares, 1);
}

bool split_families(std::vector<Family>& families) {
  const std::int64_t wanted = share_to_hold_out(families);
  const bool tests = hold_out_families(Split::test, wanted, families);
  return hold_out_families(Split::validation, wanted, families) && tests;
}

/// The largest families come first, and each goes to the fold that is then the smallest.
void fold_families(const SplitRequest& request, std::vector<Family>& families) {
  std::ranges::stable_sort(families, std::greater(), &Family::size);
  std::set<std::pair<std::int64_t, int>> folds;
  for (int fold = 0; fold < request.folds; ++fold) folds.emplace(0, fold);
  for (Family& family : families) {
    const auto [size, fold] = folds.extract(folds.begin()).value();
    folds.emplace(size + family.size(), fold);
    family.part = fold == request.index ? Split::test : Split::train;
    family.draw = split_mix(family.draw, request.index);  // Each fold validates on others.
  }
  std::ranges::stable_sort(families, {}, &Family::draw);
  hold_out_families(Split::validation, share_to_hold_out(families), families);
}

/// It holds for any order, ids and spellings of the rows.
std::string digest_of_compounds(const Reading& reading) {
  std::set<std::string> parts;
  for (Index graph = 0; graph < reading.dataset.items(); ++graph) {
    const Split part = reading.dataset.split[graph];
    if (part != Split::none) parts.insert(reading.compounds[graph] + static_cast<char>(part));
  }
  std::string all;
  for (const std::string& part : parts) all += part;
  return sha256(all).substr(0, kDigestLength);
}

}  // namespace

std::string draw_molecule_split(const SplitRequest& request, Reading& reading) {
  Dataset& dataset = reading.dataset;
  std::optional<SplitBy>& by = reading.encoding.molecules.split_by;
  by = reading.asked.split_by ? reading.asked.split_by : reading.earlier.molecules.split_by;
  bool by_scaffold = by != SplitBy::molecule;
  std::vector<Family> families;
  if (by_scaffold) {
    families = gather_families(reading.scaffolds, dataset, request.seed);
    by_scaffold = split_families(families) && std::ssize(families) >= request.folds;
    if (!by_scaffold && reading.asked.split_by)
      fail("its molecules have too few scaffolds to be split by them; see --split-by");
    if (!by_scaffold) {
      note(dataset.notes,
           "the molecules have too few scaffolds to be split by them, so the score "
           "does not hold for a new scaffold");
    }
  }
  if (!by_scaffold) {
    families = gather_families(reading.compounds, dataset, request.seed);
    split_families(families);
  }
  if (std::ssize(families) < request.folds && !reading.earlier.has_task()) {
    fail("--folds is ", request.folds, ", but it has ",
         counted(std::ssize(families), "different labelled molecule"));
  }
  if (request.folds > 0) fold_families(request, families);
  std::ranges::fill(dataset.split, Split::none);
  for (const Family& family : families) {
    for (const Index graph : family.graphs) dataset.split[graph] = family.part;
  }
  reading.encoding.split_digest = digest_of_compounds(reading);
  return by_scaffold ? " by scaffold" : " by molecule";
}

}  // namespace cugat
