// The rules for links, which make a data set of any layout into one of links to predict.
#include "host/data/columns/columns.h"
#include "host/data/columns/idle_columns.h"
#include "host/data/labels.h"
#include "host/data/levels.h"
#include "host/data/validate.h"
#include "host/io/context.h"
#include "host/io/made_features.h"
#include "kernels/base/graph/graph_check.h"

namespace cugat {
namespace {

/// Drops the constant of a converted folder, and any features of its graphs after that.
void drop_made_features(const Encoding& encoding, Dataset& dataset) {
  if (dataset.feature_names.empty() || dataset.feature_names[0] != kConstantFeature ||
      encoding.nodes.has_features()) {
    return;
  }
  dataset.features = {};
  dataset.feature_names = {};
}

/// Takes the split of the edges from their columns.
void read_split_of_links(Reading& reading) {
  EdgeSet& edges = reading.edges;
  std::string& column = reading.encoding.edge_split_column = edges.options.split_column;
  if (column.empty()) column = reading.earlier.edge_split_column;
  read_edge_split(edges, column);
  reading.dataset.splits = edges.splits;
  reading.dataset.edge_split = std::move(edges.split);
}

/// Sets apart the rows that are no links.
void read_link_marks(Reading& reading) {
  EdgeSet& edges = reading.edges;
  if (!edges.delimiter) return;  // In the published layouts, every edge is a link.
  if (Column* marks = find_link_column(edges, reading.earlier, reading.encoding))
    take_unlinked_rows(*marks, edges, reading.dataset);
}

void check_edge_times(const Dataset& dataset) {
  const std::vector<double>& times = dataset.edge_times;
  if (!times.empty()) check_size(times, std::ssize(dataset.edges.sources), "edge times");
  const auto bad = std::ranges::find_if_not(times, [](double time) { return std::isfinite(time); });
  if (bad != times.end())
    fail("the time of edge ", bad - times.begin(), " is ", *bad, ", not a finite number");
}

class LinkRules final : public LevelRules {
 public:
  bool needs_labels() const override { return false; }

  void check_options(const LoadOptions& options) const override {
    if (options.folds > 0)
      fail(
          "--folds splits labelled nodes or graphs, not links; --split-seed holds out other edges");
    if (!options.graphs_file.empty()) fail("--graphs is of no use to --task links");
  }

  void fill_options(ReadOptions& options, const Encoding& earlier) const override {
    if (!options.two_sided && earlier.level == Level::links) options.two_sided = earlier.two_sided;
    options.task.reset();
    options.ends_by_sides = true;
  }

  void drop_edge_columns(LoadOptions& options) const override {
    options.label_columns.clear();
    options.split_column.clear();
  }

  /// Where a layout holds out no links, they are the edges, and nothing more is read.
  void read_labels(const LabelReaders& readers) const override {
    if (readers.of_links) readers.of_links();
  }

  void settle_edges(Reading& reading) const override {
    Dataset& dataset = reading.dataset;
    check(dataset.edges);
    clear_labels(dataset);
    dataset.split = {};
    drop_made_features(reading.encoding, dataset);
    dataset.level = Level::links;
    find_sides(reading);
    reading.encoding.two_sided = !dataset.sides.empty();
    if (reading.encoding.two_sided) dataset.side_prefixes = reading.encoding.side_prefixes;
    // Related tables give their features once the links are split.
    if (reading.source.layout == Layout::database) set_constant_feature(dataset);
    if (dataset.features.columns == 0) make_constant_feature(dataset);
    dataset.edge_split = std::exchange(reading.edges.split, {});
    if (dataset.edge_split.empty()) read_split_of_links(reading);
    take_edge_times(reading);
    read_link_marks(reading);
    const bool was_unified = reading.stored.level == Level::links;
    naming(reading.shown, [&] { settle_link_split(was_unified, reading); });
  }

  void settle_labels(Reading& reading) const override {
    validate_loaded(reading.dataset);
    leave_out_idle_columns(reading);
  }

  void validate(const Dataset& dataset) const override {
    const Coo& edges = dataset.edges;
    check_size(dataset.edge_split, std::ssize(edges.sources), "edge split entries");
    check_edge_times(dataset);
    const Coo& unlinked = dataset.unlinked;
    naming("the unlinked pairs",
           [&] { check(Coo{dataset.nodes(), unlinked.sources, unlinked.targets}); });
    check_size(dataset.unlinked_split, std::ssize(unlinked.sources),
               "split entries of unlinked pairs");
    if (!dataset.side_prefixes.empty()) {
      check_size(dataset.side_prefixes, 2, "prefixes of the sides");
      check_size(dataset.sides, dataset.nodes(), "sides");
    }
    if (dataset.sides.empty()) return;
    check_size(dataset.sides, dataset.nodes(), "sides");
    for (std::size_t edge = 0; edge < edges.sources.size(); ++edge) {
      const Index source = edges.sources[edge], target = edges.targets[edge];
      if (dataset.sides[source] != Side::source || dataset.sides[target] != Side::target) {
        fail("the edge from ", quote(dataset.id(source)), " to ", quote(dataset.id(target)),
             " does not run from the side of the sources to that of the targets");
      }
    }
  }
};

}  // namespace

const LevelRules& link_rules() {
  static const LinkRules rules;
  return rules;
}

}  // namespace cugat
