// The raw form of an Open Graph Benchmark data set (Hu et al. 2020): CSV files with no header.
#include "host/data/formats/layouts.h"
#include "host/data/formats/plain_files.h"
#include "host/data/labels.h"
#include "host/data/levels.h"
#include "host/data/matrices.h"

namespace cugat {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kNodeCounts = "num-node-list";

/// Reads one count for each graph, and returns where each graph starts, then the total.
std::vector<Index> read_starts(const fs::path& path) {
  std::vector<Index> starts{0};
  for_each_row(plain_file(path), 1, [&](Table& table) {
    append(starts, starts.back() + read_within(table, 0, 0, kMaxIndex - starts.back()));
  });
  return starts;
}

/// Finds the files of raw/, and remembers which it was asked for.
class RawFiles {
 public:
  explicit RawFiles(fs::path folder) : folder_(std::move(folder)) {}

  std::optional<fs::path> find(std::string_view stem) {
    std::optional<fs::path> path = find_file(folder_ / text(stem, ".csv"));
    if (path) known_.push_back(*path);
    return path;
  }

  /// A path even if there is no such file, so that opening it gives the error.
  fs::path require(std::string_view stem) {
    return find(stem).value_or(folder_ / text(stem, ".csv"));
  }

  /// Names every other file, where quote_list would count all but the first few.
  void note_others(Notes notes) const {
    std::string list;
    for (const fs::path& file : list_folder(folder_)) {
      if (std::ranges::count(known_, file) == 0)
        list += text(list.empty() ? "" : ", ", quote(file.filename().string()));
    }
    if (!list.empty()) note(notes, "ignored these files of raw/: ", list);
  }

 private:
  fs::path folder_;
  std::vector<fs::path> known_;
};

/// Each graph numbers its own nodes from 0.
void read_edges(RawFiles& files, const std::vector<Index>& node_starts, Coo& edges) {
  const fs::path counts = files.require("num-edge-list"), path = files.require("edge");
  const std::vector<Index> edge_starts = read_starts(counts);
  if (edge_starts.size() != node_starts.size()) {
    fail(counts.string(), ": expected ", node_starts.size() - 1,
         " rows, as in num-node-list, but found ", edge_starts.size() - 1);
  }
  std::size_t graph = 0;
  for_each_row(plain_file(path), 2, [&](Table& table) {
    if (std::ssize(edges.sources) == edge_starts.back()) {
      table.fail_here("num-edge-list claims only ", edge_starts.back(), " edges");
    }
    while (std::ssize(edges.sources) == edge_starts[graph + 1]) ++graph;
    const Index start = node_starts[graph], nodes = node_starts[graph + 1] - start;
    append(edges.sources, start + read_within(table, 0, 0, nodes));
    append(edges.targets, start + read_within(table, 1, 0, nodes));
  });
  if (std::ssize(edges.sources) != edge_starts.back()) {
    fail(path.string(), ": expected ", edge_starts.back(),
         " edges, as in num-edge-list, but found ", edges.sources.size());
  }
}

void read_edge_columns(const fs::path& path, const std::string& name, bool coded, EdgeSet& edges) {
  if (edges.name.empty()) edges.name = path.string();
  if (!edges.wanted) {
    const std::vector<Names> rows =
        naming(path.string(), [&] { return TextTable(path).preview(1); });
    return edges.add_numbers(name, {}, rows.empty() ? 0 : rows[0].size());
  }
  read_plain_columns(plain_file(path), name, coded,
                     {std::ssize(edges.ends.sources), "num-edge-list"}, edges);
}

/// Reads the edges' columns, and names them as those of an npz are.
void read_edge_features(RawFiles& files, bool coded, EdgeSet& edges) {
  if (const std::optional<fs::path> path = files.find("edge-feat"))
    read_edge_columns(*path, "edge_attr", coded, edges);
  // A model with no edge columns would not leave out a new one.
  const auto is_weight = [](const ColumnEncoding& column) {
    return column.name.starts_with(kOgbWeight);
  };
  if (!edges.options.encoding.empty() && std::ranges::none_of(edges.earlier.columns, is_weight))
    return;
  if (const std::optional<fs::path> path = files.find(kOgbWeight))
    read_edge_columns(*path, kOgbWeight, /*coded=*/false, edges);
}

/// Reads the features of the nodes and the edges. With `coded`, whole numbers are categories, as
/// those that describe atoms and bonds are.
void read_ogb_features(RawFiles& files, bool coded, Reading& reading) {
  NodeSet& nodes = reading.nodes;
  const RowCount count{nodes.size, kNodeCounts};
  const std::optional<fs::path> features = files.find("node-feat");
  if (!features) {
    naming(files.require(kNodeCounts).string(),
           [&] { check_claimed_nodes(nodes.size, std::ssize(reading.edges.ends.sources)); });
  } else if (coded) {
    read_plain_columns(plain_file(*features), "node_feat", coded, count, nodes);
    reading.encoding.nodes =
        naming(features->string(), [&] { return encode_plain_columns(nodes); });
  } else {
    nodes.features.columns = read_number_rows(plain_file(*features), count,
                                              EmptyEnd::stray_delimiter, nodes.features.values);
  }
  read_edge_features(files, coded, reading.edges);
}

void read_ogb_labels(const fs::path& path, EmptyEnd end, NodeSet& items) {
  std::vector<double> labels;
  const Index columns = read_number_rows(plain_file(path), {items.size, kNodeCounts}, end, labels);
  naming(path.string(),
         [&] { set_numeric_labels(items, labels, numbered_names(columns), items.options.task); });
}

/// Returns the graphs that have nodes. One with none keeps its number only if `numbered`, where the
/// labels go by it.
std::vector<Index> set_ogb_graphs(const std::vector<Index>& starts, bool numbered, NodeSet& nodes) {
  const auto graphs = static_cast<Index>(starts.size() - 1);
  std::vector<Index> kept;
  for (Index graph = 0; graph < graphs && (graphs > 1 || numbered); ++graph) {
    if (starts[graph + 1] == starts[graph]) continue;
    nodes.graph_ids.resize(starts[graph + 1], numbered ? graph : static_cast<Index>(kept.size()));
    append(kept, graph);
  }
  return kept;
}

}  // namespace

