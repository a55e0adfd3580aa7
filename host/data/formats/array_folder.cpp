// A folder of .npy files, as write_converted or a user of NumPy saves it.
#include <algorithm>

#include "host/data/columns/recode.h"
#include "host/data/formats/array_files.h"
#include "host/data/formats/layouts.h"
#include "host/data/graph_level.h"
#include "host/data/labels.h"
#include "host/data/load_options.h"
#include "host/data/matrices.h"
#include "host/data/migration.h"
#include "host/io/strings.h"
#include "kernels/base/graph/graph_check.h"

namespace cugat {
namespace {

const Names kLabelArrays{"labels", "y"}, kGraphArrays{"graph_ids", "batch"};

class FolderReader {
 public:
  FolderReader(const std::filesystem::path& folder, const ReadOptions& options, Encoding& encoding)
      : folder_(folder.string()),
        manifest_(read_manifest(folder)),
        files_(folder),
        options_(options),
        encoding_(encoding) {
    for (const std::string& file : manifest_.files) {
      if (files_.find({std::filesystem::path(file).stem()})) continue;
      fail(folder_, " lacks ", quote(file), ", which ", kManifestFile,
           " lists; convert the data again");
    }
    encoding = naming(folder_, [&] { return stored_encoding(manifest_, options.level); });
  }

