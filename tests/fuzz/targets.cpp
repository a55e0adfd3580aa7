#include "tests/fuzz/targets.h"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <filesystem>
#include <fstream>
#include <functional>
#include <numeric>
#include <sstream>
#include <stdexcept>

#include "cugat/database.h"
#include "host/data/database/schema_yaml.h"
#include "host/data/matrices.h"
#include "host/data/tables/pairs.h"
#include "host/io/npy.h"
#include "host/io/pickle.h"
#include "host/io/safetensors.h"
#include "kernels/base/graph/graph_check.h"
#include "kernels/base/runtime/fail.h"

namespace cugat::fuzz {
namespace {

namespace fs = std::filesystem;

void require(bool property, const char* broken) {
  if (!property) throw std::logic_error(broken);
}

void check_count(const std::vector<std::int64_t>& shape, std::size_t count) {
  const double product = std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies());
  require(product == static_cast<double>(count), "the values do not fill the shape");
}

void read_elements(const Array& array) {
  if (array.type().is_text()) return check_count(array.shape(), array.strings().size());
  check_count(array.shape(), array.floats().size());
  check_count(array.shape(), array.indices().size());
}

class ScratchFile {
 public:
  ScratchFile(const std::string& name, const std::string& bytes)
      : path_(fs::temp_directory_path() / text("cugat-fuzz-", getpid(), '-', name)) {
    std::ofstream(path_, std::ios::binary) << bytes;
  }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() { unlink(path_.c_str()); }

  std::string path() const { return path_; }

