// A folder of .npy files, as write_converted or a user of NumPy saves it.
#include "host/data/columns/columns.h"
#include "host/data/formats/array_files.h"
#include "host/data/formats/layouts.h"
#include "host/data/labels.h"
#include "host/data/levels.h"
#include "host/data/matrices.h"
#include "host/data/migration.h"
#include "kernels/base/graph/graph_check.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

const Names kLabelArrays{"labels", "y"}, kGraphArrays{"graph_ids", "batch"};

class FolderReader {
 public:
  explicit FolderReader(Reading& reading)
      : folder_(reading.source.path.string()),
        manifest_(read_manifest(folder_)),
        files_(folder_),
        reading_(reading) {
    for (const std::string& file : manifest_.files) {
      if (files_.find({std::filesystem::path(file).stem()})) continue;
      fail(folder_, " lacks ", quote(file), ", which ", kManifestFile,
           " lists; convert the data again");
    }
  }

  void read() {
    check_level();
    read_nodes_and_edges();
    if (encoding_.old_cells) naming(folder_, [&] { drop_listed_degrees(nodes_); });
    naming(folder_, [&] { recode_nodes(reading_.earlier, nodes_, encoding_); });
    read_edge_features();
    edges_.split =
        files_.read_split("edge_split", "_edge_mask", std::ssize(edges_.ends.sources), "edges");
    cugat::read_labels(options_.level,
                       {.of_nodes = [&] { read_labels(); }, .of_links = [&] { read_links(); }});
    if (manifest_.files.empty() && !files_.unread().empty()) {
      note(nodes_.notes, "ignored these arrays: " + quote_list(files_.unread()));
    }
  }

 private:
  void check_level() const {
    const Level own = manifest_.level.value_or(Level::nodes), asked = options_.level.value_or(own);
    if (own == asked || own == Level::nodes || asked == Level::links) return;
    fail(folder_, " holds ",
         own == Level::links ? "links, and no labels" : "labels of whole graphs, and none of nodes",
         "; convert the data again for this task");
  }

  std::optional<Index> rows_of(const Names& names) {
    const std::optional<std::string> name = files_.find(names);
    if (!name) return std::nullopt;
    return files_.use(*name, [](const NpyFile& file) {
      if (file.header().shape.empty()) fail("expected a vector or a matrix, but it is a scalar");
      return static_cast<Index>(file.header().shape[0]);
    });
  }

  /// Counts the nodes of a folder with no features.
  Index count_nodes() {
    for (const Names& names : {kGraphArrays, Names{"ids"}, kLabelArrays}) {
      if (const std::optional<Index> rows = rows_of(names)) return *rows;
    }
    const Coo& edges = edges_.ends;
    std::int64_t nodes = manifest_.nodes;
    if (nodes == 0 && !edges.sources.empty()) {
      const Index last = std::max(std::ranges::max(edges.sources), std::ranges::max(edges.targets));
      nodes = std::max<std::int64_t>(last, 0) + 1;
    }
    return naming(folder_, [&] {
      check_claimed_nodes(nodes, std::ssize(edges.sources));
      return checked_index(nodes, "nodes");
    });
  }

  void read_nodes_and_edges() {
    reading_.dataset.name = manifest_.name;
    const Index rows =
        files_.read_matrix({"features", "x"}, manifest_.features, options_.map_features, nodes_);
    edges_.ends = files_.read_edges(nodes_.notes);
    const Index nodes = nodes_.features.columns > 0 ? rows : count_nodes();
    nodes_.size = edges_.ends.nodes = nodes;
    naming(folder_, [&] {
      if (nodes == 0) fail("it has no nodes");
      if (manifest_.nodes != 0 && manifest_.nodes != nodes) {
        fail(kManifestFile, " claims ", manifest_.nodes, " nodes, but the arrays have rows for ",
             nodes);
      }
      check(edges_.ends);
    });
    nodes_.ids = files_.read_text("ids", nodes, "nodes");
    nodes_.names = files_.read_text("node_names", nodes, "nodes", /*are_ids=*/false);
    if (const std::optional<std::string> name = files_.find(kGraphArrays)) {
      nodes_.graph_ids = files_.use(
          *name, [&](const NpyFile& file) { return read_codes(file, nodes, "nodes", nodes); });
      graphs_ = std::ranges::max(nodes_.graph_ids) + 1;
      if (options_.level == Level::graphs) count_empty_last_graphs();
      nodes_.graph_names = files_.read_text("graph_names", graphs_, "graphs");
    }
  }

  /// Counts last graphs with no node, which only the labels show. With no level stated, those could
  /// be nodes' labels cut short.
  void count_empty_last_graphs() {
    const Index rows = rows_of(kLabelArrays).value_or(0);
    if (rows < nodes_.size) graphs_ = std::max(graphs_, rows);
  }

  void read_edge_features() {
    const Names names{"edge_features", "edge_attr", "edge_weight"};
    const std::optional<std::string> name = files_.find(names);
    if (!edges_.wanted || (!name && !files_.find({"edge_features_data"})))
      return encoding_.edges.columns.clear();
    const Index rows = files_.read_matrix(names, manifest_.edge_features, /*map=*/false, edges_);
    const Index columns = edges_.features.columns;
    naming(folder_ + ": the edge features", [&] {
      check_rows(rows, std::ssize(edges_.ends.sources), "edges");
      if (columns > kMaxEdgeColumns)
        fail("there are ", columns, ", and the limit is ", kMaxEdgeColumns);
      for (const std::size_t count : {edges_.feature_names.size(), edges_.feature_offsets.size()}) {
        if (count != 0 && count != static_cast<std::size_t>(columns))
          fail("there are ", columns, ", but ", kManifestFile, " lists ", count);
      }
    });
    const std::string stem = name == "edge_weight" ? *name : "edge_attr";
    for (auto column = std::ssize(edges_.feature_names); column < columns; ++column) {
      edges_.feature_names.push_back(columns == 1 ? stem : text(stem, '_', column));
    }
    naming(folder_, [&] { recode_edges(edges_.earlier, edges_, encoding_.edges); });
    keep_learned_edge_features();
    if (encoding_.edges.columns.empty()) {
      for (const std::string& column : edges_.feature_names) {
        encoding_.edges.columns.push_back({.name = column, .role = Role::number});
      }
    }
  }

