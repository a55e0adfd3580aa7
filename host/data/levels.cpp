#include "host/data/levels.h"

#include <array>

#include "host/data/columns/columns.h"
#include "host/data/columns/idle_columns.h"
#include "host/data/labels.h"
#include "host/data/validate.h"

namespace cugat {
namespace {

/// Reads the split of the edges of a table that is converted for another task than links. Says in
/// `encoding` if the folder will lack anything else that links need.
std::vector<Split> study_for_links(EdgeSet edges, Encoding& encoding) {
  Names unused_notes;
  edges.notes = unused_notes;
  edges.options = {};
  try {
    read_edge_split(edges, "");
    if (const Names times = likely_time_columns(edges); !times.empty())
      encoding.unfit_for_links = text("it lacks the times in the column ", quote(times[0]));
    Encoding unused;
    if (const Column* marks = find_link_column(edges, {}, unused))
      encoding.unfit_for_links = text("it lacks the column ", quote(marks->name), " of the edges");
  } catch (const Error&) {
    encoding.unfit_for_links =
        "the columns of its edges leave in doubt which rows are links, or their split";
  }
  return std::move(edges.split);
}

void remove_unlabelled_from_split(Dataset& dataset) {
  std::int64_t removed = 0;
  for (Index item = 0; item < dataset.items(); ++item) {
    if (dataset.split[item] == Split::none || is_labelled(dataset, item)) continue;
    dataset.split[item] = Split::none;
    ++removed;
  }
  if (removed > 0) {
    note(dataset.notes, "left ", counted(removed, text("unlabelled ", item_noun(dataset))),
         " out of the split");
  }
}

}  // namespace

void LevelRules::check_options(const LoadOptions& options) const {
  if (options.two_sided == true) fail("--two-sided is for --task links");
  if (!options.time_column.empty()) fail("--time-column is for --task links");
}

void LevelRules::settle_edges(Reading& reading) const {
  if (!reading.converts) return;
  const Source& source = reading.source;
  if (source.layout == Layout::tables)
    reading.edges.split = study_for_links(reading.edges, reading.encoding);
  if (source.layout == Layout::ogb && std::filesystem::exists(source.path / "split") &&
      reading.dataset.outputs() == 0)
    reading.encoding.unfit_for_links = "it lacks the held-out links of the OGB folder";
}

void LevelRules::settle_labels(Reading& reading) const {
  Dataset& dataset = reading.dataset;
  const std::optional<Task> task = reading.merged.task;
  if (dataset.outputs() == 0) {
    dataset.task = task.value_or(Task::classes);
    dataset.labels.assign(dataset.task == Task::classes ? dataset.items() : 0, -1);
  } else if (task && task != dataset.task) {
    fail("its labels are ", dataset.task == Task::classes ? "classes" : "no classes",
         ", so it cannot serve another task");
  }
  if (dataset.features.columns == 0) make_constant_feature(dataset);
  const bool has_split = !dataset.split.empty();
  dataset.split.resize(dataset.items(), Split::none);
  remove_unlabelled_from_split(dataset);
  validate_loaded(dataset);
  const auto before = std::ssize(dataset.notes);
  settle_item_split(split_method(), has_split, reading);
  const auto after = std::ssize(dataset.notes);
  if (leave_out_idle_columns(reading) && !reading.encoding.split_digest.empty()) {
    // A drawn split knows equal graphs and renamed nodes by their features.
    dataset.notes.erase(dataset.notes.begin() + before, dataset.notes.begin() + after);
    settle_item_split(split_method(), /*has_split=*/false, reading);
  }
  if (reading.converts) dataset.edge_split = std::move(reading.edges.split);
}

const LevelRules& rules_of(std::optional<Level> level) {
  static const LevelRules node_rules;
  const std::array in_order_of_levels{&node_rules, &graph_rules(), &link_rules()};
  return *in_order_of_levels.at(static_cast<std::size_t>(level.value_or(Level{})));
}

void read_labels(std::optional<Level> level, const LabelReaders& readers) {
  (!level && readers.prefers_graphs ? graph_rules() : rules_of(level)).read_labels(readers);
}

}  // namespace cugat
