#include "host/data/splits/settle_split.h"

#include <algorithm>

#include "host/data/formats/layouts.h"
#include "host/data/labels.h"
#include "host/data/migration.h"
#include "host/data/splits/edge_split.h"
#include "host/data/splits/splits.h"
#include "host/data/splits/witnesses.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {

bool SplitChoice::asks_for(const Encoding& drawn, int index) const {
  return !drawn.split_digest.empty() && drawn.split_seed == *merged_.split_seed &&
         drawn.folds == merged_.folds && (drawn.folds == 0 || drawn.split_index == index);
}

/// A split that was drawn for a folder is drawn again if the options or the model ask for another.
bool SplitChoice::keeps_stored() const {
  const std::string& trained = earlier_.split_digest;
  return merged_.folds == 0 && asks_for(stored_, 0) &&
         (trained.empty() || trained == stored_.split_digest);
}

/// An old model of nodes may read the training labels, so it gets its own kind of split on any
/// data. A seed that is named again asks for today's, except on the data of the training.
bool SplitChoice::deals_by_rows(int folds, int index, Dataset& dataset) const {
  const Encoding& old = precedent();
  if (!old.old_split || old.split_seed != *merged_.split_seed || old.folds != merged_.folds)
    return false;
  deal_by_rows(dataset, folds, index, *merged_.split_seed);
  return digest_of_split(dataset) == old.split_digest ||
         (earlier_.has_task() && dataset.level == Level::nodes && !asked_.split_seed);
}

void SplitChoice::draw(Dataset& dataset, Encoding& encoding) const {
  const int folds = merged_.folds, index = folds > 0 ? choose_split(merged_, folds, dataset) : 0;
  const Encoding& before = precedent();
  const bool same_rule = !before.old_split && asks_for(before, before.split_index);
  encoding.old_split = deals_by_rows(folds, index, dataset);
  if (!encoding.old_split)
    draw_split(dataset, folds, index, *merged_.split_seed, same_rule ? &before : nullptr, encoding);
  encoding.split_digest = digest_of_split(dataset);
  encoding.witnesses = choose_witnesses(dataset);
  encoding.folds = folds;

  const auto count = [&](Split part) { return std::ranges::count(dataset.split, part); };
  const std::string how =
      text(encoding.split_by_graph ? " of whole graphs" : "", " with seed ", *merged_.split_seed);
  dataset.notes.push_back(
      text(folds > 0 ? text("made ", folds, " folds", how, "; fold ", index, " has ")
                     : text("the data has no split, so made one", how, ": "),
           count(Split::train), " training, ", count(Split::validation), " validation and ",
           count(Split::test), " test ", item_noun(dataset), 's'));
  mark_if_new(same_rule && asks_for(earlier_, index), dataset, encoding);
}

void SplitChoice::mark_if_new(bool same, Dataset& dataset, const Encoding& encoding) const {
  if (!earlier_.has_task()) return;
  same = same || encoding.split_digest == earlier_.split_digest;
  if (same &&
      (encoding.witnesses == earlier_.witnesses || !were_renamed(earlier_.witnesses, dataset)))
    return;
  dataset.split_is_new = true;
  dataset.notes.push_back(text(same ? "the ids have changed since training, so " : "",
                               "this split is not that of training"));
}

void SplitChoice::settle_items(bool has_split, Dataset& dataset, Encoding& encoding) const {
  const bool drawn = has_split && !stored_.split_digest.empty() &&
                     digest_of_split(dataset) == stored_.split_digest;
  if (drawn && keeps_stored()) {
    choose_split(merged_, dataset.splits, dataset);
    return mark_if_new(false, dataset, encoding);
  }
  encoding.split_digest.clear();
  encoding.pinned_draws.clear();
  encoding.witnesses.clear();
  encoding.split_by_graph = encoding.old_split = false;
  encoding.folds = 0;
  if (asked_.folds > 0 || ((drawn || !has_split) && dataset.outputs() > 0)) draw(dataset, encoding);
  if (encoding.folds == 0)
    choose_split(merged_.folds == 0 ? merged_ : ReadOptions{asked_}, dataset.splits, dataset);
}

void SplitChoice::settle_links(Dataset& dataset, Encoding& encoding) const {
  choose_split(merged_, dataset.splits, dataset);
  const bool drawn = !stored_.split_digest.empty();
  if (!dataset.edge_split.empty() && !drawn) {
    // The pairs of a folder that was converted as links agree already.
    if (stored_.level != Level::links) unify_edge_split(dataset);
    return;
  }
  if (dataset.edge_split.empty() || !keeps_stored()) {
    encoding.old_split = precedent().old_split && precedent().split_seed == *merged_.split_seed;
    encoding.split_digest = make_edge_split(dataset, *merged_.split_seed, encoding.old_split);
  }
  mark_if_new(false, dataset, encoding);
}

}  // namespace cugat
