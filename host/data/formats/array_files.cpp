#include "host/data/formats/array_files.h"

#include "host/data/columns/columns.h"
#include "host/data/matrices.h"
#include "host/data/node_ids.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

void check_vector(const NpyFile& file, std::int64_t count, std::string_view things) {
  const std::vector<std::int64_t>& shape = file.header().shape;
  if (shape.empty() || shape.size() > 2 || (shape.size() == 2 && shape[1] != 1)) {
    fail("expected a vector, but the shape is ", describe_shape(shape));
  }
  check_rows(shape[0], count, things);
}

/// `by_rows` is whether the shape is [E, 2] rather than [2, E].
Coo read_ends(const NpyFile& file, bool by_rows) {
  const NpyHeader& header = file.header();
  const std::int64_t count = header.shape[by_rows ? 0 : 1];
  const bool alternate = by_rows != header.fortran_order;
  Coo edges;
  require_memory("the edges", 2.0 * sizeof(Index) * static_cast<double>(count), free_host_bytes());
  edges.sources.reserve(count);
  edges.targets.reserve(count);
  file.for_each_block([&](const Array& block) {
    const std::vector<Index> ends = block.indices();
    if (!alternate) {
      const auto middle =
          ends.begin() + std::min(std::ssize(ends), count - std::ssize(edges.sources));
      edges.sources.insert(edges.sources.end(), ends.begin(), middle);
      edges.targets.insert(edges.targets.end(), middle, ends.end());
      return;
    }
    for (std::size_t at = 0; at < ends.size(); at += 2) {
      edges.sources.push_back(ends[at]);
      edges.targets.push_back(ends[at + 1]);
    }
  });
  return edges;
}

/// Reads the values past the mapping, so that the check does not make its pages resident.
void map_matrix(const NpyFile& file, RowSet& set) {
  const std::int64_t columns = set.features.columns;
  std::int64_t seen = 0, missing = 0;
  file.for_each_block([&](const Array& block) {
    for (const float value : block.floats()) {
      if (!std::isfinite(value)) {
        if (std::isinf(value)) {
          fail("feature ", seen % columns, " of row ", seen / columns, " is ", value,
               ", not a finite number");
        }
        ++missing;
      }
      ++seen;
    }
  });
  set.features.mapping = file.map();
  set.features.mapped = {static_cast<const float*>(set.features.mapping.get()),
                         static_cast<std::size_t>(seen)};
  note_missing_features(missing, set.notes);
}

void read_dense(const NpyFile& file, bool map, RowSet& set) {
  const NpyHeader& header = file.header();
  const bool as_stored = header.type.is_native(ElementType::floating, sizeof(float)) &&
                         !header.fortran_order && header.shape.size() == 2 && header.shape[1] > 0 &&
                         header.start % alignof(float) == 0;
  if (!as_stored) {
    set_dense_features(file.read(), set);
    if (!map) return;
    return note(set.notes,
                "copied the features, since only a float32 matrix in C order can be mapped");
  }
  set.features.columns = static_cast<Index>(header.shape[1]);
  if (map) return map_matrix(file, set);
  make_room(set.features.values, header.shape[0] * header.shape[1]);
  file.for_each_block([&](const Array& block) { extend(set.features.values, block.floats()); });
}

/// The block holds words such as "train", or the numbers of Split.
void append_parts(const Array& block, std::vector<Split>& split) {
  const auto refuse = [&](const auto& found) {
    fail("row ", split.size(),
         ": expected train, val, test or nothing, or 1, 2, 3 or 0 for those, but found ", found);
  };
  if (block.type().is_text()) {
    for (const std::string& word : block.strings()) {
      const std::optional<Split> part = part_named(lower(word));
      if (!part && !is_missing(word)) refuse(quote(word));
      split.push_back(part.value_or(Split::none));
    }
    return;
  }
  for (const Index code : block.indices()) {
    if (code < 0 || code > static_cast<Index>(Split::test)) refuse(code);
    split.push_back(static_cast<Split>(code));
  }
}

}  // namespace

void check_rows(std::int64_t rows, std::int64_t count, std::string_view things) {
  if (rows != count)
    fail("expected a row for each of the ", count, ' ', things, ", but found ", rows);
}

std::vector<Index> read_codes(const NpyFile& file, std::int64_t count, std::string_view things,
                              Index bound) {
  check_vector(file, count, things);
  std::vector<Index> codes = file.read().indices();
  for (std::int64_t row = 0; row < count; ++row) {
    if (codes[row] < 0 || codes[row] >= bound)
      fail("row ", row, ": expected a whole number in [0, ", bound, "), but found ", codes[row]);
  }
  return codes;
}

ArrayFiles::ArrayFiles(const std::filesystem::path& folder) : folder_(folder) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    const std::string stem = entry.path().stem();
    if (entry.path().extension() == ".npy" && !stem.starts_with('.')) names_.insert(stem);
  }
  unread_ = names_;
}

std::optional<std::string> ArrayFiles::find(const Names& names) const {
  const auto found = std::ranges::find_first_of(names, names_);
  return found == names.end() ? std::nullopt : std::optional(*found);
}

