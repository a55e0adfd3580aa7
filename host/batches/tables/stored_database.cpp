#include "host/batches/tables/stored_database.h"

#include "host/model/lists.h"
#include "host/model/tables/schema.h"
#include "host/model/tables/table_inputs.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

/// Fills a buffer a piece at a time, so that the host never holds a second copy of all of it.
template <class T>
class Filler {
 public:
  Filler(Engine& engine, std::int64_t size, Buffer<T>& buffer) : engine_(engine), buffer_(buffer) {
    require_memory("holding the tables", static_cast<double>(size) * sizeof(T),
                   engine.free_bytes());
    buffer = engine.allocate<T>(size);
  }

  void add(T value) {
    staged_.push_back(value);
    if (staged_.size() == kPiece) flush();
  }
  Index size() const { return static_cast<Index>(written_ + staged_.size()); }
  void flush() {
    engine_.copy_to_device(buffer_.data() + written_, staged_.data(), staged_.size() * sizeof(T));
    written_ += staged_.size();
    staged_.clear();
  }

 private:
  static constexpr std::size_t kPiece = 1 << 20;

  Engine& engine_;
  Buffer<T>& buffer_;
  std::vector<T> staged_;
  std::size_t written_ = 0;
};

}  // namespace

Csr sources_along(const Database& database, const Direction& direction) {
  const Relation& relation = database.relations[direction.relation()];
  const std::vector<Index>& targets = direction.reverse() ? relation.to_rows : relation.from_rows;
  const std::vector<Index>& sources = direction.reverse() ? relation.from_rows : relation.to_rows;
  Csr graph;
  group_by_key(database.tables[direction.target].rows, graph.row_offsets, graph.sources,
               [&](const auto& put) {
                 for (std::size_t pair = targets.size(); pair-- > 0;)
                   put(targets[pair], sources[pair]);
               });
  for (Index row = 0; row < graph.nodes(); ++row) {
    const auto own =
        std::span(graph.sources).subspan(graph.row_offsets[row], row_length(graph, row));
    if (!std::ranges::is_sorted(own)) std::ranges::sort(own);
  }
  return graph;
}

StoredDatabase::StoredDatabase(Engine& engine, const Database& data, const Schema& of_model,
                               const TableTensors& of_network)
    : database(data),
      schema(of_model),
      tensors(of_network),
      first_nodes_{0},
      wide_entries_(data.tables.size()) {
  check_matches(database, schema);
  for (const DatabaseTable& table : database.tables) {
    first_nodes_.push_back(
        checked_index(std::int64_t{first_nodes_.back()} + table.rows + 2, "rows of all tables") -
        2);
  }
  rows_.nodes = first_nodes_.back();
  if (!database.item_times.empty()) store_times(engine);
  store_directions(engine);
  narrow_ = store_inputs(engine, false);
  if (tensors.sparse) wide_ = store_inputs(engine, true);
  rows_ = {rows_.nodes,     times_.data(),          directions_.data(),     offsets_.data(),
           sources_.data(), narrow_.offsets.data(), narrow_.columns.data(), narrow_.values.data()};
}

void StoredDatabase::store_times(Engine& engine) {
  Filler times(engine, rows_.nodes, times_);
  for (const DatabaseTable& table : database.tables) {
    for (Index row = 0; row < table.rows; ++row)
      times.add(table.times.empty() ? 0 : table.times[row]);
  }
  times.flush();
}

void StoredDatabase::store_directions(Engine& engine) {
  std::int64_t rows = 0, pairs = 0;
  for (const Direction& direction : tensors.layout.directions) {
    rows += database.tables[direction.target].rows + 1;
    pairs += std::ssize(database.relations[direction.relation()].from_rows);
  }
  Filler offsets(engine, checked_index(rows, "rows of all relations"), offsets_);
  Filler sources(engine, checked_index(pairs, "edges of all relations"), sources_);
  for (const Direction& direction : tensors.layout.directions) {
    host_directions_.push_back({std::int64_t{offsets.size()} - first_nodes_[direction.target],
                                schema.tables[direction.source].dated});
    const Csr graph = sources_along(database, direction);
    for (const Index offset : graph.row_offsets) offsets.add(sources.size() + offset);
    for (const Index source : graph.sources) sources.add(first_nodes_[direction.source] + source);
  }
  offsets.flush();
  sources.flush();
  directions_ = engine.upload(host_directions_);
}

