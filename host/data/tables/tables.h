// Reading the tables of the nodes, the edges and the graphs. The caller adds the name to errors.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/data/node_ids.h"
#include "host/data/reading.h"
#include "host/io/context.h"
#include "host/io/row_batch.h"

namespace cugat {

/// A table that is open, and the name for its errors.
class TableFile {
 public:
  /// Opens `in_memory`, or if that is null the file.
  TableFile(const std::filesystem::path& path, const SharedTable& in_memory);
  TableFile(std::unique_ptr<Table> open, std::filesystem::path name)
      : path_(std::move(name)), table_(std::move(open)) {}

  const std::filesystem::path& path() const { return path_; }
  Table& table() { return *table_; }
  auto use(const auto& action) {
    return naming(path_.string(), [&] { return action(*table_); });
  }
  /// Call it with all rows read.
  void note_skipped_lines(Notes notes) const;

 private:
  std::filesystem::path path_;
  std::unique_ptr<Table> table_;
};

/// Reads an edge table, edge list or .cites file, and perhaps a node table or .content file and a
/// graph table.
void read_tables(Reading& reading);

/// How an edge names its graph, where ids are unique only within one.
struct GraphScope {
  Names columns;       ///< What the column may be called. Empty if ids are unique as they are.
  std::string reason;  ///< Why the edges need that column. Empty if they can do without.
};

/// Throws Error if the table of the nodes or the graphs has no header with an id.
void find_id_header(Table& file, const NodeSet& nodes);
/// Whether assign_roles would find a label in this header.
bool names_a_label(const Names& header, const NodeSet& nodes);
/// Finds the table's header, and gives a role to each column that an option, the earlier encoding
/// or a usual name speaks for.
void assign_roles(Table& file, NodeSet& nodes);
/// The same for one of several related tables, which has its header. Its keys are left open.
void assign_related_roles(const Table& file, NodeSet& table);
/// Makes the label columns neither labels nor features.
void leave_out_labels(NodeSet& nodes);

/// Finds the row of an id.
struct NodeRows {
  NodeIds ids;
  /// If the ids restart in each graph: the message for the first that does.
  std::string first_repeat;
};

/// Fills a set of nodes, or of graphs, from its table, and says in `encoding` how.
NodeRows read_nodes(TableFile& file, NodeSet& nodes, TableEncoding& encoding);
/// Throws Error if the table's last row holds the sums of the others, which must not become a node.
void check_no_totals(const NodeSet& nodes, const Coo& edges);
/// The same, but only if that row's id is such as "Total".
void check_no_named_totals(const NodeSet& nodes);
/// Reads the graph table, and gives each node of the flattened data its graph's features.
void join_graph_table(TableFile& file, bool labels_graphs, Reading& reading);

/// The side of a two-sided graph that has no rows in the node table, which lists the other.
struct UnlistedSide {
  std::string listed_column;  ///< The end of the edges whose ids the table has.
  NodeSet nodes;              ///< The edges count them from 0 until they are joined.
  Side listed = Side::none;   ///< Set when the edges are read.
};

/// The column of the nodes' ids, if it has the name of just one of the two sides in the edges'
/// header. Otherwise empty.
std::string find_listed_side(const Table& nodes, const Table& edges, const Reading& reading);
/// Adds the unlisted nodes after the others, keeps the ids of the sides apart, and sets the sides.
void join_unlisted_side(const UnlistedSide& unlisted, Reading& reading);

// These fill the edges. If `ids` is null there is no node table, and they make the nodes too.
// Nodes that UnknownNodes::add makes get only an id and a graph.
void read_edges(TableFile& file, const NodeIds* ids, const GraphScope& scope,
                UnlistedSide* unlisted, Reading& reading);
void read_matrix_market(Table& table, const NodeIds* ids, NodeSet& nodes, EdgeSet& edges);

/// The first line of an edge list with no header. It may be no edge: the counts of the nodes and
/// the edges, or the 0,1 with which pandas heads unnamed columns.
class FirstLine {
 public:
  /// `ids` is null if there is no node table.
  FirstLine(const Row& row, const NodeIds* ids);

  /// If so, the line cannot be an edge. Otherwise the caller makes it the first.
  bool is_set_aside() const { return set_aside_; }

  /// Decides on a header over text ids with no node table, once all rows are read. The line may be
  /// one if it has no number, its nodes have no other edge, and they are unlike the other ids. It
  /// is one if no other of many edges stands so alone: it is then left out, and its two names are
  /// returned. Throws Error if it could be either.
  Names take_as_header(NodeSet& nodes, Coo& edges) const;

  /// Once `later_rows` more are read: leaves the line out if it is plainly no edge, and notes that
  /// or any doubt.
  void settle(std::int64_t later_rows, NodeSet& nodes, Coo& edges) const;

 private:
  bool counts_edges(std::int64_t later_rows) const;
  std::string name() const;

  std::int64_t line_;
  bool has_table_;
  std::int64_t first_, second_;  ///< -1 unless a whole number.
  bool like_header_, has_number_;
  std::size_t cells_;
  bool is_edge_ = true, set_aside_ = false;
};

/// The columns of an edge's two nodes.
struct Ends {
  std::size_t source = 0, target = 1;
  Names names;  ///< Of the two, if the file gives them.
};

/// Finds the ends, and leaves the table above its first edge. `ids` is null if there is no node
/// table.
Ends find_ends(TableFile& file, const NodeIds* ids, Reading& reading);

/// Finds the ends of a table that goes with data read by `encoding`, by a header's names alone.
std::optional<Ends> find_named_ends(Table& table, const NodeIds* ids, const Encoding& encoding);

/// Throws Error if `rows`, the first of a file with no known header, are those of an adjacency
/// matrix or of an edge_index.
void refuse_other_shapes(const Table& table, const std::vector<Names>& rows, const NodeIds* ids);

/// Whether the rows could be triples such as "ann likes bob", whose second column is no node.
bool could_be_triples(const std::vector<Names>& rows, const NodeIds* ids);
/// Throws Error if so.
void refuse_triples(const std::vector<Names>& rows, const NodeIds* ids);

/// Whether the rows could as well be a row number, a source and a target.
bool starts_with_row_numbers(std::span<const Names> rows, const NodeIds* ids);

std::string without_digits(std::string id);

/// Whether two ids are the same but for their digits, as n7 and n12 are, and n and n7 are not.
bool differ_in_digits(const std::string& first, const std::string& second);

/// Whether the cells are 0, 1, 2 and so on, as pandas heads columns that have no names.
bool counts_from_zero(std::span<const std::string> cells);

/// Puts the next node in the graph of that name. `graphs` numbers NodeSet::graph_names.
void add_to_graph(std::string_view name, NodeIds& graphs, NodeSet& nodes);
/// The id of a node whose own is unique only within its graph, such as "aspirin:3".
std::string id_in_graph(std::string_view graph, std::string_view id);

/// Throws Error if two columns have one name.
void check_distinct(const Table& table);

/// `option` is the flag that names another column, and `advice` ends the message.
[[noreturn]] void fail_no_column(const Table& table, const std::string& name,
                                 const std::string& option, std::string_view advice = "");

}  // namespace cugat
