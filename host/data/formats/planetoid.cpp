// The files of Yang et al. (2016). `allx` and `ally` describe nodes 0 upward, and row k of `tx` and
// `ty` the node on line k of `test.index`.

#include <cstdlib>
#include <ostream>

#include "host/data/formats/layouts.h"
#include "host/data/labels.h"
#include "host/data/matrices.h"
#include "host/io/atomic_file.h"
#include "host/io/context.h"
#include "host/io/download.h"
#include "host/io/input_file.h"
#include "host/io/pickle.h"
#include "kernels/base/runtime/limits.h"
#include "kernels/base/runtime/user_cache.h"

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

/// The SHA-256 of each file that may be downloaded.
constexpr std::array<std::pair<std::string_view, std::string_view>, 24> kChecksums{{
    {"ind.citeseer.allx", "2ac30345d95c9ec933a817ee0bdd6a5f077f8c184a20e696910192d534414668"},
    {"ind.citeseer.ally", "f704b2d986dde6c2669934de1f3ae5696a6cf9455c0f6b2646a2d135ea0a1c95"},
    {"ind.citeseer.graph", "d79a4ef9d3e7169aee8946145f6b7306e35bc79bffad26346cfb94e10e9912a7"},
    {"ind.citeseer.test.index", "2af990671580b6b2df5d158d1038f8292e30c9cd821b5453f399659b25b723d4"},
    {"ind.citeseer.tx", "539a8906a2da97628d212f2fdd668c109a8b3f0d36574b59e5d3fd5b5303da21"},
    {"ind.citeseer.ty", "55e5bd1ba1e733a04598753ad1a8d57957f4b8f89e74519f41f4f4938767e4ce"},
    {"ind.citeseer.x", "d20de19150741e555de0ed037195630fc194114ebc7fd72ced62810148aa22f6"},
    {"ind.citeseer.y", "8ba87e515d8e3ee3cf52f6d2c5b86aa73f11ecad825a808455209ec26cd54924"},
    {"ind.cora.allx", "9419ba2f26f5c35243db64aba110e0f35a04851609e0dc5433450676ca6b8543"},
    {"ind.cora.ally", "2b998f5cc7fedc86e7f97ca2498f47a1ffc1462c29e2d578b23bf3f62b6e7d71"},
    {"ind.cora.graph", "58f13302f39dde8852dad6fe6d15b89b077b6d7f837626bce671ef80344b383d"},
    {"ind.cora.test.index", "297ce89af2b51a6a194181c7dbe1796c6a1cf9cd9349a88383b1b1e227867875"},
    {"ind.cora.tx", "b9afbaa4a400df991f6f02ef677e1e44da55ffc04801fd02f9e673987829226a"},
    {"ind.cora.ty", "41f5ac76596a1699cc33f53084a2419e92961c42bb75f36fc38e616d348532ad"},
    {"ind.cora.x", "23cfa55d91c6f624233f5eb7b6e3f141f1bd2b2ae39608a63cf5d084bb27baab"},
    {"ind.cora.y", "94465c14eb53e04ca262198dcbb2521ee8af60fb3f3d546cd6ca24a511b0e7d1"},
    {"ind.pubmed.allx", "508e538e2abdccdd54c4d3e9f49d638b4af7107d85845f66ddea5a5152658b7e"},
    {"ind.pubmed.ally", "0c37bbe3b5014ec365e9d393cf4791925e5ed94fb194305d74f064a8d7b50f0e"},
    {"ind.pubmed.graph", "5b89f0036ca22909471f1e6558eb42fa06e0c730a577bde5b058b40638f81dc9"},
    {"ind.pubmed.test.index", "b101d421688bbaecbd82e8a18f1e282378d6830f3a37666f28ebc47f844341b5"},
    {"ind.pubmed.tx", "4eb5f5d0f30f26497eb0ac6ac9719d09c67e284f1ed0385c93f3ef27a671da3d"},
    {"ind.pubmed.ty", "ee2e0d4819d9fbcc403689c3bf2e49face401b605932f093bc58ab6461130fdd"},
    {"ind.pubmed.x", "fbe9cb5c47200d1b7769a26e579be3b7130b556831f9d850e77c4c74f2599b33"},
    {"ind.pubmed.y", "e6c807633307a07ed659249006536a147c7999c797f11a2560752990181b41b3"},
}};

std::vector<std::string> missing_files(const fs::path& folder, const std::string& name) {
  std::vector<std::string> missing;
  for (const std::string_view part : kPlanetoidParts) {
    std::string file = text("ind.", name, '.', part);
    if (folder.empty() || !find_file(folder / file)) missing.push_back(std::move(file));
  }
  return missing;
}

void fetch(const std::string& file, const std::string& base_url, const fs::path& folder,
           const LoadOptions& options) {
  if (folder.empty()) fail("neither HOME nor XDG_CACHE_HOME names a cache");
  const std::string bytes =
      download(base_url + "/" + file, [&](std::int64_t done, std::int64_t total) {
        if (options.on_download) options.on_download(file, done, total);
      });
  for (const auto& [known, checksum] : kChecksums) {
    if (known != file || sha256(bytes) == checksum) continue;
    fail("expected the SHA-256 ", checksum, ", but got ", sha256(bytes));
  }
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail("cannot create ", folder.string(), ": ", error.message());
  write_atomically(folder / file, [&](std::ostream& stream) { stream << bytes; });
}

}  // namespace

fs::path locate_planetoid(const std::string& name, const std::string& base_url,
                          const LoadOptions& options) {
  const char* variable = std::getenv("CUGAT_DATA");
  const fs::path root = variable != nullptr ? variable : "";
  if (!root.empty() && missing_files(root / "planetoid", name).empty()) return root / "planetoid";

  fs::path cache = user_cache("planetoid");
  for (const std::string& file : missing_files(cache, name)) {
    try {
      fetch(file, base_url, cache, options);
    } catch (const Error& error) {
      fail("could not download ", file, " (", error.what(), "); put ind.", name,
           ".{x,y,tx,ty,allx,ally,graph,test.index} from ", base_url, " in ",
           cache.empty() ? "" : cache.string() + " or ",
           (root.empty() ? "$CUGAT_DATA" : root.string()), "/planetoid");
    }
  }
  return cache;
}

void read_planetoid(Reading& reading) {
  const std::string& name = reading.source.name;
  const fs::path folder = reading.source.layout == Layout::named
                              ? locate_planetoid(name, kPlanetoidUrl, reading.asked)
                              : reading.source.path;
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

  Dataset& dataset = reading.dataset;
  dataset = {.name = lower(name),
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
}

}  // namespace cugat