Coo ArrayFiles::read_edges(Notes notes) {
  const std::string name = find({"edge_index", "edges"}).value_or("edge_index");
  return use(name, [&](const NpyFile& file) {
    const std::vector<std::int64_t>& shape = file.header().shape;
    if (shape.size() != 2 || (shape[0] != 2 && shape[1] != 2)) {
      fail("expected the shape [2, E] or [E, 2], but found ", describe_shape(shape));
    }
    if (name == "edges" && shape[0] == shape[1]) {
      note(notes,
           "took each row of 'edges' as an edge; as edge_index.npy, each column would be one");
    }
    return read_ends(file, shape[1] == 2 && (shape[0] != 2 || name == "edges"));
  });
}

Index ArrayFiles::read_matrix(const Names& names, const MatrixManifest& manifest, bool map,
                              RowSet& set) {
  Index rows = 0;
  if (const std::optional<std::string> name = find(names)) {
    rows = use(*name, [&](const NpyFile& file) {
      read_dense(file, map, set);
      return static_cast<Index>(file.header().shape.at(0));
    });
  } else if (find({names[0] + "_data"})) {
    const auto part = [&](const char* suffix) {
      return use(names[0] + suffix, [](const NpyFile& file) { return file.read(); });
    };
    const Array offsets = part("_indptr"), indices = part("_indices"), values = part("_data");
    naming((folder_ / (names[0] + "_*.npy")).string(), [&] {
      Index columns =
          manifest.columns > 0 ? manifest.columns : static_cast<Index>(manifest.names.size());
      if (columns == 0 && indices.size() > 0) {
        columns = checked_index(std::int64_t{std::ranges::max(indices.indices())} + 1, "features");
      }
      rows = std::max(offsets.rows() - 1, 0);
      set.features = sparse_features(std::vector{rows, columns}, offsets, indices, values);
    });
  }
  set.feature_names = manifest.names;
  if (manifest.offsets.empty()) return rows;
  set.feature_offsets.resize(manifest.offsets.size());
  std::ranges::transform(set.feature_offsets, manifest.offsets, set.feature_offsets.begin(),
                         std::plus());
  return rows;
}

std::vector<double> ArrayFiles::read_times(const std::string& name, std::int64_t count) {
  return use(name, [&](const NpyFile& file) {
    check_vector(file, count, "edges");
    std::vector<double> times = file.read().doubles();
    for (std::int64_t row = 0; row < count; ++row) {
      if (!std::isfinite(times[row]))
        fail("row ", row, ": expected a finite number as the time, but found ", times[row]);
    }
    return times;
  });
}

Names ArrayFiles::read_text(const std::string& name, std::int64_t count, std::string_view things,
                            bool are_ids) {
  if (find({name})) {
    return use(name, [&](const NpyFile& file) {
      check_vector(file, count, things);
      Names values = file.read().strings();
      NodeIds seen;
      for (Index row = 0; are_ids && row < count; ++row) {
        if (const Index first = seen.add(values[row]); first != row) {
          fail("row ", row, ": the id ", quote(values[row]), " is repeated from row ", first);
        }
      }
      return values;
    });
  }
  if (!find({name + "_text"})) return {};
  return use(name + "_text", [&](const NpyFile& file) {
    if (!file.header().type.is_native(ElementType::unsigned_integer, 1))
      fail("expected an array of uint8");
    Names values;
    make_room(values, std::min<std::int64_t>(
                          count, file.header().shape.empty() ? 0 : file.header().shape[0]));
    std::string value;
    file.for_each_block([&](const Array& block) {
      for (const char byte : block.bytes()) {
        if (byte != '\0') {
          value.push_back(byte);
        } else {
          append(values, std::exchange(value, {}));
        }
      }
    });
    check_rows(std::ssize(values), count, things);
    return values;
  });
}

std::vector<Split> ArrayFiles::read_split(const std::string& name, const std::string& mask_suffix,
                                          std::int64_t count, std::string_view things) {
  std::vector<Split> split;
  if (find({name})) {
    use(name, [&](const NpyFile& file) {
      check_vector(file, count, things);
      make_room(split, count);
      file.for_each_block([&](const Array& block) { append_parts(block, split); });
    });
    return split;
  }
  const std::vector<std::pair<Names, Split>> masks{
      {{"train" + mask_suffix}, Split::train},
      {{"val" + mask_suffix, "valid" + mask_suffix}, Split::validation},
      {{"test" + mask_suffix}, Split::test}};
  for (const auto& mask : masks) {
    const std::optional<std::string> found = find(mask.first);
    if (!found) continue;
    use(*found, [&](const NpyFile& file) {
      const std::vector<Index> marks = read_codes(file, count, things, 2);
      split.resize(count);
      for (Index row = 0; row < count; ++row) {
        if (marks[row] == 0) continue;
        if (split[row] != Split::none) fail("row ", row, " is also in another mask");
        split[row] = mask.second;
      }
    });
  }
  return split;
}

}  // namespace cugat
