#include "tests/data/support.h"

#include <zip.h>
#include <zlib.h>

#include "host/io/input_file.h"

namespace cugat::test {

namespace fs = std::filesystem;

fs::path sample(const std::string& name) { return fs::path(CUGAT_SAMPLES) / name; }

Files samples(const std::string& prefix) {
  Files files;
  for (const fs::directory_entry& entry : fs::directory_iterator(CUGAT_SAMPLES)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(prefix)) files[name] = read_file(entry.path());
  }
  return files;
}

Files with(Files files, const Files& changes) {
  for (const auto& [name, bytes] : changes) files[name] = bytes;
  return files;
}

Files nodes_alone(const std::string& nodes) {
  return {{"nodes.csv", nodes}, {"edges.csv", "source,target\n"}};
}

Files column_of(const Strings& cells, const std::string& name) {
  std::string nodes = "id," + name + '\n';
  for (std::size_t node = 0; node < cells.size(); ++node) {
    nodes += 'n' + std::to_string(node) + ",\"" + cells[node] + "\"\n";
  }
  return nodes_alone(nodes);
}

Dataset load(const Files& files, const LoadOptions& options, const std::string& source) {
  const TemporaryFolder folder;
  for (const auto& [name, bytes] : files) folder.write(name, bytes);
  return load_dataset(folder / source, options);
}

void expect_error(const std::function<void()>& action, const std::string& fragment) {
  EXPECT_THAT(action, testing::ThrowsMessage<Error>(testing::AllOf(
                          testing::HasSubstr(fragment), testing::Not(testing::HasSubstr("\n")))));
}

void expect_refused(const Files& files, const std::string& fragment, const LoadOptions& options) {
  expect_error([&] { load(files, options); }, fragment);
}

void expect_note(const Dataset& dataset, const std::string& fragment) {
  EXPECT_THAT(dataset.notes, testing::Contains(testing::HasSubstr(fragment)));
}

void expect_same(const Dataset& actual, const Dataset& expected) {
  EXPECT_EQ(actual.ids, expected.ids);
  EXPECT_EQ(edges_of(actual), edges_of(expected));
  EXPECT_EQ(dense_features_of(actual), dense_features_of(expected));
  EXPECT_EQ(actual.task, expected.task);
  EXPECT_EQ(actual.class_names, expected.class_names);
  EXPECT_EQ(actual.labels, expected.labels);
  EXPECT_EQ(bytes_of(actual.targets), bytes_of(expected.targets));
  EXPECT_EQ(split_of(actual), split_of(expected));
  EXPECT_EQ(actual.graph_ids, expected.graph_ids);
}

std::string edges_of(const Dataset& dataset) {
  std::string list;
  for (std::size_t edge = 0; edge < dataset.edges.sources.size(); ++edge) {
    if (edge > 0) list += ' ';
    list += dataset.id(dataset.edges.sources[edge]) + '>' + dataset.id(dataset.edges.targets[edge]);
  }
  return list;
}

std::string split_of(const Dataset& dataset) {
  std::string letters;
  for (const Split part : dataset.split) letters += ".TVE"[static_cast<int>(part)];
  return letters;
}

Floats dense_features_of(const Dataset& dataset) {
  const Features& features = dataset.features;
  if (!features.sparse()) return features.values;
  const std::size_t width = features.columns;
  Floats values(dataset.nodes() * width);
  for (Index node = 0; node < dataset.nodes(); ++node) {
    for (Index at = features.row_offsets[node]; at < features.row_offsets[node + 1]; ++at) {
      values[node * width + features.column_indices[at]] = features.values[at];
    }
  }
  return values;
}

std::string replaced(std::string value, std::string_view from, std::string_view to) {
  EXPECT_NE(value.find(from), std::string::npos) << from;
  for (std::size_t at = 0; (at = value.find(from, at)) != std::string::npos; at += to.size()) {
    value.replace(at, from.size(), to);
  }
  return value;
}

std::string repeated(std::string_view value, std::size_t times) {
  std::string result(value);
  while (result.size() < value.size() * times) result += result;
  result.resize(value.size() * times);
  return result;
}

std::string npy(const std::string& type, const std::string& shape, const std::string& data) {
  const std::string header =
      "{'descr': '" + type + "', 'fortran_order': False, 'shape': (" + shape + "), }\n";
  return std::string("\x93NUMPY\1\0", 8) +
         bytes_of(std::vector{static_cast<std::uint16_t>(header.size())}) + header + data;
}

std::string safetensors(const std::string& header, const std::string& data) {
  return bytes_of(std::vector<std::uint64_t>{header.size()}) + header + data;
}

std::string gzip(const std::string& bytes) {
  const TemporaryFolder folder;
  gzFile file = gzopen((folder / "file").c_str(), "wb");
  gzfwrite(bytes.data(), 1, bytes.size(), file);
  EXPECT_EQ(gzclose(file), Z_OK);
  std::ostringstream packed;
  packed << std::ifstream(folder / "file", std::ios::binary).rdbuf();
  return packed.str();
}

std::string zip(const Files& members) {
  const TemporaryFolder folder;
  zip_t* archive = zip_open((folder / "file").c_str(), ZIP_CREATE, nullptr);
  for (const auto& [name, bytes] : members) {
    zip_file_add(archive, name.c_str(), zip_source_buffer(archive, bytes.data(), bytes.size(), 0),
                 0);
  }
  EXPECT_EQ(zip_close(archive), 0);
  return read_file(folder / "file");
}

}  // namespace cugat::test
