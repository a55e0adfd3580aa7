// Writers of the binary formats, and checks that the data tests share.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "cugat/dataset.h"
#include "tests/support/files.h"

namespace cugat::test {

using Files = std::map<std::string, std::string>;
using Indices = std::vector<Index>;
using Floats = std::vector<float>;
using Strings = std::vector<std::string>;

/// A file of tests/data/samples.
std::filesystem::path sample(const std::string& name);

/// The samples whose names start with `prefix`.
Files samples(const std::string& prefix);

/// `files`, with `changes` added or put in their place.
Files with(Files files, const Files& changes);

/// A node table, and no edges.
Files nodes_alone(const std::string& nodes);

/// Nodes n0, n1, n2... with these cells, in quotes, under `name`.
Files column_of(const Strings& cells, const std::string& name = "x");

/// Writes the files to a new folder, and loads `source` within it.
Dataset load(const Files& files, const LoadOptions& options = {}, const std::string& source = "");

/// Expects an Error of one line that holds `fragment`.
void expect_error(const std::function<void()>& action, const std::string& fragment);
void expect_refused(const Files& files, const std::string& fragment,
                    const LoadOptions& options = {});
void expect_note(const Dataset& dataset, const std::string& fragment);

/// Compares everything but the name, the names of the features and the notes.
void expect_same(const Dataset& actual, const Dataset& expected);

/// The edges by id, as in "a>b b>c".
std::string edges_of(const Dataset& dataset);

/// A letter a node: T for training, V for validation, E for test, and a point for none.
std::string split_of(const Dataset& dataset);

Floats dense_features_of(const Dataset& dataset);

std::string replaced(std::string value, std::string_view from, std::string_view to);
std::string repeated(std::string_view value, std::size_t times);

template <class Value>
std::string bytes_of(const std::vector<Value>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value)};
}

/// `shape` is what stands between the brackets of a Python tuple.
std::string npy(const std::string& type, const std::string& shape, const std::string& data);
std::string safetensors(const std::string& header, const std::string& data);
std::string gzip(const std::string& bytes);
std::string zip(const Files& members);

}  // namespace cugat::test
