// The parts of the text layouts. The caller adds the file's name to errors.
#pragma once

#include <filesystem>
#include <string>

#include "cugat/dataset.h"
#include "host/data/columns/edge_cells.h"
#include "host/data/encoding.h"
#include "host/data/node_ids.h"
#include "host/data/read_options.h"
#include "host/io/context.h"
#include "host/io/table.h"

namespace cugat {

/// What the edges need to know of the node table.
struct NodeRows {
  NodeIds ids;
  std::vector<std::int64_t> lines;
  /// If the ids restart in each graph: the message for the first that does.
  std::string first_repeat;
};

/// A table that is open, and the name for its errors.
class TableFile {
 public:
  explicit TableFile(const std::filesystem::path& path)
      : path_(path), table_(naming(path.string(), [&] { return Table(path); })) {}

  const std::filesystem::path& path() const { return path_; }

  template <class Use>
  auto use(const Use& use) {
    return naming(path_.string(), [&] { return use(table_); });
  }

  /// Call it with all rows read.
  void note_skipped_lines(Dataset& dataset) const;

 private:
  std::filesystem::path path_;
  Table table_;
};

/// The names that a column of graphs may have, the likeliest first. `role` is that of such a column
/// among `earlier`.
Names graph_column_names(const ReadOptions& options, const std::vector<ColumnEncoding>& earlier,
                         Role role);

/// Puts the next node in the graph of that name. `graphs` numbers Dataset::graph_names.
void add_to_graph(std::string_view name, NodeIds& graphs, Dataset& dataset);

/// The id of a node whose own is unique only within its graph, such as "aspirin:3".
std::string id_in_graph(std::string_view graph, std::string_view id);

/// Completes the rows from `first` on, which the table of these columns lacks: they have no label,
/// and every feature is missing.
void fill_added_rows(Index first, const std::vector<ColumnEncoding>& columns, Dataset& dataset);

/// Fills everything but the edges, replaying `earlier`, and says in `encoding` how it read them.
/// Given a data set of Level::graphs, it reads a graph table, each row as one node. Unless
/// `labelled`, the label columns are left out.
NodeRows read_nodes(Table& file, const std::filesystem::path& path, const ReadOptions& options,
                    const Encoding& earlier, bool labelled, Dataset& dataset, Encoding& encoding);

/// Throws Error if the table's last row holds the sums of the others. Call it with the edges read.
void check_no_totals(const Dataset& dataset, const NodeRows& rows);

/// The columns of an edge's two nodes.
struct Ends {
  std::size_t source = 0, target = 1;
  Names names;  ///< Of the two, if the file gives them.
};

/// Leaves the table above its first edge. `ids` is null if there is no node table.
Ends find_ends(Table& table, const std::string& extension, const NodeIds* ids,
               const ReadOptions& options, const Encoding& earlier, Dataset& dataset);

/// As find_ends, for a table that goes with data read by `encoding`, but only by a header's names.
std::optional<Ends> find_named_ends(Table& table, const NodeIds* ids, const Encoding& encoding);

/// Whether a name speaks of an edge's source or target. Unless `loose`, it may say nothing else.
bool names_an_end(const std::string& name, bool loose);

/// Throws Error if `rows`, the first of a file with no known header, are those of an adjacency
/// matrix or of an edge_index.
void refuse_other_shapes(const Table& table, const std::vector<Names>& rows, const NodeIds* ids);

/// Throws Error if the rows could be triples such as "ann likes bob", whose second column is no
/// node.
void refuse_triples(const std::vector<Names>& rows, const NodeIds* ids);

/// Whether the rows could as well be a row number, a source and a target.
bool starts_with_row_numbers(std::span<const Names> rows, const NodeIds* ids);

std::string without_digits(std::string id);

/// Whether two ids are the same but for their digits, as n7 and n12 are, and n and n7 are not.
bool differ_in_digits(const std::string& first, const std::string& second);

/// Whether the cells are 0, 1, 2 and so on, as pandas heads columns that have no names.
bool counts_from_zero(std::span<const std::string> cells);

/// How an edge names its graph, where ids are unique only within one.
struct GraphScope {
  Names columns;       ///< What the column may be called. Empty if ids are unique as they are.
  std::string reason;  ///< Why the edges need that column. Empty if they can do without.
};

// These fill the edges. If `ids` is null there is no node table, and they make the nodes too.
// Nodes that UnknownNodes::add makes get only an id and a graph.
void read_edges(Table& table, const std::filesystem::path& path, const NodeIds* ids,
                const GraphScope& scope, const ReadOptions& options, const Encoding& earlier,
                Dataset& dataset, Encoding& encoding, EdgeCells& cells);
void read_matrix_market(Table& table, const NodeIds* ids, Dataset& dataset, EdgeCells& cells);

/// Throws Error, with the line, if the edge joins two graphs.
void add_edge(std::int64_t line, Index source, Index target, Dataset& dataset);

/// The name that the user chose for a column, or else the usual ones.
Names chosen_or(const std::string& chosen, Names usual);

/// Whether the column is an index that pandas or R wrote with no name.
bool is_unnamed(const std::string& name);

/// Throws Error if two columns have one name.
void check_distinct(const Table& table);

/// `option` is the flag that names another column, and `advice` ends the message.
[[noreturn]] void fail_no_column(const Table& table, const std::string& name,
                                 const std::string& option, std::string_view advice = "");

}  // namespace cugat
