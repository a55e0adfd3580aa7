#include "host/data/migration.h"

#include <numeric>

#include "host/data/labels.h"
#include "host/data/matrices.h"
#include "host/data/random.h"
#include "host/data/validate.h"
#include "host/io/made_features.h"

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
void hold_out(const Strata& strata, std::int64_t parts, bool tests, std::vector<Split>& split) {
  std::int64_t seen = 0, held_out = 0;
  for (const std::vector<Index>& group : strata.groups) {
    seen += std::ssize(group);
    const std::int64_t due = ((tests ? 2 : 1) * seen + parts / 2) / parts;
    for (std::size_t at = 0; at < group.size(); ++at) {
      split[group[at]] = at == 0 || held_out == due      ? Split::train
                         : held_out++ % 2 == 0 || !tests ? Split::validation
                                                         : Split::test;
    }
  }
}

/// Shuffles the labelled rows, class by class, and cuts them into a split, or into `folds` of which
/// `index` is the test.
void split_by_rows(Dataset& dataset, int folds, int index, std::uint64_t seed) {
  constexpr int kNodeParts = 5, kGraphParts = 10;
  Strata strata = strata_of(dataset, std::max(folds, kNodeParts), seed);
  std::vector<Split> split(dataset.items());
  std::int64_t place = 0;
  for (std::vector<Index>& group : strata.groups) {
    if (folds == 0) break;
    for (const Index member : group) {
      if (place++ % folds == index) split[member] = Split::test;
    }
    std::erase_if(group, [&](Index member) { return split[member] == Split::test; });
    PortableRandom(seed + place + index).shuffle(group);
  }
  hold_out(strata, dataset.level == Level::graphs ? kGraphParts : kNodeParts, folds == 0, split);
  dataset.split.assign(dataset.items(), Split::none);
  for (Index item = 0; item < dataset.items(); ++item) {
    if (is_labelled(dataset, item))
      dataset.split[item] = split[strata.of_whole_graphs ? dataset.graph_ids[item] : item];
  }
}

}  // namespace

void migrate_encoding(Encoding& encoding) {
  encoding.old_cells = encoding.old_split = true;
  for (const ColumnEncoding& column : encoding.edges.columns) {
    if (encoding.level != Level::links && !column.chosen &&
        (column.reason == "a split" || lower(column.name) == "label"))
      encoding.unfit_for_links = text("it lacks the column ", quote(column.name), " of the edges");
  }
}

bool redraw_old_split(const SplitRequest& request, const Encoding& old, Reading& reading) {
  if (!old.old_split || old.split_seed != request.seed || old.folds != request.folds) return false;
  Dataset& dataset = reading.dataset;
  split_by_rows(dataset, request.folds, request.index, request.seed);
  return digest_of_split(dataset) == old.split_digest ||
         (reading.earlier.has_task() && dataset.level == Level::nodes && !reading.asked.split_seed);
}

bool has_old_split_of(const Dataset& dataset, const Encoding& earlier) {
  if (earlier.split_digest.empty() || !earlier.old_split) return false;
  if (earlier.level == Level::links) {
    // The draws went by ids that the reader does not have, so the digest cannot tell.
    if (!earlier.side_prefixes.empty()) return true;
    Dataset links{.edges = dataset.edges};
    return make_edge_split(links, earlier.split_seed, /*old_split=*/true) == earlier.split_digest;
  }
  Dataset labelled{.edges = {.nodes = dataset.nodes()},
                   .task = dataset.task,
                   .class_names = dataset.class_names,
                   .labels = dataset.labels,
                   .targets = dataset.targets,
                   .graph_ids = dataset.graph_ids,
                   .level = dataset.level,
                   .graph_names = dataset.graph_names};
  split_by_rows(labelled, earlier.folds, earlier.split_index, earlier.split_seed);
  return digest_of_split(labelled) == earlier.split_digest;
}

void drop_listed_degrees(NodeSet& nodes) {
  if (!starts_with_listed_degrees(nodes.feature_names) ||
      std::ssize(nodes.feature_names) != nodes.features.columns)
    return;
  validate_features(nodes);
  std::vector<Index> kept(nodes.features.columns - 2);
  std::iota(kept.begin() + 1, kept.end(), 3);
  keep_features(kept, nodes);
}

}  // namespace cugat