StoredDatabase::Inputs StoredDatabase::store_inputs(Engine& engine, bool wide) {
  std::vector<std::optional<TableInputs>> inputs(database.tables.size());
  std::int64_t most = 0;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    if (!tensors.encoders[index].features || is_wide(schema.tables[index]) != wide) continue;
    most += inputs[index].emplace(database.tables[index], schema.tables[index]).most_entries();
  }
  Inputs stored;
  Filler offsets(engine, rows_.nodes + 2, stored.offsets);
  Filler columns(engine, checked_index(most, "non-zero features"), stored.columns);
  Filler values(engine, most, stored.values);
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const Index first_column = wide ? tensors.encoders[index].first_sparse : 0;
    Entries seen;
    for (Index row = 0; row < database.tables[index].rows; ++row) {
      offsets.add(values.size());
      if (!inputs[index]) continue;
      const Scaler::Entries& entries = inputs[index]->of(row);
      for (const auto& [column, value] : entries) {
        columns.add(first_column + column);
        values.add(value);
      }
      const auto count = static_cast<Index>(entries.size());
      seen = {std::max(seen.longest, count), seen.all + count};
    }
    if (wide) wide_entries_[index] = seen;
  }
  offsets.add(values.size());
  offsets.add(values.size());
  offsets.flush();
  columns.flush();
  values.flush();
  return stored;
}

Csr StoredDatabase::download(Engine& engine, Index direction) const {
  const Direction& ends = tensors.layout.directions[direction];
  const StoredDirection& stored = host_directions_[direction];
  const std::size_t offsets = database.tables[ends.target].rows + 1;
  if (stored.hidden) return {std::vector<Index>(offsets)};
  Csr graph{
      engine.download(offsets_.data() + (stored.offsets + first_nodes_[ends.target]), offsets)};
  const Index first = graph.row_offsets.front();
  for (Index& offset : graph.row_offsets) offset -= first;
  graph.sources = engine.download(sources_.data() + first, graph.row_offsets.back());
  for (Index& source : graph.sources) source -= first_nodes_[ends.source];
  return graph;
}

void StoredDatabase::hide(Engine& engine, const std::vector<bool>& directions) {
  for (std::size_t index = 0; index < directions.size(); ++index)
    host_directions_[index].hidden = directions[index];
  engine.copy_to_device(directions_.data(), host_directions_.data(),
                        host_directions_.size() * sizeof(StoredDirection));
}

void StoredDatabase::attach(BatchBuilder& builder, const TablePlan& plan, const Forest& forest,
                            bool gradients, BatchView& batch) const {
  const Extent rows = batch.input_rows = {plan.rows()};
  const BatchSet& totals = plan.sets.back();
  const TableBatch& own = batch.tables.emplace(
      TableBatch{&plan, builder.take<float>(totals.features), builder.take<float>(totals.context)});
  builder.add(
      DescribeRows{rows_, forest, rows.capacity, database.age_unit, own.features, own.context});
  if (!tensors.sparse) return;

  std::int64_t capacity = 1;
  Index longest = 0;
  for (std::size_t set = 0; set < tensors.layout.sets.size(); ++set) {
    const Entries& entries = wide_entries_[tensors.layout.sets[set].table];
    const std::int64_t count = plan.sets[set + 1].first_row - plan.sets[set].first_row;
    capacity += schema.fanout.empty() ? entries.all : count * entries.longest;
    longest = std::max(longest, entries.longest);
  }
  // A GPU's order of summing follows from the capacity, and a later row may be the longest.
  if (!gradients && !schema.fanout.empty())
    capacity = std::max<std::int64_t>(capacity, kLaunchShapes.front().max_edges + 1);
  const SourceGraph features{.row_offsets = wide_.offsets.data(),
                             .neighbours = wide_.columns.data(),
                             .weights = wide_.values.data()};
  const auto [list, entries] = builder.list_rows(
      features, forest.nodes, rows, checked_index(capacity, "non-zero features of a batch"), false);
  batch.sparse_inputs = builder.plan(list, rows, {tensors.sparse_inputs}, entries, longest,
                                     gradients ? std::optional(rows.capacity) : std::nullopt);
  batch.inputs = list.weights;
}

}  // namespace cugat
