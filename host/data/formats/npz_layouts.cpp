// The npz files of gnn-benchmark (Shchur et al. 2018) and heterophilous-graphs (Platonov et al.
// 2023).
#include <algorithm>

#include "host/data/formats/layouts.h"
#include "host/data/labels.h"
#include "host/data/matrices.h"
#include "host/io/context.h"
#include "host/io/npz.h"
#include "host/io/strings.h"

namespace cugat {
namespace {

/// Calls `use` on the array, and puts its name in errors.
template <class Use>
auto with_array(Npz& file, const std::string& name, const Use& use) {
  const Array array = file.take(name);
  return naming("array " + quote(name), [&] { return use(array); });
}

Features take_sparse(Npz& file, const std::string& name) {
  const Array shape = file.take(name + "_shape"), offsets = file.take(name + "_indptr"),
              indices = file.take(name + "_indices"), values = file.take(name + "_data");
  return naming("arrays " + quote(name + "_*"),
                [&] { return sparse_features(shape.indices(), offsets, indices, values); });
}

void take_dense_features(Npz& file, const std::string& name, Dataset& dataset) {
  with_array(file, name, [&](const Array& matrix) { set_dense_features(matrix, dataset); });
}

/// Empty if absent. Some published files pickle their names, and are usable without them.
std::vector<std::string> take_names(Npz& file, const std::string& name, Dataset& dataset) {
  if (!file.has(name)) return {};
  try {
    return with_array(file, name, [](const Array& array) { return array.strings(); });
  } catch (const Error& error) {
    dataset.notes.push_back(text("ignored the ", error.what()));
    return {};
  }
}

void take_labels(Npz& file, const std::string& name, const ReadOptions& options, Dataset& dataset) {
  if (!file.has(name) || options.level == Level::links) return;
  std::vector<std::string> names = take_names(file, "class_names", dataset);
  with_array(file, name, [&](const Array& labels) {
    if (labels.rows() != dataset.nodes()) {
      fail("expected ", dataset.nodes(), " rows, but found ", labels.rows());
    }
    set_array_labels(dataset, labels, std::move(names), options.task);
  });
}

Dataset read_gnn_benchmark(Npz& file, const ReadOptions& options, EdgeCells& cells) {
  Features adjacency = take_sparse(file, "adj");
  if (count_rows(adjacency) != adjacency.columns) {
    fail("expected a square adjacency, but it is ", count_rows(adjacency), " x ",
         adjacency.columns);
  }
  // In SciPy's convention a row is a source, and in ours a target.
  Dataset dataset{
      .edges = to_coo(Csr{std::move(adjacency.row_offsets), std::move(adjacency.column_indices)})};
  std::swap(dataset.edges.sources, dataset.edges.targets);
  if (std::ranges::any_of(adjacency.values, [](float weight) { return weight != 1; })) {
    cells.add_numbers("weight",
                      std::vector<double>(adjacency.values.begin(), adjacency.values.end()), 1);
  }
  if (file.has("attr_data")) {
    dataset.features = take_sparse(file, "attr");
  } else if (file.has("attr_matrix")) {
    take_dense_features(file, "attr_matrix", dataset);
  }
  dataset.ids = take_names(file, "node_names", dataset);
  dataset.feature_names = take_names(file, "attr_names", dataset);
  take_labels(file, "labels", options, dataset);
  return dataset;
}

void take_edges(const Array& array, Coo& edges) {
  const bool by_row = array.columns() == 2;
  if (!by_row && array.rows() != 2) {
    fail("expected the shape [E, 2], but found ", describe_shape(array.shape()));
  }
  const std::vector<Index> ends = array.indices();
  const std::size_t count = ends.size() / 2;
  for (std::size_t edge = 0; edge < count; ++edge) {
    edges.sources.push_back(ends[by_row ? 2 * edge : edge]);
    edges.targets.push_back(ends[by_row ? 2 * edge + 1 : count + edge]);
  }
}

void take_edge_values(Npz& file, const std::string& name, const Coo& edges, EdgeCells& cells) {
  if (!file.has(name)) return;
  with_array(file, name, [&](const Array& array) {
    if (!cells.wanted)
      return cells.add_numbers(name, {}, array.shape().size() == 2 ? array.columns() : 1);
    if (array.rows() != std::ssize(edges.sources)) {
      fail("expected a row for each of the ", edges.sources.size(), " edges, but found ",
           array.rows());
    }
    cells.add_numbers(name, array.doubles(), array.columns());
  });
}

Index count_splits(const Array& masks) { return masks.shape().size() == 1 ? 1 : masks.rows(); }

void apply_mask(const Array& masks, Split part, int split_index, Dataset& dataset) {
  const Index splits = count_splits(masks);
  if (masks.shape().back() != dataset.nodes()) {
    fail("expected the shape [splits, ", dataset.nodes(), "], but found ",
         describe_shape(masks.shape()));
  }
  if (split_index >= splits) {
    fail("expected ", counted(dataset.splits, "split"), ", but found ", splits);
  }
  const std::vector<Index> marks = masks.indices();
  for (Index node = 0; node < dataset.nodes(); ++node) {
    if (marks[static_cast<std::size_t>(split_index) * dataset.nodes() + node] == 0) continue;
    if (dataset.split[node] != Split::none) fail("node ", node, " is also in another mask");
    dataset.split[node] = part;
  }
}

Dataset read_heterophilous(Npz& file, const ReadOptions& options, EdgeCells& cells) {
  Dataset dataset;
  take_dense_features(file, "node_features", dataset);
  dataset.edges.nodes = count_rows(dataset.features);
  with_array(file, "edges", [&](const Array& array) { take_edges(array, dataset.edges); });
  for (const char* name : {"edge_attr", "edge_weight"})
    take_edge_values(file, name, dataset.edges, cells);
  take_labels(file, "node_labels", options, dataset);
  if (!file.has("train_masks") || options.level == Level::links) return dataset;
  dataset.split.assign(dataset.nodes(), Split::none);
  int used = 0;
  const auto apply = [&](const std::string& name, Split part) {
    with_array(file, name, [&](const Array& masks) {
      if (part == Split::train) used = choose_split(options, count_splits(masks), dataset);
      apply_mask(masks, part, used, dataset);
    });
  };
  apply("train_masks", Split::train);
  apply("val_masks", Split::validation);
  apply("test_masks", Split::test);
  if (dataset.splits > 1) {
    dataset.notes.push_back(text("used split ", used, " of the file's ", dataset.splits,
                                 "; --split-index chooses another"));
  }
  return dataset;
}

}  // namespace

Dataset read_npz(const std::filesystem::path& path, const ReadOptions& options, EdgeCells& cells) {
  cells.file = path.string();
  return naming(path.string(), [&] {
    Npz file(path);
    if (!file.has("adj_indptr") && !file.has("node_features")) {
      fail("expected the array 'adj_indptr' or 'node_features', but it has ",
           file.names().empty() ? "none" : quote_list(file.names()));
    }
    Dataset dataset = file.has("adj_indptr") ? read_gnn_benchmark(file, options, cells)
                                             : read_heterophilous(file, options, cells);
    if (!file.names().empty()) {
      dataset.notes.push_back("ignored these arrays: " + quote_list(file.names()));
    }
    return dataset;
  });
}

}  // namespace cugat
