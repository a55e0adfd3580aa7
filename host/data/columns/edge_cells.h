// What a reader gathers of each edge beside its two ends, and the features made from that.
#pragma once

#include <span>

#include "host/data/columns/column_table.h"
#include "host/data/read_options.h"

namespace cugat {

/// In an option, this marks a name as that of an edge column.
inline constexpr std::string_view kEdgePrefix = "edges.";

/// The cells of every layout pass through text, so that one encoder serves them all.
struct EdgeCells {
  bool wanted = false;  ///< If not, only the columns' names are kept.
  std::string file;     ///< For messages.
  /// Of a table that a person may have saved. Other layouts always have a decimal point.
  std::optional<char> delimiter;
  std::vector<Column> columns;
  std::vector<std::int64_t> lines;  ///< [edges], if there are columns and they are wanted.

  /// The edges so far get an empty cell. Returns the column's position.
  std::size_t add_column(std::string name);
  /// `cells` has one for each column.
  void add_edge(std::int64_t line, std::span<const std::string_view> cells);
  void remove_first_edge();
  /// The cells of those edges, which must rise.
  EdgeCells only(std::span<const Index> edges) const;
  /// Adds a matrix [edges, width] as the columns NAME_0, NAME_1..., or as NAME if it has one.
  void add_numbers(const std::string& name, std::span<const double> values, std::size_t width);
};

/// Whether the options, or else the earlier encoding, ask for the edges' features.
bool wants_edge_features(const ReadOptions& options, const Encoding& earlier);

/// Gives the columns the roles that the options do. Call it with the nodes and the graphs read: an
/// option's name is that of an edge column only if no column of those has it.
void choose_edge_columns(EdgeCells& cells, const ReadOptions& options, const Encoding& encoding);

/// Fills the data set's edge features, replaying `earlier`, and says in `encoding` how. If the
/// edges are split, the training edges alone decide what each column becomes.
void encode_edges(EdgeCells cells, const ReadOptions& options, const Encoding& earlier,
                  Dataset& dataset, Encoding& encoding);

}  // namespace cugat
