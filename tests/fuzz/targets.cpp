#include "tests/fuzz/targets.h"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <filesystem>
#include <fstream>
#include <functional>
#include <numeric>
#include <stdexcept>

#include "cugat/dataset.h"
#include "host/data/matrices.h"
#include "host/io/npy.h"
#include "host/io/pickle.h"
#include "host/io/safetensors.h"
#include "kernels/base/fail.h"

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
void check_replay(const Dataset& first, LoadOptions options) {
  options.encoding = first.encoding;
  Dataset again;
  try {
    again = load_dataset("", options);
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
              same_bits(again.targets, first.targets) && again.split == first.split,
          "the table's own encoding gives other labels or another split");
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

}  // namespace cugat::fuzz
