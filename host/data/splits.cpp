#include "host/data/splits.h"

#include <algorithm>

#include "host/data/labels.h"
#include "host/data/random.h"
#include "host/io/download.h"
#include "host/io/strings.h"
#include "kernels/base/fail.h"

namespace cugat {
namespace {

/// A held-out part takes one in this many.
constexpr std::int64_t kNodeParts = 5, kGraphParts = 10;
constexpr std::size_t kDigestLength = 16;

std::int64_t parts_of(const Dataset& dataset) {
  return dataset.level == Level::graphs ? kGraphParts : kNodeParts;
}

/// What is dealt out, shuffled within each class.
struct Strata {
  std::vector<std::vector<Index>> groups;
  bool of_whole_graphs = false;  ///< The groups hold the graphs of labelled nodes.
};

Strata strata_of(const Dataset& dataset, std::int64_t min_graphs, std::uint64_t seed) {
  std::vector<Index> graphs;
  for (Index node = 0; dataset.level == Level::nodes && node < std::ssize(dataset.graph_ids);
       ++node) {
    if (is_labelled(dataset, node)) graphs.push_back(dataset.graph_ids[node]);
  }
  std::ranges::sort(graphs);
  graphs.erase(std::unique(graphs.begin(), graphs.end()), graphs.end());

  Strata strata{.of_whole_graphs = std::ssize(graphs) >= min_graphs};
  if (strata.of_whole_graphs) {
    strata.groups = {graphs};
  } else {
    const bool by_class = dataset.task == Task::classes;
    strata.groups.resize(by_class ? dataset.outputs() : 1);
    for (Index item = 0; item < dataset.items(); ++item) {
      if (is_labelled(dataset, item))
        strata.groups[by_class ? dataset.labels[item] : 0].push_back(item);
    }
  }
  PortableRandom random(seed);
  for (std::vector<Index>& group : strata.groups) random.shuffle(group);
  return strata;
}

/// Holds out one in `parts` for validation, and with `tests` as many for test. What rounding takes
/// from one group goes to the next, so that many small groups still fill every part; each group
/// keeps one for training.
void deal(const Strata& strata, std::int64_t parts, bool tests, std::vector<Split>& dealt) {
  std::int64_t seen = 0, held_out = 0;
  for (const std::vector<Index>& group : strata.groups) {
    seen += std::ssize(group);
    const std::int64_t due = ((tests ? 2 : 1) * seen + parts / 2) / parts;
    for (std::size_t at = 0; at < group.size(); ++at) {
      dealt[group[at]] = at == 0 || held_out == due      ? Split::train
                         : held_out++ % 2 == 0 || !tests ? Split::validation
                                                         : Split::test;
    }
  }
}

/// Returns the sizes of the parts, in words.
std::string apply_dealt(const Strata& strata, const std::vector<Split>& dealt, Dataset& dataset) {
  for (Index item = 0; item < dataset.items(); ++item) {
    dataset.split[item] = is_labelled(dataset, item)
                              ? dealt[strata.of_whole_graphs ? dataset.graph_ids[item] : item]
                              : Split::none;
  }
  const auto count = [&](Split part) { return std::ranges::count(dataset.split, part); };
  return text(count(Split::train), " training, ", count(Split::validation), " validation and ",
              count(Split::test), " test ", item_noun(dataset), 's');
}

std::string describe_strata(const Strata& strata, const Dataset& dataset, std::string_view noun) {
  const bool stratified = !strata.of_whole_graphs && dataset.task == Task::classes;
  return text(stratified ? "stratified " : "random ", noun,
              strata.of_whole_graphs ? " of whole graphs" : "");
}

}  // namespace

void make_split(Dataset& dataset, std::uint64_t seed) {
  const Strata strata = strata_of(dataset, kNodeParts, seed);
  std::vector<Split> dealt(dataset.items());
  deal(strata, parts_of(dataset), /*tests=*/true, dealt);
  dataset.notes.push_back(text("the data has no split, so made a ",
                               describe_strata(strata, dataset, "split"), " with seed ", seed, ": ",
                               apply_dealt(strata, dealt, dataset)));
}

void make_fold(Dataset& dataset, int folds, int index, std::uint64_t seed) {
  Strata strata = strata_of(dataset, std::max<std::int64_t>(folds, kNodeParts), seed);
  std::vector<Split> dealt(dataset.items());
  std::int64_t place = 0;
  for (std::vector<Index>& group : strata.groups) {
    for (const Index member : group) {
      if (place++ % folds == index) dealt[member] = Split::test;
    }
    std::erase_if(group, [&](Index member) { return dealt[member] == Split::test; });
    // Otherwise every fold would validate on nearly the same few.
    PortableRandom(seed + place + index).shuffle(group);
  }
  deal(strata, parts_of(dataset), /*tests=*/false, dealt);
  dataset.notes.push_back(text("made ", folds, ' ', describe_strata(strata, dataset, "folds"),
                               " with seed ", seed, "; fold ", index, " has ",
                               apply_dealt(strata, dealt, dataset)));
}

void remove_unlabelled_from_split(Dataset& dataset) {
  std::int64_t removed = 0;
  for (Index item = 0; item < dataset.items(); ++item) {
    if (dataset.split[item] == Split::none || is_labelled(dataset, item)) continue;
    dataset.split[item] = Split::none;
    ++removed;
  }
  if (removed > 0) {
    dataset.notes.push_back(text("left ", counted(removed, text("unlabelled ", item_noun(dataset))),
                                 " out of the split"));
  }
}

std::string digest_of_split(const Dataset& dataset) {
  std::string parts;
  for (Index item = 0; item < dataset.items(); ++item) {
    if (dataset.split[item] == Split::none) continue;
    parts.append(dataset.item_id(item)).push_back(static_cast<char>(dataset.split[item]));
  }
  return sha256(parts).substr(0, kDigestLength);
}

}  // namespace cugat
