#include "bench/native/inputs.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "bench/native/power_law.h"
#include "cugat/database.h"
#include "host/io/atomic_file.h"
#include "kernels/base/runtime/engine.h"
#include "kernels/base/runtime/limits.h"

namespace cugat::bench {
namespace {

std::string short_name(const std::string& source) {
  const std::filesystem::path path = std::filesystem::absolute(source).lexically_normal();
  const std::filesystem::path name = (path.has_filename() ? path : path.parent_path()).stem();
  return path.extension() == ".gz" ? name.stem() : name;
}

/// A table of edges alone, such as users and their items, is read as links.
Dataset load_any(const std::string& source) {
  try {
    return load_dataset(source);
  } catch (const Error& as_nodes) {
    try {
      return load_dataset(source, {.level = Level::links});
    } catch (const Error&) {
      throw as_nodes;
    }
  }
}

template <class T>
void write_raw(const std::filesystem::path& path, const std::vector<T>& array) {
  write_atomically(path, [&](std::ostream& stream) {
    stream.write(reinterpret_cast<const char*>(array.data()), std::ssize(array) * sizeof(T));
  });
}

std::vector<float> dense(const Features& features, Index nodes) {
  if (!features.sparse()) return features.values;
  require_memory("the dense features", 4.0 * nodes * features.columns, free_host_bytes());
  std::vector<float> values(static_cast<std::size_t>(nodes) * features.columns);
  for (std::int64_t node = 0; node < nodes; ++node) {
    for (Index k = features.row_offsets[node]; k < features.row_offsets[node + 1]; ++k) {
      values[node * features.columns + features.column_indices[k]] = features.values[k];
    }
  }
  return values;
}

void export_database(const Database& database, const std::filesystem::path& folder) {
  nlohmann::json facts = {{"age_unit", database.age_unit}};
  for (std::size_t number = 0; number < database.tables.size(); ++number) {
    const DatabaseTable& table = database.tables[number];
    const std::string name = std::to_string(number);
    write_raw(folder / ("features-" + name + ".float32"), dense(table.features, table.rows));
    write_raw(folder / ("times-" + name + ".float64"), table.times);
    facts["tables"].push_back(
        {{"rows", table.rows}, {"columns", table.features.columns}, {"ids", table.ids}});
  }
  for (std::size_t number = 0; number < database.relations.size(); ++number) {
    const std::string ending = std::to_string(number) + ".int32";
    write_raw(folder / ("from-" + ending), database.relations[number].from_rows);
    write_raw(folder / ("to-" + ending), database.relations[number].to_rows);
  }
  write_raw(folder / "item_rows.int32", database.item_rows);
  write_raw(folder / "item_times.float64", database.item_times);
  write_atomically(folder / "database.json", [&](std::ostream& stream) { stream << facts; });
}

}  // namespace

void skip_unless_fits(double needed, std::size_t free) {
  try {
    require_memory("it", needed, free);
  } catch (const Error& error) {
    throw Skip(error.what());
  }
}

Input::Input(const std::string& source) : source_(source), generated_(source == "synthetic") {
  if (source.empty()) throw Error("DATA is empty");
  name_ = short_name(source);
  if (const std::optional<PowerLaw> law = parse_power_law(source)) {
    generated_ = true;
    make_ = [law] { return generate(*law); };
  }
}

Input::Input(std::string name, std::function<Csr()> make)
    : name_(std::move(name)), generated_(true), make_(std::move(make)) {}

const Dataset& Input::dataset() {
  if (!dataset_ && load_error_.empty()) {
    try {
      dataset_ = std::make_unique<Dataset>(load_any(source_));
    } catch (const Error& error) {
      load_error_ = error.what();
    }
  }
  if (!dataset_) throw Skip(load_error_);
  return *dataset_;
}

Csr Input::graph() {
  if (make_) return make_();
  const std::unique_ptr<Engine> engine = cpu_engine({});
  const Adjacency rows = engine->build_graph(dataset().edges, /*both_ways=*/true, /*loops=*/true);
  return {engine->download(rows.row_offsets.data(), rows.row_offsets.size()),
          engine->download(rows.neighbours.data(), rows.neighbours.size())};
}

void export_arrays(Input& input, const std::filesystem::path& folder) {
  const Csr graph = input.graph();
  std::filesystem::create_directories(folder);
  write_raw(folder / "row_offsets.int32", graph.row_offsets);
  write_raw(folder / "sources.int32", graph.sources);
  if (!input.has_dataset()) return;
  const Dataset& dataset = input.dataset();
  write_raw(folder / "features.float32", dense(dataset.features, dataset.nodes()));
  write_raw(folder / "labels.int32", dataset.labels);
  write_raw(folder / "targets.float32", dataset.targets);
  write_raw(folder / "split.uint8", dataset.split);
  write_raw(folder / "graph_ids.int32", dataset.graph_ids);
  if (dataset.database) export_database(*dataset.database, folder);
}

}  // namespace cugat::bench
