// Choosing among the split of the files, that of a model or a converted folder, and a new one.
#include "host/data/labels.h"
#include "host/data/migration.h"
#include "host/data/splits/splits.h"

namespace cugat {
namespace {

/// The encoding whose drawn split this one is to be: the model's, or else the folder's.
const Encoding& precedent_of(const Reading& reading) {
  return reading.earlier.has_task() ? reading.earlier : reading.stored;
}

/// Whether the options ask for the split that was drawn for this encoding.
bool asks_for(const ReadOptions& options, const Encoding& drawn, int index) {
  return !drawn.split_digest.empty() && drawn.split_seed == options.split_seed &&
         drawn.folds == options.folds && (drawn.folds == 0 || drawn.split_index == index);
}

/// Whether a split that was drawn for a folder stays: neither the options nor the model want
/// another.
bool keeps_stored(const Reading& reading) {
  const std::string& trained = reading.earlier.split_digest;
  return reading.merged.folds == 0 && asks_for(reading.merged, reading.stored, 0) &&
         (trained.empty() || trained == reading.stored.split_digest);
}

/// Sets Dataset::split_is_new. `same` is whether the split was drawn as that of the model was.
void mark_if_new(bool same, Hashes (*hash)(const Dataset&), Reading& reading) {
  const Encoding &earlier = reading.earlier, &encoding = reading.encoding;
  Dataset& dataset = reading.dataset;
  if (!earlier.has_task()) return;
  same = same || encoding.split_digest == earlier.split_digest;
  if (same && (hash == nullptr || earlier.fingerprints.empty() ||
               encoding.fingerprints == earlier.fingerprints ||
               !were_renamed(earlier.fingerprints, dataset, hash(dataset))))
    return;
  dataset.split_is_new = true;
  note(dataset.notes, same ? "the ids have changed since training, so " : "",
       "this split is not that of training");
}

void draw_item_split(const SplitMethod& method, Reading& reading) {
  const ReadOptions& options = reading.merged;
  Dataset& dataset = reading.dataset;
  Encoding& encoding = reading.encoding;
  const int folds = options.folds,
            index = folds > 0 ? options.choose_split(folds, dataset.splits) : 0;
  const Encoding& before = precedent_of(reading);
  // A molecule's part depends on all the others, so only the digest shows that a split is the same.
  const bool same_rule =
      !dataset.molecules && !before.old_split && asks_for(options, before, before.split_index);
  const SplitRequest request{folds, index, *options.split_seed, same_rule ? &before : nullptr};
  std::string how;
  if (dataset.molecules) {
    how = draw_molecule_split(request, reading);
  } else {
    encoding.old_split = redraw_old_split(request, before, reading);
    if (!encoding.old_split) method.draw(request, dataset, encoding);
    encoding.split_digest = digest_of_split(dataset);
    encoding.fingerprints = take_fingerprints(dataset, method.hash(dataset));
  }
  encoding.folds = folds;

  const auto count = [&](Split part) { return std::ranges::count(dataset.split, part); };
  how += text(encoding.split_by_graph ? " of whole graphs" : "", " with seed ", request.seed);
  note(dataset.notes,
       folds > 0 ? text("made ", folds, " folds", how, "; fold ", index, " has ")
                 : text("the data has no split, so made one", how, ": "),
       count(Split::train), " training, ", count(Split::validation), " validation and ",
       count(Split::test), " test ", item_noun(dataset), 's');
  mark_if_new(same_rule && asks_for(options, reading.earlier, index), method.hash, reading);
}

/// Keeps the split of the files. Times that it does not follow are dropped, unless the model has
/// times.
void keep_link_split(bool unified, Reading& reading) {
  Dataset& dataset = reading.dataset;
  if (unified) return;
  if (!dataset.edge_times.empty() && unify_by_time(dataset, reading.encoding.times)) return;
  unify_edge_split(dataset);
  if (!reading.earlier.times.column.empty()) return;
  dataset.edge_times = {};
  reading.encoding.times = {};
}

/// A folder keeps the split that it was converted with, unless its sides, and so its links, change.
void settle_time_split(Reading& reading) {
  Dataset& dataset = reading.dataset;
  Encoding& encoding = reading.encoding;
  if (dataset.edge_split.empty() || reading.stored.times.column.empty() ||
      reading.stored.two_sided != encoding.two_sided)
    make_time_split(reading);
  encoding.split_digest = digest_of_time_split(dataset);
}

}  // namespace

void settle_item_split(const SplitMethod& method, bool has_split, Reading& reading) {
  const ReadOptions& merged = reading.merged;
  Dataset& dataset = reading.dataset;
  Encoding& encoding = reading.encoding;
  const std::string& stored = reading.stored.split_digest;
  const bool drawn = has_split && !stored.empty() && digest_of_split(dataset) == stored;
  if (drawn && keeps_stored(reading)) {
    merged.split_among(dataset.splits);
    return mark_if_new(false, method.hash, reading);
  }
  encoding.forget_split();
  if (reading.asked.folds > 0 || ((drawn || !has_split) && dataset.outputs() > 0))
    draw_item_split(method, reading);
  if (encoding.folds == 0) merged.split_among(dataset.splits);
}

void settle_link_split(bool unified, Reading& reading) {
  Dataset& dataset = reading.dataset;
  Encoding& encoding = reading.encoding;
  reading.merged.split_among(dataset.splits);
  const bool lost_times = !reading.stored.times.column.empty() && dataset.edge_times.empty();
  if (!dataset.edge_split.empty() && reading.stored.split_digest.empty())
    return keep_link_split(unified && !lost_times, reading);
  if (!dataset.edge_times.empty()) {
    settle_time_split(reading);
  } else if (dataset.edge_split.empty() || lost_times || !keeps_stored(reading)) {
    const std::uint64_t seed = *reading.merged.split_seed;
    encoding.old_split =
        precedent_of(reading).old_split && precedent_of(reading).split_seed == seed;
    encoding.split_digest = make_edge_split(dataset, seed, encoding.old_split);
  }
  mark_if_new(false, nullptr, reading);
}

}  // namespace cugat
