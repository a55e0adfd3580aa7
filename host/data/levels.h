// What differs between predicting nodes, whole graphs and links: which options apply, where the
// labels are found, and how the split is drawn and checked.
#pragma once

#include <functional>
#include <optional>

#include "host/data/reading.h"
#include "host/data/splits/splits.h"

namespace cugat {

/// The ways in which a layout can read labels, with their split. Any may be empty.
struct LabelReaders {
  std::function<void()> of_nodes, of_graphs, of_links;
  bool prefers_graphs = false;  ///< If no option or model names a level.
};

/// The rules for labelled nodes. Those of the other levels override them where they differ.
class LevelRules {
 public:
  virtual ~LevelRules() = default;

  /// What has a row in Dataset::labels and Dataset::split.
  virtual const char* noun() const { return "node"; }
  /// Whether there is nothing to learn from data with no labels.
  virtual bool needs_labels() const { return true; }

  /// Throws Error for an option that the level has no use for.
  virtual void check_options(const LoadOptions& options) const;
  /// Completes the options, which `earlier` has filled with what holds at every level.
  virtual void fill_options(ReadOptions& /*options*/, const Encoding& /*earlier*/) const {}
  /// Clears the options that may name a column of an edge table.
  virtual void drop_edge_columns(LoadOptions& /*options*/) const {}

  /// Calls the reader that finds this level's labels.
  virtual void read_labels(const LabelReaders& readers) const { readers.of_nodes(); }
  /// Takes from the edges' columns what is no feature. Call it before they are encoded.
  virtual void settle_edges(Reading& reading) const;
  /// Gives the data what its files lack, such as a split, and validates it.
  virtual void settle_labels(Reading& reading) const;
  /// Throws Error unless the data keeps the contracts that Dataset has for this level alone.
  virtual void validate(const Dataset& /*dataset*/) const {}

 private:
  virtual SplitMethod split_method() const { return {draw_node_split, hash_nodes}; }
};

const LevelRules& graph_rules();
const LevelRules& link_rules();
/// The level's rules, or with no level those for nodes.
const LevelRules& rules_of(std::optional<Level> level);

/// Calls the reader that the level chooses, or with no level that which the layout prefers.
void read_labels(std::optional<Level> level, const LabelReaders& readers);

/// Sorts the nodes by their graphs, leaves out the graphs that have none, and sets the level. The
/// labels and the split are those of `graphs`, which has a row for each of the graph ids as they
/// were. What it lacks is taken from the nodes, which must then agree within each graph.
void raise_to_graphs(Dataset& dataset, NodeSet& graphs);

/// Checks tables whose header names two things. Throws Error if their ids overlap and nothing says
/// that these are the same nodes, or if the rows look like records and not like edges.
void refuse_doubtful_kinds(const Reading& reading);

/// Fills Dataset::sides if the graph is two-sided. Where nothing else describes the nodes, an id
/// that both sides have becomes two nodes.
void find_sides(Reading& reading);

}  // namespace cugat
