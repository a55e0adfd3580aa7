// Graphs with node features, labels and a split, as their files give them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cugat/arrow.h"
#include "cugat/graph.h"
#include "cugat/task.h"

namespace cugat {

/// Of a two-sided graph, such as one of users and items: the end of its edges at which a node is.
enum class Side : std::uint8_t { none, source, target };

enum class Split : std::uint8_t { none, train, validation, test };

/// A matrix with a row for each node or edge: dense and row-major, or CSR if `row_offsets` is
/// filled. NaN marks a missing value.
struct Features {
  Index columns = 0;
  std::vector<float> values;          ///< [nodes, columns], or one for each stored entry.
  std::vector<Index> row_offsets;     ///< [nodes + 1], or empty.
  std::vector<Index> column_indices;  ///< Rising within a row; empty if dense.
  /// Under LoadOptions::map_features, a dense matrix in its file, in place of `values`.
  std::span<const float> mapped;
  std::shared_ptr<const void> mapping;  ///< Keeps `mapped` alive.

  bool sparse() const { return !row_offsets.empty(); }
  /// The values, wherever they lie.
  std::span<const float> cells() const { return mapping ? mapped : values; }
};

struct Database;
class Featurizer;
struct MoleculeRows;

/// Nothing here is preprocessed: normalisation, reverse edges, self loops and the merging of
/// duplicates belong to the model (see Preprocessing).
struct Dataset {
  std::string name;
  Coo edges;
  Features features;

  Task task = Task::classes;
  /// The names of the classes, labels or regression targets; a model has one output for each.
  /// Empty if the data has no labels, which is enough to predict.
  std::vector<std::string> class_names;
  std::vector<Index> labels;   ///< Task::classes: [nodes], -1 if unlabelled.
  std::vector<float> targets;  ///< Other tasks: [nodes, outputs], NaN where a label is missing.
  std::vector<Split> split;    ///< [nodes]. An unlabelled node is Split::none.

  std::vector<std::string> ids;            ///< [nodes], or empty for 0, 1, 2...
  std::vector<std::string> feature_names;  ///< [features.columns], or empty.
  std::vector<Index> graph_ids;    ///< [nodes], from 0, or empty for one graph. No edge joins two.
  std::vector<std::string> notes;  ///< What the loader assumed or left out; show these to the user.

  /// [features.columns] and [outputs], or empty for zeros. A column that float32 would blur, such
  /// as 1,700,000,000 +- 30, is stored less its offset.
  std::vector<double> feature_offsets;
  std::vector<double> target_offsets;
  /// How the tables were read, as JSON: see LoadOptions::encoding.
  std::string encoding;
  int splits = 1;  ///< How many the files hold, for LoadOptions::split_index.

  /// A row for each of `edges`, or no columns. Only the general model reads them.
  Features edge_features;
  std::vector<std::string> edge_feature_names;  ///< [edge_features.columns]
  std::vector<double> edge_feature_offsets;     ///< Like `feature_offsets`.

  /// With Level::graphs, `graph_ids` counts up from 0 without a gap, so a graph's nodes are
  /// together. A graph's own features are columns of each of its nodes.
  Level level = Level::nodes;
  std::vector<std::string> graph_names;  ///< [graphs], or empty for 0, 1, 2...
  /// Level::links: [edges]. All edges between two nodes count as the last of their splits.
  std::vector<Split> edge_split;
  std::vector<Side> sides;  ///< Level::links: [nodes] if the graph is two-sided, else empty.
  /// What was put before the ids of the sources and of the targets to keep them apart, or empty.
  std::vector<std::string> side_prefixes;
  /// Level::links: pairs that the data says are not linked. They carry no message, and the held-out
  /// links are scored against those of their part. If it has none, such pairs are drawn.
  Coo unlinked;
  std::vector<Split> unlinked_split;  ///< One for each of `unlinked`.
  /// The loader drew the split, and it is not the one on which the model of LoadOptions::encoding
  /// was trained. That model may have trained on any part, so `predict` scores none as held out.
  bool split_is_new = false;
  /// Level::links: [edges], or empty. Dates are in seconds, and other numbers as they were given. A
  /// link is as old as its first edge. A later repeat of a training link that falls in a held-out
  /// period is Split::none.
  std::vector<double> edge_times;
  /// [nodes], or empty: what a table calls the nodes, for reports. One with no name has "".
  std::vector<std::string> names;
  /// Set if the data is related tables, whose labelled rows are then the nodes: see database.h.
  std::shared_ptr<const Database> database;
  /// Set if the graphs are a table's molecules: see molecules.h.
  std::shared_ptr<const MoleculeRows> molecules;

  Index nodes() const { return edges.nodes; }
  Index outputs() const { return static_cast<Index>(class_names.size()); }
  std::string id(Index node) const { return ids.empty() ? std::to_string(node) : ids[node]; }