  Dataset read(const Encoding& earlier, bool wants_edge_features) {
    check_level();
    read_nodes_and_edges();
    if (encoding_.old_cells) naming(folder_, [&] { drop_listed_degrees(dataset_); });
    naming(folder_, [&] { recode_nodes(earlier, dataset_, encoding_); });
    read_edge_features(earlier, wants_edge_features);
    dataset_.edge_split =
        files_.read_split("edge_split", "_edge_mask", std::ssize(dataset_.edges.sources), "edges");
    if (options_.level == Level::links) {
      read_links();
    } else {
      read_answers(earlier);
    }
    if (manifest_.files.empty() && !files_.unread().empty()) {
      dataset_.notes.push_back("ignored these arrays: " + quote_list(files_.unread()));
    }
    return std::move(dataset_);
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

  /// For a folder with no features.
  Index count_nodes() {
    for (const Names& names : {kGraphArrays, Names{"ids"}, kLabelArrays}) {
      if (const std::optional<Index> rows = rows_of(names)) return *rows;
    }
    const Coo& edges = dataset_.edges;
    std::int64_t nodes = manifest_.nodes;
    if (nodes == 0 && !edges.sources.empty()) {
      nodes = std::int64_t{std::max(
                  {std::ranges::max(edges.sources), std::ranges::max(edges.targets), 0})} +
              1;
    }
    return naming(folder_, [&] {
      check_claimed_nodes(nodes, std::ssize(edges.sources));
      return checked_index(nodes, "nodes");
    });
  }

  void read_nodes_and_edges() {
    dataset_ = files_.read_matrix({"features", "x"}, manifest_.features, options_.map_features);
    dataset_.name = manifest_.name;
    const Index rows = dataset_.nodes();
    dataset_.edges = files_.read_edges(dataset_.notes);
    const Index nodes = dataset_.features.columns > 0 ? rows : count_nodes();
    dataset_.edges.nodes = nodes;
    naming(folder_, [&] {
      if (nodes == 0) fail("it has no nodes");
      if (manifest_.nodes != 0 && manifest_.nodes != nodes) {
        fail(kManifestFile, " claims ", manifest_.nodes, " nodes, but the arrays have rows for ",
             nodes);
      }
      check(dataset_.edges);
    });
    dataset_.ids = files_.read_text("ids", nodes, "nodes");
    if (const std::optional<std::string> name = files_.find(kGraphArrays)) {
      dataset_.graph_ids = files_.use(
          *name, [&](const NpyFile& file) { return read_codes(file, nodes, "nodes", nodes); });
      graphs_ = std::ranges::max(dataset_.graph_ids) + 1;
      if (options_.level == Level::graphs) count_empty_last_graphs();
      dataset_.graph_names = files_.read_text("graph_names", graphs_, "graphs");
    }
  }

  /// Only the labels can show those. With no level stated, they could be nodes' labels cut short.
  void count_empty_last_graphs() {
    const Index rows = rows_of(kLabelArrays).value_or(0);
    if (rows < dataset_.nodes()) graphs_ = std::max(graphs_, rows);
  }

  void read_edge_features(const Encoding& earlier, bool wanted) {
    const Names names{"edge_features", "edge_attr", "edge_weight"};
    const std::optional<std::string> name = files_.find(names);
    if (!wanted || (!name && !files_.find({"edge_features_data"})))
      return encoding_.edge_columns.clear();
    Dataset matrix = files_.read_matrix(names, manifest_.edge_features, /*map=*/false);
    const Index columns = matrix.features.columns;
    naming(folder_ + ": the edge features", [&] {
      check_rows(matrix.nodes(), std::ssize(dataset_.edges.sources), "edges");
      if (columns > kMaxEdgeColumns)
        fail("there are ", columns, ", and the limit is ", kMaxEdgeColumns);
      for (const std::size_t count : {matrix.feature_names.size(), matrix.feature_offsets.size()}) {
        if (count != 0 && count != static_cast<std::size_t>(columns))
          fail("there are ", columns, ", but ", kManifestFile, " lists ", count);
      }
    });
    const std::string stem = name == "edge_weight" ? *name : "edge_attr";
    for (auto column = std::ssize(matrix.feature_names); column < columns; ++column) {
      matrix.feature_names.push_back(columns == 1 ? stem : text(stem, '_', column));
    }
    naming(folder_, [&] { recode_edges(earlier, matrix, encoding_); });
    keep_those_of(earlier.edge_columns, matrix);
    if (encoding_.edge_columns.empty()) {
      for (const std::string& column : matrix.feature_names) {
        encoding_.edge_columns.push_back({.name = column, .role = Role::number});
      }
    }
    if (matrix.features.columns == 0) return;
    dataset_.edge_features = std::move(matrix.features);
    dataset_.edge_feature_names = std::move(matrix.feature_names);
    dataset_.edge_feature_offsets = std::move(matrix.feature_offsets);
  }

  /// For the features of a user's own arrays, which come from no column.
  void keep_those_of(const std::vector<ColumnEncoding>& learned, Dataset& matrix) {
    Names known;
    for (const ColumnEncoding& column : learned) {
      std::ranges::move(feature_names_of(column), std::back_inserter(known));
    }
    std::vector<Index> kept;
    for (Index column = 0; column < matrix.features.columns; ++column) {
      if (find_column(known, {matrix.feature_names[column]})) kept.push_back(column);
    }
    if (learned.empty() || std::ssize(kept) == matrix.features.columns) return;
    dataset_.notes.push_back(
        text("left out ", counted(matrix.features.columns - std::ssize(kept), "edge feature"),
             " that the model does not take"));
    matrix.features = pick_columns(matrix.features, kept);
    matrix.feature_names = pick_rows(matrix.feature_names, kept);
    matrix.feature_offsets = pick_rows(matrix.feature_offsets, kept);
    encoding_.edge_columns = learned;
  }

  void read_links() {
    if (!encoding_.unfit_for_links.empty()) {
      fail(folder_, " was not converted for links, and ", encoding_.unfit_for_links,
           "; convert the data again with --task links");
    }
    if (const std::optional<std::string> name = files_.find({"unlinked"})) read_unlinked(*name);
    if (!files_.find({"sides"})) return;
    constexpr Index kSides = static_cast<Index>(Side::target) + 1;
    for (const Index code : files_.use("sides", [&](const NpyFile& file) {
           return read_codes(file, dataset_.nodes(), "nodes", kSides);
         })) {
      append(dataset_.sides, static_cast<Side>(code));
    }
  }

  void read_unlinked(const std::string& name) {
    files_.use(name, [&](const NpyFile& file) {
      const std::vector<std::int64_t>& shape = file.header().shape;
      if (shape.size() != 2 || shape[0] != 2)
        fail("expected the shape [2, pairs], but found ", describe_shape(shape));
      const std::vector<Index> ends = file.read().indices();
      const auto middle = ends.begin() + shape[1];
      dataset_.unlinked = {dataset_.nodes(), {ends.begin(), middle}, {middle, ends.end()}};
      check(dataset_.unlinked);
    });
    dataset_.unlinked_split =
        files_.read_split("unlinked_split", "_unlinked_mask", std::ssize(dataset_.unlinked.sources),
                          "unlinked pairs");
  }

  void read_answers(const Encoding& earlier) {
    const std::optional<Index> rows = rows_of(kLabelArrays);
    const bool as_many_as_graphs = graphs_ > 0 && rows == graphs_ &&
                                   (rows != dataset_.nodes() || options_.level == Level::graphs);
    const bool of_graphs = manifest_.level ? manifest_.level == Level::graphs
                                           : as_many_as_graphs && options_.level != Level::nodes;
    if (of_graphs && graphs_ == 0)
      fail(folder_, " has no graph_ids.npy to say which graph each node is in");
    Dataset graphs{.edges = {.nodes = graphs_}, .level = Level::graphs};
    Dataset& items = of_graphs ? graphs : dataset_;
    const std::string things = text(item_noun(items), 's');
    if (rows) {
      files_.use(*files_.find(kLabelArrays), [&](const NpyFile& file) {
        if (!of_graphs && !options_.level && graphs_ > 0 && *rows > graphs_ &&
            *rows < items.nodes())
          fail("it has ", *rows, " rows, for ", items.nodes(), " nodes in ", graphs_,
               " graphs; if the last graphs have no node, give --level graphs");
        check_rows(*rows, items.nodes(), things);
        set_array_labels(items, file.read(), manifest_.class_names,
                         manifest_.task ? manifest_.task : options_.task);
      });
      if (!manifest_.target_offsets.empty()) items.target_offsets = manifest_.target_offsets;
      items.split = files_.read_split("split", "_mask", items.nodes(), things);
    }
    if (!items.split.empty() && manifest_.splits > 1) {
      const bool differs =
          !earlier.class_names.empty() && earlier.split_index != encoding_.split_index;
      dataset_.notes.push_back(text("it holds only split ", encoding_.split_index,
                                    " of the original's ", manifest_.splits,
                                    differs ? ", which is not that of training" : ""));
    }
    if (!of_graphs) return;
    dataset_.notes.insert(dataset_.notes.end(), graphs.notes.begin(), graphs.notes.end());
    raise_to_graphs(dataset_, graphs);
  }

  std::string folder_;
  Manifest manifest_;
  ArrayFiles files_;
  const ReadOptions& options_;
  Encoding& encoding_;
  Dataset dataset_;
  Index graphs_ = 0;
};

}  // namespace

Dataset read_array_folder(const std::filesystem::path& folder, const ReadOptions& options,
                          const Encoding& earlier, Encoding& encoding, bool wants_edge_features) {
  return FolderReader(folder, options, encoding).read(earlier, wants_edge_features);
}

}  // namespace cugat
