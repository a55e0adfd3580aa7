#include "host/data/migration.h"

#include <algorithm>
#include <numeric>

#include "host/data/labels.h"
#include "host/data/matrices.h"
#include "host/data/random.h"
#include "host/io/made_features.h"
#include "host/io/strings.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

/// The labelled rows of each class, or the graphs that have labelled nodes, shuffled.
struct Strata {
  std::vector<std::vector<Index>> groups;
  bool of_whole_graphs = false;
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
/// from one group goes to the next, and each group keeps one for training.
void hold_out(const Strata& strata, std::int64_t parts, bool tests, std::vector<Split>& dealt) {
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

}  // namespace

void migrate_encoding(Encoding& encoding) {
  encoding.old_cells = encoding.old_split = true;
  for (const ColumnEncoding& column : encoding.edge_columns) {
    if (encoding.level != Level::links && !column.chosen &&
        (column.reason == "a split" || lower(column.name) == "label"))
      encoding.unfit_for_links = text("it lacks the column ", quote(column.name), " of the edges");
  }
}

void deal_by_rows(Dataset& dataset, int folds, int index, std::uint64_t seed) {
  constexpr int kNodeParts = 5, kGraphParts = 10;
  Strata strata = strata_of(dataset, std::max(folds, kNodeParts), seed);
  std::vector<Split> dealt(dataset.items());
  std::int64_t place = 0;
  for (std::vector<Index>& group : strata.groups) {
    if (folds == 0) break;
    for (const Index member : group) {
      if (place++ % folds == index) dealt[member] = Split::test;
    }
    std::erase_if(group, [&](Index member) { return dealt[member] == Split::test; });
    PortableRandom(seed + place + index).shuffle(group);
  }
  hold_out(strata, dataset.level == Level::graphs ? kGraphParts : kNodeParts, folds == 0, dealt);
  dataset.split.assign(dataset.items(), Split::none);
  for (Index item = 0; item < dataset.items(); ++item) {
    if (is_labelled(dataset, item))
      dataset.split[item] = dealt[strata.of_whole_graphs ? dataset.graph_ids[item] : item];
  }
}

void drop_listed_degrees(Dataset& dataset) {
  if (!starts_with_listed_degrees(dataset.feature_names) ||
      std::ssize(dataset.feature_names) != dataset.features.columns) {
    return;
  }
  validate(Dataset{.edges = {dataset.nodes()},
                   .features = dataset.features,
                   .feature_offsets = dataset.feature_offsets});
  std::vector<Index> kept(dataset.features.columns - 2);
  std::iota(kept.begin() + 1, kept.end(), 3);
  dataset.features = pick_columns(dataset.features, kept);
  dataset.feature_names = pick_rows(dataset.feature_names, kept);
  dataset.feature_offsets = pick_rows(dataset.feature_offsets, kept);
}

}  // namespace cugat