  /// The rows of `labels`, `targets` and `split`: the graphs or the nodes.
  Index items() const {
    return level == Level::graphs && !graph_ids.empty() ? graph_ids.back() + 1 : nodes();
  }
  std::string item_id(Index item) const {
    if (level != Level::graphs) return id(item);
    return graph_names.empty() ? std::to_string(item) : graph_names[item];
  }
};

/// What a column of the nodes or the edges becomes.
enum class ColumnKind { number, category, date, ignore, text, list, vector };

/// What to do with an edge whose source or target has no row in the node table.
enum class UnknownNodes { drop, add };

enum class DecimalMark { point, comma };

/// Whether 01/02/2024 is the first of February or the second of January.
enum class DateOrder { day_first, month_first };

/// Which molecules a drawn split keeps in one part: those of one scaffold, or only of one compound.
enum class SplitBy { scaffold, molecule };

struct LoadOptions {
  std::string nodes_file;  ///< A node table to use in place of DATA/nodes.csv.
  std::string edges_file;  ///< An edge table or edge list to use in place of DATA/edges.csv.

  // Column names, matched without regard to case. Empty means the usual name.
  std::string id_column;
  /// With Level::links, the column of the edges that says whether a row is a link.
  std::vector<std::string> label_columns;
  std::string split_column;
  std::string graph_column;
  std::string source_column;
  std::string target_column;
  std::vector<std::string> ignored_columns;

  std::optional<Task> task;  ///< Unset: inferred from the labels.
  /// Which split, where the file holds several. Unset: that of `encoding`, or else the first.
  std::optional<int> split_index;
  /// Seeds the split made for data that has none. Unset: that of `encoding`, or else 0.
  std::optional<std::uint64_t> split_seed;

  /// Called during a download with the file's name, the bytes received and the total (0 if
  /// unknown).
  std::function<void(const std::string&, std::int64_t, std::int64_t)> on_download;

  /// A model's or another data set's `encoding`, to read these tables as those were read. An
  /// option that is set here wins over it.
  std::string encoding;

  std::map<std::string, ColumnKind> column_kinds;  ///< By name. Other columns' are inferred.
  std::optional<UnknownNodes> unknown_nodes;       ///< Unset: such an edge is an error.
  std::optional<DecimalMark> decimal_mark;         ///< Unset: the node table must show it.
  std::optional<DateOrder> date_order;             ///< Unset: the node table must show it.
  /// What the node table writes for no value, beside an empty cell. Unset: the usual marks.
  std::optional<std::vector<std::string>> missing_marks;

  /// Whether the edges' other columns become Dataset::edge_features. Unset: only if `encoding` has
  /// such features. In `ignored_columns` and `column_kinds`, `edges.NAME` is an edge column, and so
  /// is a name that the node table lacks.
  std::optional<bool> edge_features;

  std::optional<Level> level;  ///< Unset: that of `encoding`, or else where the labels are.
  std::string graphs_file;     ///< A graph table to use in place of DATA/graphs.csv.
  /// Whether sources and targets are two kinds of node, even where their ids are the same. Only
  /// Level::links takes true. Unset: inferred, and an error where the header leaves a doubt.
  std::optional<bool> two_sided;
  /// If not 0, the labelled nodes or graphs are split into this many folds, in place of any split
  /// in the files, and `split_index` names the one to test on. The folds of `encoding` serve only
  /// files that have no split.
  int folds = 0;
  /// Leave a float32 matrix of features in its .npy file: see Features::mapped.
  bool map_features = false;
  /// Called like `on_download` while a file is read, with its bytes so far and in all.
  std::function<void(const std::string&, std::int64_t, std::int64_t)> on_read;
  /// Tables in memory, in place of the three files. Each gives what its CSV file would, and its
  /// first row is line 2 in messages. A fixed-size list of numbers among the nodes' columns is the
  /// whole matrix of their features, which then have no names.
  SharedTable nodes_table, edges_table, graphs_table;
  /// With Level::links, the column of the edges' times, or "none". Empty: inferred.
  std::string time_column;
  /// Related tables in memory, by name, in place of a folder of them.
  std::map<std::string, SharedTable> tables;
  /// The keys and times of related tables, as a YAML file or as its text. With neither, they are
  /// those of `encoding`, or else inferred.
  std::string schema_file, schema;
  /// With Level::links on related tables, the table whose pairs are predicted. Empty: inferred.
  std::string link_table;
  /// Makes the graphs of a table of molecules, which is refused without one: see molecules.h. In
  /// memory, such a table is `graphs_table` alone.
  std::shared_ptr<Featurizer> featurizer;
  std::string smiles_column;        ///< Empty: that of `encoding`, or else inferred.
  std::optional<SplitBy> split_by;  ///< Unset: that of `encoding`, or else by scaffold.
};

/// Loads `cora`, `citeseer`, `pubmed`, `synthetic`, or a file or folder in a layout of
/// docs/data.md. `source` may be empty if the options give the tables.
CUGAT_EXPORT Dataset load_dataset(const std::string& source, const LoadOptions& options = {});

/// Throws Error unless the sizes, indices and values keep the contracts above.
CUGAT_EXPORT void validate(const Dataset& dataset);

}  // namespace cugat