void read_ogb(Reading& reading) {
  NodeSet &nodes = reading.nodes, &graphs = reading.graphs;
  RawFiles files(reading.source.path / "raw");
  const fs::path counts = files.require(kNodeCounts);
  const std::vector<Index> starts = read_starts(counts);
  nodes.size = starts.back();
  if (nodes.size == 0) fail(counts.string(), ": it counts no nodes");
  read_edges(files, starts, reading.edges.ends);

  const std::optional<fs::path> node_labels = files.find("node-label"),
                                graph_labels = files.find("graph-label");
  const auto read_features = [&](bool of_graphs) {
    read_ogb_features(files, /*coded=*/of_graphs, reading);
    return set_ogb_graphs(starts, /*numbered=*/of_graphs, nodes);
  };
  const auto label_nodes = [&] {
    if (node_labels) read_ogb_labels(*node_labels, EmptyEnd::stray_delimiter, nodes);
    reading.flatten();
    read_ogb_item_split(nodes.size, {}, reading);
  };
  const auto of_nodes = [&] {
    read_features(false);
    label_nodes();
    if (graph_labels)
      note(nodes.notes, "ignored the labels of whole graphs; --level graphs predicts them");
  };
  const auto of_graphs = [&] {
    const std::vector<Index> kept = read_features(true);
    if (node_labels && !graph_labels) return label_nodes();
    graphs.size = static_cast<Index>(starts.size() - 1);
    if (graph_labels) read_ogb_labels(*graph_labels, EmptyEnd::missing_column, graphs);
    reading.flatten();
    raise_to_graphs(reading.dataset, graphs);
    read_ogb_item_split(graphs.size, kept, reading);
    if (node_labels)
      note(nodes.notes, "ignored the labels of the nodes; --level nodes predicts them");
  };
  const auto of_links = [&] {
    read_features(false);
    reading.flatten();
    read_ogb_link_split(reading);
  };
  read_labels(reading.options.level, {of_nodes, of_graphs, of_links, graph_labels && !node_labels});
  files.note_others(nodes.notes);
}

}  // namespace cugat
