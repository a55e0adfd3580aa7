// The files of Yang et al. (2016). `allx` and `ally` describe nodes 0 upward, and row k of `tx` and
// `ty` the node on line k of `test.index`.

#include "host/data/formats/layouts.h"
#include "host/data/labels.h"
#include "host/data/matrices.h"
#include "host/io/array.h"
#include "host/io/context.h"
#include "host/io/input_file.h"
#include "host/io/pickle.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

namespace fs = std::filesystem;

constexpr Index kValidationNodes = 500;

/// Some nodes' features and labels.
struct Block {
  Features features;
  std::vector<Index> labels;
  Index classes = 0;
};

Features unpickle_features(const Pickle& pickle) {
  const Pickle::Ref root = pickle.root();
  if (!pickle.is_call(root, "csr_matrix") && !pickle.is_call(root, "csr_array")) {
    return to_sparse(dense_features(pickle.array(root)));
  }
  std::vector<Index> shape;
  for (const std::int64_t extent : pickle.integers(pickle.attribute(root, "_shape")))
    shape.push_back(checked_index(extent, "rows or columns"));
  const auto part = [&](std::string_view name) {
    return pickle.array(pickle.attribute(root, name));
  };
  return sparse_features(shape, part("indptr"), part("indices"), part("data"));
}

void unpickle_labels(const Pickle& pickle, Block& block) {
  const Array one_hot = pickle.array(pickle.root());
  if (one_hot.rows() != count_rows(block.features)) {
    fail("it has ", one_hot.rows(), " rows, but the features have ", count_rows(block.features));
  }
  block.classes = one_hot.columns();
  if (block.classes > kMaxClasses) {
    fail("it has ", block.classes, " classes, and the limit is ", kMaxClasses);
  }
  block.labels.assign(one_hot.rows(), -1);
  const std::vector<Index> marks = one_hot.indices();
  for (std::int64_t at = 0; at < std::ssize(marks); ++at) {
    if (marks[at] == 0) continue;
    Index& label = block.labels[at / block.classes];
    if (marks[at] != 1 || label >= 0) fail("row ", at / block.classes, " is not one-hot");
    label = static_cast<Index>(at % block.classes);
  }
}

/// The edges, and as `nodes` one more than the highest index.
Coo unpickle_graph(const Pickle& pickle, std::size_t file_bytes) {
  Coo graph;
  const auto node = [&](Pickle::Ref value) {
    const std::int64_t index = pickle.integer(value);
    if (index < 0 || index >= kMaxIndex) fail(index, " is no node index");
    graph.nodes = std::max(graph.nodes, static_cast<Index>(index + 1));
    return static_cast<Index>(index);
  };
  for (const auto& [key, neighbours] : pickle.entries(pickle.root())) {
    const Index source = node(key);
    for (const Pickle::Ref target : pickle.sequence(neighbours)) {
      append(graph.sources, source);
      append(graph.targets, node(target));
    }
    // An edge takes a byte or more, unless the pickle names one long list many times over.
    if (graph.sources.size() > file_bytes + kMaxPickleInstructions) {
      fail("it repeats lists to make ", graph.sources.size(), " edges from ", file_bytes, " bytes");
    }
  }
  return graph;
}

std::vector<Index> read_test_nodes(const fs::path& path) {
  std::vector<Index> nodes;
  LineReader lines(path);
  while (const std::optional<std::string_view> line = lines.next()) {
    if (trim(*line).empty()) continue;
    const std::int64_t node = parse_integer(trim(*line)).value_or(-1);
    if (node < 0 || node >= kMaxIndex) {
      fail("line ", lines.number(), ": expected a node index, but found ", quote(*line));
    }
    append(nodes, static_cast<Index>(node));
  }
  return nodes;
}

/// Returns read(pickle, its size in bytes), and puts the file's name in errors.
auto unpickle(const std::string& name, const auto& read) {
  const std::string path = plain_or_gzip(name);
  return naming(path, [&] {
    const std::string bytes = read_file(path);
    return read(Pickle(bytes), bytes.size());
  });
}

