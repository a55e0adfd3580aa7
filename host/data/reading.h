// One load of a data set, from its options to the flat Dataset.
#pragma once

#include <string>

#include "host/data/sets.h"
#include "host/data/source.h"

namespace cugat {

/// What the readers and the level's rules share during a load.
struct Reading {
  /// Throws Error for an option that the layout or the level has no use for.
  Reading(const std::string& named, const LoadOptions& given, bool to_convert);
  Reading(const Reading&) = delete;
  Reading& operator=(const Reading&) = delete;

  const LoadOptions asked;
  const Source source;
  const std::string shown;  ///< The data's name in messages.
  const bool converts;
  /// The model's encoding and the converted folder's, less what does not hold at the level that is
  /// asked for. Each may be empty.
  Encoding earlier, stored;
  ReadOptions merged;   ///< `asked`, as one of those fills it.
  ReadOptions options;  ///< `merged`, less a choice among splits that the files do not make.
  bool serves_links = converts;

  Dataset dataset;    ///< It has only notes until the sets are flattened.
  Encoding encoding;  ///< How the data is read now.
  NodeSet nodes{options, earlier.nodes, dataset.notes};
  NodeSet graphs{options, earlier.graphs, dataset.notes};
  EdgeSet edges{merged, earlier.edges, dataset.notes};
  Names compounds, scaffolds;  ///< For molecules: those of each graph, as in Molecule.

  /// Moves the nodes and the ends of the edges into `dataset`. The edges' columns wait for their
  /// split, and the graphs for raise_to_graphs.
  void flatten();
};

/// Gives each node a 1, and notes that. Whatever follows from the edges is left to the model, which
/// knows their direction and which of them are held out.
void make_constant_feature(Dataset& dataset);
/// The same, with no note.
void set_constant_feature(Dataset& dataset);

}  // namespace cugat
