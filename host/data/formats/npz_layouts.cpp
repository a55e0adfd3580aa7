// The npz files of gnn-benchmark (Shchur et al. 2018) and heterophilous-graphs (Platonov et al.
// 2023).
#include "host/data/formats/array_files.h"
#include "host/data/formats/layouts.h"
#include "host/data/labels.h"
#include "host/data/levels.h"
#include "host/data/matrices.h"

namespace cugat {
namespace {

/// Calls `use` on the array, and puts its name in errors.
auto with_array(Npz& file, const std::string& name, const auto& use) {
  const Array array = file.take(name);
  return naming("array " + quote(name), [&] { return use(array); });
}

Features take_sparse(Npz& file, const std::string& name) {
  const Array shape = file.take(name + "_shape"), offsets = file.take(name + "_indptr"),
              indices = file.take(name + "_indices"), values = file.take(name + "_data");
  return naming("arrays " + quote(name + "_*"),
                [&] { return sparse_features(shape.indices(), offsets, indices, values); });
}

void take_dense_features(Npz& file, const std::string& name, NodeSet& nodes) {
  with_array(file, name, [&](const Array& matrix) { set_dense_features(matrix, nodes); });
}

/// Takes an array of names, or nothing if it is absent. Some published files pickle their names,
/// and are usable without them.
std::vector<std::string> take_names(Npz& file, const std::string& name, NodeSet& nodes) {
  if (!file.has(name)) return {};
  try {
    return with_array(file, name, [](const Array& array) { return array.strings(); });
  } catch (const Error& error) {
    note(nodes.notes, "ignored the ", error.what());
    return {};
  }
}

void take_labels(Npz& file, const std::string& name, NodeSet& nodes) {
  if (!file.has(name)) return;
  std::vector<std::string> names = take_names(file, "class_names", nodes);
  with_array(file, name, [&](const Array& labels) {
    if (labels.rows() != nodes.size)
      fail("expected ", nodes.size, " rows, but found ", labels.rows());
    set_array_labels(nodes, labels, std::move(names), nodes.options.task);
  });
}

void read_gnn_benchmark(Npz& file, NodeSet& nodes, EdgeSet& edges) {
  Features adjacency = take_sparse(file, "adj");
  if (count_rows(adjacency) != adjacency.columns) {
    fail("expected a square adjacency, but it is ", count_rows(adjacency), " x ",
         adjacency.columns);
  }
  // In SciPy's convention a row is a source, and in ours a target.
  nodes.size = adjacency.columns;
  edges.ends = to_coo(Csr{std::move(adjacency.row_offsets), std::move(adjacency.column_indices)});
  std::swap(edges.ends.sources, edges.ends.targets);
  if (std::ranges::any_of(adjacency.values, [](float weight) { return weight != 1; })) {
    edges.add_numbers("weight",
                      std::vector<double>(adjacency.values.begin(), adjacency.values.end()), 1);
  }
  if (file.has("attr_data")) {
    nodes.features = take_sparse(file, "attr");
  } else if (file.has("attr_matrix")) {
    take_dense_features(file, "attr_matrix", nodes);
  }
  nodes.ids = take_names(file, "node_names", nodes);
  nodes.feature_names = take_names(file, "attr_names", nodes);
  read_labels(nodes.options.level, {[&] { take_labels(file, "labels", nodes); }});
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

void take_edge_values(Npz& file, const std::string& name, EdgeSet& edges) {
  if (!file.has(name)) return;
  with_array(file, name, [&](const Array& array) {
    if (!edges.wanted)
      return edges.add_numbers(name, {}, array.shape().size() == 2 ? array.columns() : 1);
    check_rows(array.rows(), std::ssize(edges.ends.sources), "edges");
    edges.add_numbers(name, array.doubles(), array.columns());
  });
}

/// Gives `part` to the nodes that row `index` of the masks marks.
void apply_mask(const Array& masks, Split part, int index, NodeSet& nodes) {
  const std::vector<Index> marks = masks.indices();
  for (Index node = 0; node < nodes.size; ++node) {
    if (marks[static_cast<std::size_t>(index) * nodes.size + node] == 0) continue;
    if (nodes.split[node] != Split::none) fail("node ", node, " is also in another mask");
    nodes.split[node] = part;
  }
}

void take_masks(Npz& file, NodeSet& nodes) {
  if (!file.has("train_masks")) return;
  nodes.split.assign(nodes.size, Split::none);
  int used = 0;
  const auto apply = [&](const std::string& name, Split part) {
    with_array(file, name, [&](const Array& masks) {
      const Index splits = masks.shape().size() == 1 ? 1 : masks.rows();
      if (part == Split::train) used = nodes.options.choose_split(splits, nodes.splits);
      if (masks.shape().back() != nodes.size) {
        fail("expected the shape [splits, ", nodes.size, "], but found ",
             describe_shape(masks.shape()));
      }
      if (used >= splits) fail("expected ", counted(nodes.splits, "split"), ", but found ", splits);
      apply_mask(masks, part, used, nodes);
    });
  };
  apply("train_masks", Split::train);
  apply("val_masks", Split::validation);
  apply("test_masks", Split::test);
  if (nodes.splits > 1) {
    note(nodes.notes, "used split ", used, " of the file's ", nodes.splits,
         "; --split-index chooses another");
  }
}

void read_heterophilous(Npz& file, NodeSet& nodes, EdgeSet& edges) {
  take_dense_features(file, "node_features", nodes);
  nodes.size = count_rows(nodes.features);
  with_array(file, "edges", [&](const Array& array) { take_edges(array, edges.ends); });
  for (const char* name : {"edge_attr", "edge_weight"}) take_edge_values(file, name, edges);
  const auto of_nodes = [&] {
    take_labels(file, "node_labels", nodes);
    take_masks(file, nodes);
  };
  read_labels(nodes.options.level, {of_nodes});
}

}  // namespace

void read_npz(Reading& reading) {
  reading.edges.name = reading.source.path.string();
  naming(reading.edges.name, [&] {
    Npz file(reading.source.path);
    if (!file.has("adj_indptr") && !file.has("node_features")) {
      fail("expected the array 'adj_indptr' or 'node_features', but it has ",
           file.names().empty() ? "none" : quote_list(file.names()));
    }
    (file.has("adj_indptr") ? read_gnn_benchmark : read_heterophilous)(file, reading.nodes,
                                                                       reading.edges);
    if (!file.names().empty())
      note(reading.nodes.notes, "ignored these arrays: ", quote_list(file.names()));
  });
  reading.flatten();
}

}  // namespace cugat