/// Reads the files `stem`x and `stem`y.
Block read_block(const std::string& stem) {
  Block block{
      unpickle(stem + "x", [](const Pickle& x, std::size_t) { return unpickle_features(x); })};
  unpickle(stem + "y", [&](const Pickle& y, std::size_t) { unpickle_labels(y, block); });
  return block;
}

/// Each node's row of the test block, or -1.
std::vector<Index> test_rows(const std::vector<Index>& test_nodes, Index first, Index nodes) {
  std::vector<Index> rows(nodes, -1);
  for (Index row = 0; row < std::ssize(test_nodes); ++row) {
    const Index node = test_nodes[row];
    if (node < first || rows[node] >= 0) fail("node ", node, " already has a row of features");
    rows[node] = row;
  }
  return rows;
}

}  // namespace

Dataset read_planetoid(const fs::path& folder, const std::string& name) {
  const std::string prefix = folder / ("ind." + name + ".");
  const auto path_of = [&](const char* part) { return plain_or_gzip(prefix + part).string(); };
  const Block train = read_block(prefix), known = read_block(prefix + "all"),
              test = read_block(prefix + "t");
  const auto train_nodes = static_cast<Index>(train.labels.size());
  const auto known_nodes = static_cast<Index>(known.labels.size());
  for (const Block* block : {&train, &test}) {
    if (block->features.columns != known.features.columns || block->classes != known.classes) {
      fail(path_of(block == &test ? "tx" : "x"), ": expected ", known.features.columns,
           " features and ", known.classes, " classes, as in allx and ally, but found ",
           block->features.columns, " and ", block->classes);
    }
  }
  if (train_nodes > known_nodes) {
    fail(path_of("y"), ": it has ", train_nodes, " rows, but ally has only ", known_nodes);
  }

  Dataset dataset{.name = lower(name),
                  .edges = unpickle(prefix + "graph", unpickle_graph),
                  .features = empty_matrix(known.features.columns, /*sparse=*/true)};
  const std::string index_path = path_of("test.index");
  const std::vector<Index> test_nodes =
      naming(index_path, [&] { return read_test_nodes(index_path); });
  if (test_nodes.size() != test.labels.size()) {
    fail(index_path, ": it lists ", test_nodes.size(), " nodes, but tx has ", test.labels.size(),
         " rows");
  }
  Index& nodes = dataset.edges.nodes;
  nodes = std::max(nodes, known_nodes);
  for (const Index node : test_nodes) nodes = std::max(nodes, node + 1);
  const std::int64_t gaps = nodes - known_nodes - std::ssize(test_nodes);
  naming(path_of("graph") + " with test.index",
         [&] { check_claimed_nodes(gaps, std::ssize(dataset.edges.sources)); });

  const std::vector<Index> rows =
      naming(index_path, [&] { return test_rows(test_nodes, known_nodes, nodes); });
  dataset.split.resize(train_nodes, Split::train);
  dataset.split.resize(std::min(train_nodes + kValidationNodes, known_nodes), Split::validation);
  dataset.split.resize(nodes, Split::none);
  for (Index node = 0; node < nodes; ++node) {
    if (node < known_nodes) {
      append_entries(known.features, node, 0, dataset.features);
      dataset.labels.push_back(known.labels[node]);
    } else if (rows[node] >= 0) {
      append_entries(test.features, rows[node], 0, dataset.features);
      dataset.labels.push_back(test.labels[rows[node]]);
      dataset.split[node] = Split::test;
    } else {
      dataset.labels.push_back(-1);
    }
    end_row(dataset.features);
  }
  dataset.class_names = numbered_names(known.classes);
  if (gaps > 0) {
    note(dataset.notes, "kept ", counted(gaps, "node"),
         " that the files give no features or label, with features of zero");
  }
  return dataset;
}

}  // namespace cugat