 private:
  fs::path path_;
};

class ScratchFolder {
 public:
  ScratchFolder() : path_(fs::temp_directory_path() / text("cugat-fuzz-", getpid())) {
    fs::create_directory(path_);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  std::string path() const { return path_; }
  void write(const std::string& name, const std::string& bytes) const {
    fs::create_directories((path_ / name).parent_path());
    std::ofstream(path_ / name, std::ios::binary) << bytes;
  }

 private:
  fs::path path_;
};

/// Two graphs, of two nodes and of one.
void write_arrays(const ScratchFolder& folder) {
  const auto write = [&](const char* name, const std::vector<float>& values, std::int64_t rows) {
    std::ostringstream stream;
    write_npy(stream, values, rows, std::ssize(values) / rows);
    folder.write(name, stream.str());
  };
  write("edge_index.npy", {0, 1}, 2);
  write("edge_attr.npy", {2}, 1);
  write("x.npy", {1, 2, 3}, 3);
  write("batch.npy", {0, 0, 1}, 3);
  write("y.npy", {1, 0}, 2);
}

Dataset load(const std::string& source, const LoadOptions& options = {}) {
  Dataset dataset = load_dataset(source, options);
  try {
    validate(dataset);
  } catch (const Error& error) {
    throw std::logic_error(text("an invalid data set was loaded: ", error.what()));
  }
  return dataset;
}

bool same_bits(const std::vector<float>& first, const std::vector<float>& second) {
  const auto bits = [](float value) { return std::bit_cast<std::uint32_t>(value); };
  return std::ranges::equal(first, second, {}, bits, bits);
}

/// A table that loads must load the same by its own encoding, as it does for `cugat predict`.
void check_replay(const Dataset& first, LoadOptions options, const std::string& source = "") {
  options.encoding = first.encoding;
  Dataset again;
  try {
    again = load_dataset(source, options);
  } catch (const Error& error) {
    throw std::logic_error(text("the table's own encoding was refused: ", error.what()));
  }
  require(again.feature_names == first.feature_names &&
              same_bits(again.features.values, first.features.values),
          "the table's own encoding gives other features");
  require(again.edge_feature_names == first.edge_feature_names &&
              same_bits(again.edge_features.values, first.edge_features.values),
          "the table's own encoding gives other edge features");
  require(again.class_names == first.class_names && again.labels == first.labels &&
              same_bits(again.targets, first.targets) && again.split == first.split &&
              again.edge_split == first.edge_split && again.sides == first.sides &&
              again.edge_times == first.edge_times,
          "the table's own encoding gives other labels or another split");
  if (!first.database) return;
  const auto same_table = [](const DatabaseTable& one, const DatabaseTable& two) {
    return one.name == two.name && one.ids == two.ids && one.times == two.times &&
           one.feature_names == two.feature_names && one.questions == two.questions &&
           same_bits(one.features.values, two.features.values);
  };
  const auto same_relation = [](const Relation& one, const Relation& two) {
    return one.name == two.name && one.from_rows == two.from_rows && one.to_rows == two.to_rows;
  };
  require(
      std::ranges::equal(first.database->tables, again.database->tables, same_table) &&
          std::ranges::equal(first.database->relations, again.database->relations, same_relation),
      "the tables' own encoding gives another database");
}

/// A refusal may show a schema, which must then be readable. It is thrown without that.
Dataset load_related(const std::string& source, const LoadOptions& options = {}) {
  try {
    return load(source, options);
  } catch (const Error& error) {
    const std::string message = error.what();
    const std::size_t start = std::min(message.find(kSchemaInError), message.size());
    try {
      read_schema(message.substr(start));
    } catch (const Error& second) {
      throw std::logic_error(text("the schema of a refusal was refused: ", second.what()));
    }
    fail(message.substr(0, start));
  }
}

void load_named_tables(const std::string& bytes, const LoadOptions& options) {
  const ScratchFolder folder;
  std::istringstream stream(bytes);
  for (std::string name, file; std::getline(stream, name) && std::getline(stream, file, '/');) {
    std::erase_if(name, [](char letter) { return letter < 'a' || letter > 'z'; });
    folder.write(name + ".csv", file);
  }
  check_replay(load_related(folder.path(), options), options, folder.path());
}

}  // namespace

void pickle(const std::string& bytes) {
  const Pickle file(bytes);
  const Pickle::Ref root = file.root();
  if (file.is_call(root, "csr_matrix") || file.is_call(root, "csr_array")) {
    std::vector<Index> shape;
    for (const Pickle::Ref extent : file.sequence(file.attribute(root, "_shape"))) {
      shape.push_back(static_cast<Index>(file.integer(extent)));
    }
    const auto part = [&](const char* name) { return file.array(file.attribute(root, name)); };
    const Features matrix = sparse_features(shape, part("indptr"), part("indices"), part("data"));
    require(count_rows(matrix) == shape[0], "the matrix has other rows than it claims");
  } else if (file.is_call(root, "_reconstruct") || file.is_call(root, "_frombuffer")) {
    read_elements(file.array(root));
  } else {
    for (const auto& [node, neighbours] : file.entries(root)) {
      file.integer(node);
      for (const Pickle::Ref neighbour : file.sequence(neighbours)) file.integer(neighbour);
    }
  }
}

void npy(const std::string& bytes) { read_elements(parse_npy(bytes)); }

void safetensors(const std::string& bytes) {
  for (const auto& [name, tensor] : parse_safetensors(bytes, "input").tensors) {
    check_count(tensor.shape, tensor.values.size());
  }
}

void npz(const std::string& bytes) {
  load(ScratchFile("input.npz", bytes).path(), {.edge_features = true});
}

void nodes(const std::string& bytes) {
  const ScratchFile table("nodes.csv", bytes), no_edges("edges.csv", "source,target\n");
  const LoadOptions options{.nodes_file = table.path(), .edges_file = no_edges.path()};
  check_replay(load("", options), options);
}

void edges(const std::string& bytes) {
  const ScratchFile list("input.txt", bytes), table("nodes.csv", "id,x\n0,u\n1,u\na,v\n");
  load(list.path());
  const LoadOptions options{.nodes_file = table.path(),
                            .edges_file = list.path(),
                            .unknown_nodes = UnknownNodes::add,
                            .edge_features = true};
  check_replay(load("", options), options);
}

void encoding(const std::string& bytes) {
  const ScratchFile table("nodes.csv",
                          "id,label,age,town,seen\na,x,1.250,Oslo,01/02/2024\nb,y,,Rome,\n"),
      links("edges.csv", "source,target,w\na,b,1\nb,c,\n");
  load("", {.nodes_file = table.path(), .edges_file = links.path(), .encoding = bytes});
}

void graphs(const std::string& bytes) {
  const ScratchFolder folder;
  folder.write("nodes.csv", "graph,id,mass\nsalt,0,23\nwater,0,16\nargon,0,40\nwater,1,1\n");
  folder.write("edges.csv", "graph,source,target\nwater,0,1\n");
  folder.write("graphs.csv", bytes);
  const LoadOptions options{.unknown_nodes = UnknownNodes::drop};
  check_replay(load(folder.path(), options), options, folder.path());
}

void links(const std::string& bytes) {
  const ScratchFile table("edges.csv", bytes);
  const LoadOptions options{
      .edges_file = table.path(), .edge_features = true, .level = Level::links};
  const Dataset dataset = load("", options);
  check_replay(dataset, options);
  check(read_pairs(table.path(), dataset));
  for (const Index node : read_node_list(table.path(), dataset))
    require(node >= 0 && node < dataset.nodes(), "a listed node is not in the data");
}

void tu(const std::string& bytes) {
  const ScratchFolder folder;
  std::istringstream stream(bytes);
  std::string file;
  for (const char* part : {"A", "graph_indicator", "graph_labels", "node_labels", "node_attributes",
                           "edge_labels", "edge_attributes", "graph_attributes"}) {
    if (std::getline(stream, file, '/')) folder.write(text("T_", part, ".txt"), file);
  }
  const LoadOptions options{.edge_features = true};
  check_replay(load(folder.path(), options), options, folder.path());
}

void arrays(const std::string& bytes) {
  const auto load_as = [&](const std::string& name) {
    const ScratchFolder folder;
    write_arrays(folder);
    folder.write(name + ".npy", bytes);
    LoadOptions options{.edge_features = true, .map_features = true};
    if (name == "edge_split" || name == "sides" || name == "edge_times")
      options.level = Level::links;
    load(folder.path(), options);
  };
  for (const char* name :
       {"edge_index", "edge_attr", "batch", "y", "ids", "ids_text", "graph_names", "split",
        "test_mask", "edge_split", "sides", "edge_times", "node_names"}) {
    try {
      load_as(name);
    } catch (const Error& error) {
      require(std::string_view(error.what()).find('\n') == std::string_view::npos,
              "a message has two lines");
    }
  }
  load_as("x");
}

void manifest(const std::string& bytes) {
  const ScratchFolder folder;
  write_arrays(folder);
  folder.write("cugat.json", bytes);
  load(folder.path(), {.edge_features = true});
}

void tables(const std::string& bytes) { load_named_tables(bytes, {}); }

void link_tables(const std::string& bytes) {
  load_named_tables(bytes, {.edge_features = true, .level = Level::links});
}

void typed_ogb(const std::string& bytes) {
  const ScratchFolder folder;
  std::istringstream stream(bytes);
  std::string file;
  for (const char* name :
       {"raw/triplet-type-list", "raw/num-node-dict", "raw/relations/author___writes___paper/edge",
        "raw/node-feat/paper/node-feat", "raw/node-feat/paper/node_year",
        "raw/node-label/paper/node-label", "split/time/paper/train", "split/time/paper/valid",
        "split/time/paper/test"}) {
    if (std::getline(stream, file, '/')) folder.write(text(name, ".csv"), file);
  }
  check_replay(load_related(folder.path()), {}, folder.path());
}

void triples(const std::string& bytes) {
  const ScratchFolder folder;
  folder.write("nodes.csv", "id,age,label\na,31,x\nb,12,y\nc,53,x\nd,24,y\n");
  folder.write("edges.txt", bytes);
  check_replay(load(folder.path()), {}, folder.path());
}

void sqlite(const std::string& bytes) {
  const ScratchFolder folder;
  folder.write("input.db", bytes);
  const std::string file = folder.path() + "/input.db";
  check_replay(load_related(file), {}, file);
}

void schema(const std::string& bytes) {
  const ScratchFolder folder;
  folder.write("customers.csv", "id,town,tags\n1,Oslo,a|b\n2,Rome,a\n");
  folder.write("orders.csv",
               "customer_id,shop_id,date,total\n1,5,2024-01-01,3\n2,5,2024-02-09,4\n");
  folder.write("churn.csv",
               "customer_id,date,label\n1,2024-02-01,0\n2,2024-03-01,1\n1,2024-04-01,1\n");
  LoadOptions options;
  (bytes.starts_with("{\"") ? options.encoding : options.schema) = bytes;
  const Dataset dataset = load_related(folder.path(), options);
  if (options.encoding.empty()) check_replay(dataset, options, folder.path());
}

}  // namespace cugat::fuzz