  /// Drops the features that the model lacks from a user's own arrays, which come from no column.
  void keep_learned_edge_features() {
    const std::vector<ColumnEncoding>& learned = edges_.earlier.columns;
    const Names known = edges_.earlier.feature_names();
    std::vector<Index> kept;
    for (Index column = 0; column < edges_.features.columns; ++column) {
      if (find_column(known, {edges_.feature_names[column]})) kept.push_back(column);
    }
    if (learned.empty() || std::ssize(kept) == edges_.features.columns) return;
    note(nodes_.notes, "left out ",
         counted(edges_.features.columns - std::ssize(kept), "edge feature"),
         " that the model does not take");
    keep_features(kept, edges_);
    encoding_.edges.columns = learned;
  }

  void read_links() {
    if (!encoding_.unfit_for_links.empty()) {
      fail(folder_, " was not converted for links, and ", encoding_.unfit_for_links,
           "; convert the data again with --task links");
    }
    if (files_.find({"unlinked"})) read_unlinked(reading_.dataset.unlinked);
    read_edge_times();
    reading_.flatten();
    if (!files_.find({"sides"})) return;
    constexpr Index kSides = static_cast<Index>(Side::target) + 1;
    for (const Index code : files_.use("sides", [&](const NpyFile& file) {
           return read_codes(file, nodes_.size, "nodes", kSides);
         })) {
      append(reading_.dataset.sides, static_cast<Side>(code));
    }
  }

  void read_edge_times() {
    const std::optional<std::string> name = files_.find({"edge_times", "edge_time"});
    if (!name || !takes_times(reading_)) return;
    Dataset& dataset = reading_.dataset;
    dataset.edge_times = files_.read_times(*name, std::ssize(edges_.ends.sources));
    if (encoding_.times.column.empty()) encoding_.times.column = *name;
    if (dataset.unlinked_split.size() < dataset.unlinked.sources.size())
      fail(
          folder_,
          " has times of its links but none of its unlinked pairs, so it needs unlinked_split.npy");
  }

  void read_unlinked(Coo& pairs) {
    files_.use("unlinked", [&](const NpyFile& file) {
      const std::vector<std::int64_t>& shape = file.header().shape;
      if (shape.size() != 2 || shape[0] != 2)
        fail("expected the shape [2, pairs], but found ", describe_shape(shape));
      const std::vector<Index> ends = file.read().indices();
      const auto middle = ends.begin() + shape[1];
      pairs = {nodes_.size, {ends.begin(), middle}, {middle, ends.end()}};
      check(pairs);
    });
    reading_.dataset.unlinked_split = files_.read_split(
        "unlinked_split", "_unlinked_mask", std::ssize(pairs.sources), "unlinked pairs");
  }

  void read_labels() {
    const std::optional<Index> rows = rows_of(kLabelArrays);
    const bool as_many_as_graphs =
        graphs_ > 0 && rows == graphs_ && (rows != nodes_.size || options_.level == Level::graphs);
    const bool of_graphs = manifest_.level ? manifest_.level == Level::graphs
                                           : as_many_as_graphs && options_.level != Level::nodes;
    if (of_graphs && graphs_ == 0)
      fail(folder_, " has no graph_ids.npy to say which graph each node is in");
    if (of_graphs) reading_.graphs.size = graphs_;
    NodeSet& items = of_graphs ? reading_.graphs : nodes_;
    const std::string things = text(items.noun(), 's');
    if (rows) {
      files_.use(*files_.find(kLabelArrays), [&](const NpyFile& file) {
        if (!of_graphs && !options_.level && graphs_ > 0 && *rows > graphs_ && *rows < items.size)
          fail("it has ", *rows, " rows, for ", items.size, " nodes in ", graphs_,
               " graphs; if the last graphs have no node, give --level graphs");
        check_rows(*rows, items.size, things);
        set_array_labels(items, file.read(), manifest_.class_names,
                         manifest_.task ? manifest_.task : options_.task);
      });
      if (!manifest_.target_offsets.empty()) items.target_offsets = manifest_.target_offsets;
      items.split = files_.read_split("split", "_mask", items.size, things);
    }
    if (!items.split.empty() && manifest_.splits > 1) {
      const bool differs =
          !options_.known_classes.empty() && reading_.earlier.split_index != encoding_.split_index;
      note(nodes_.notes, "it holds only split ", encoding_.split_index, " of the original's ",
           manifest_.splits, differs ? ", which is not that of training" : "");
    }
    reading_.flatten();
    if (of_graphs) raise_to_graphs(reading_.dataset, items);
  }

  std::string folder_;
  Manifest manifest_;
  ArrayFiles files_;
  Reading& reading_;
  const ReadOptions& options_ = reading_.options;
  Encoding& encoding_ = reading_.encoding;
  NodeSet& nodes_ = reading_.nodes;
  EdgeSet& edges_ = reading_.edges;
  Index graphs_ = 0;
};

}  // namespace

void read_array_folder(Reading& reading) { FolderReader(reading).read(); }

}  // namespace cugat
