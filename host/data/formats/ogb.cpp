// The raw form of an Open Graph Benchmark data set (Hu et al. 2020): CSV files with no header.
#include <algorithm>

#include "host/data/formats/layouts.h"
#include "host/data/formats/ogb_files.h"
#include "host/data/formats/ogb_split.h"
#include "host/data/formats/plain_files.h"
#include "host/data/graph_level.h"
#include "host/data/labels.h"
#include "host/data/matrices.h"
#include "host/io/limits.h"
#include "host/io/strings.h"
#include "host/io/table.h"

namespace cugat {
namespace {

namespace fs = std::filesystem;

constexpr Index kMaxIndex = std::numeric_limits<Index>::max();
constexpr std::string_view kNodeCounts = "num-node-list";

/// From one count for each graph: where each graph starts, then the total.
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

  void note_others(Dataset& dataset) const { note_unread_ogb_files(folder_, known_, dataset); }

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

void read_edge_columns(const fs::path& path, const std::string& name, const Coo& edges, bool coded,
                       EdgeCells& cells) {
  if (cells.file.empty()) cells.file = path.string();
  if (!cells.wanted) {
    const std::vector<Names> rows = naming(path.string(), [&] { return Table(path).preview(1); });
    return cells.add_numbers(name, {}, rows.empty() ? 0 : rows[0].size());
  }
  read_plain_columns(plain_file(path), name, coded, {std::ssize(edges.sources), "num-edge-list"},
                     cells.columns, cells.lines);
}

/// They are named as those of an npz are.
void read_edge_features(RawFiles& files, const ReadOptions& options, const Encoding& earlier,
                        const Coo& edges, bool coded, EdgeCells& cells) {
  if (const std::optional<fs::path> path = files.find("edge-feat")) {
    read_edge_columns(*path, "edge_attr", edges, coded, cells);
  }
  // A model with no edge columns would not leave out a new one.
  const auto is_weight = [](const ColumnEncoding& column) {
    return column.name.starts_with(kOgbWeight);
  };
  if (!options.encoding.empty() && std::ranges::none_of(earlier.edge_columns, is_weight)) return;
  if (const std::optional<fs::path> path = files.find(kOgbWeight)) {
    read_edge_columns(*path, kOgbWeight, edges, /*coded=*/false, cells);
  }
}

void read_ogb_labels(const fs::path& path, EmptyEnd end, std::optional<Task> task, Dataset& items) {
  std::vector<double> labels;
  const Index columns =
      read_number_rows(plain_file(path), {items.nodes(), kNodeCounts}, end, labels);
  naming(path.string(), [&] { set_numeric_labels(items, labels, numbered_names(columns), task); });
}

/// Returns the graphs that have nodes. One with none keeps its number only if `numbered`, where the
/// labels go by it.
std::vector<Index> set_ogb_graphs(const std::vector<Index>& starts, bool numbered,
                                  Dataset& dataset) {
  const auto graphs = static_cast<Index>(starts.size() - 1);
  std::vector<Index> kept;
  for (Index graph = 0; graph < graphs && (graphs > 1 || numbered); ++graph) {
    if (starts[graph + 1] == starts[graph]) continue;
    dataset.graph_ids.resize(starts[graph + 1], numbered ? graph : static_cast<Index>(kept.size()));
    append(kept, graph);
  }
  return kept;
}

}  // namespace

Dataset read_ogb(const fs::path& folder, const ReadOptions& options, const Encoding& earlier,
                 Encoding& encoding, EdgeCells& cells) {
  RawFiles files(folder / "raw");
  const fs::path counts = files.require(kNodeCounts);
  const std::vector<Index> starts = read_starts(counts);
  Dataset dataset{.edges = {.nodes = starts.back()}};
  if (dataset.nodes() == 0) fail(counts.string(), ": it counts no nodes");
  read_edges(files, starts, dataset.edges);

  const std::optional<fs::path> node_labels = files.find("node-label"),
                                graph_labels = files.find("graph-label");
  const Level level =
      options.level.value_or(graph_labels && !node_labels ? Level::graphs : Level::nodes);
  // The whole numbers that describe atoms and bonds are codes.
  const bool coded = level == Level::graphs;
  const std::optional<fs::path> features = files.find("node-feat");
  if (!features) {
    naming(counts.string(),
           [&] { check_claimed_nodes(dataset.nodes(), std::ssize(dataset.edges.sources)); });
  } else if (coded) {
    std::vector<Column> columns;
    std::vector<std::int64_t> lines;
    read_plain_columns(plain_file(*features), "node_feat", coded, {dataset.nodes(), kNodeCounts},
                       columns, lines);
    naming(features->string(), [&] {
      encode_plain_columns(std::move(columns), std::move(lines), options, earlier, dataset,
                           encoding);
    });
  } else {
    dataset.features.columns =
        read_number_rows(plain_file(*features), {dataset.nodes(), kNodeCounts},
                         EmptyEnd::stray_delimiter, dataset.features.values);
  }
  read_edge_features(files, options, earlier, dataset.edges, coded, cells);
  const std::vector<Index> kept = set_ogb_graphs(starts, coded, dataset);

  if (level == Level::links) {
    read_ogb_link_split(folder, options, earlier, dataset, cells);
  } else if (level == Level::graphs && (graph_labels || !node_labels)) {
    Dataset graphs{.edges = {.nodes = static_cast<Index>(starts.size() - 1)}, .level = level};
    if (graph_labels)
      read_ogb_labels(*graph_labels, EmptyEnd::missing_column, options.task, graphs);
    dataset.notes.insert(dataset.notes.end(), graphs.notes.begin(), graphs.notes.end());
    raise_to_graphs(dataset, graphs);
    read_ogb_item_split(folder, options, earlier, graphs.nodes(), kept, dataset);
    if (node_labels) {
      dataset.notes.emplace_back("ignored the labels of the nodes; --level nodes predicts them");
    }
  } else {
    if (node_labels)
      read_ogb_labels(*node_labels, EmptyEnd::stray_delimiter, options.task, dataset);
    read_ogb_item_split(folder, options, earlier, dataset.nodes(), {}, dataset);
  }
  if (level == Level::nodes && graph_labels) {
    dataset.notes.emplace_back("ignored the labels of whole graphs; --level graphs predicts them");
  }
  files.note_others(dataset);
  return dataset;
}

}  // namespace cugat
