#include "host/reasons/changed_data.h"

#include <cmath>

#include "host/data/matrices.h"
#include "host/data/migration.h"
#include "host/infer/predictor.h"
#include "host/model/sizes.h"
#include "host/model/tables/layout.h"

namespace cugat {
namespace {

/// The rows, edges and stored features of a graph or of related tables.
struct DataSizes {
  explicit DataSizes(const Dataset& dataset)
      : rows(dataset.nodes()),
        edges(static_cast<double>(dataset.edges.sources.size())),
        cells(static_cast<double>(dataset.features.cells().size() +
                                  dataset.edge_features.cells().size())) {
    if (!dataset.database) return;
    for (const DatabaseTable& table : dataset.database->tables) {
      rows += table.rows;
      cells += static_cast<double>(table.features.cells().size());
    }
    for (const Relation& relation : dataset.database->relations)
      edges += static_cast<double>(relation.from_rows.size());
  }

  double rows, edges, cells;
};

/// Of labelled graphs, only those of the items are taken.
double share_taken(const Dataset& dataset, std::int64_t items) {
  return dataset.level == Level::graphs ? static_cast<double>(items) / dataset.items() : 1;
}

}  // namespace

ChangedData::ChangedData(Dataset original) : data(std::move(original)) {
  if (data.database) data.database = database_ = std::make_shared<Database>(*data.database);
}

bool ChangedData::replace_cells(const InputColumn& column, const Features& from,
                                std::span<const Index> donors) {
  Features& own = column.owner == Owner::table   ? database_->tables[column.table].features
                  : column.owner == Owner::edges ? data.edge_features
                                                 : data.features;
  Features mixed = own.sparse() ? empty_matrix(own.columns, /*sparse=*/true)
                                : Features{own.columns, {own.cells().begin(), own.cells().end()}};
  const auto append = [&](Index feature, float value) { append_entry(feature, value, mixed); };
  for (Index row = 0; row < std::ssize(donors); ++row) {
    const Index donor = donors[row];
    if (own.sparse()) {
      for_each_cell(own, row, 0, column.first, append);
      for_each_cell(donor < 0 ? own : from, donor < 0 ? row : donor, column.first, column.end,
                    append);
      for_each_cell(own, row, column.end, own.columns, append);
      end_row(mixed);
    } else if (donor >= 0) {
      std::ranges::copy(from.cells().subspan(std::size_t{1} * donor * own.columns + column.first,
                                             column.end - column.first),
                        mixed.values.begin() + std::int64_t{row} * own.columns + column.first);
    }
  }
  const auto same = [](float a, float b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  const bool differs = !std::ranges::equal(mixed.cells(), own.cells(), same) ||
                       mixed.column_indices != own.column_indices ||
                       mixed.row_offsets != own.row_offsets;
  own = std::move(mixed);
  return differs;
}

void ChangedData::hide_label(Index node) {
  data.split[node] = Split::none;
  if (data.task == Task::classes) {
    data.labels[node] = -1;
  } else {
    std::fill_n(data.targets.begin() + std::int64_t{node} * data.outputs(), data.outputs(), NAN);
  }
}

void ChangedData::drop_labels() {
  data.class_names.clear();
  data.labels.clear();
  data.targets.clear();
  data.target_offsets.clear();
  data.split.clear();
}

void ChangedData::keep_labels(const Model& model, const std::function<bool(Index)>& shown) {
  if (label_columns(model) == 0 || data.split.empty()) return drop_labels();
  for (Index node = 0; node < data.nodes(); ++node) {
    if (shown(node)) {
      data.split[node] = Split::train;
    } else {
      hide_label(node);
    }
  }
}

Prediction ChangedData::predict(const Model& model, const PredictOptions& options) const {
  const std::optional<Dataset> migrated = with_listed_degrees(data, model, feature_count(model));
  return Predictor(migrated ? *migrated : data, options, ShownLabels::training)(model);
}

PassCounter::PassCounter(const PredictOptions& given, std::int64_t planned) : options_(given) {
  options_.on_progress = [this, planned, report = given.on_progress](std::int64_t, std::int64_t) {
    if (report) report(std::min(done_, planned), planned);
  };
}

Prediction PassCounter::operator()(const Model& model, const ChangedData& changed) {
  options_.on_progress(0, 0);
  Prediction prediction = changed.predict(model, options_);
  ++done_;
  return prediction;
}

double network_cost(const Model& model, const Dataset& dataset, std::int64_t items) {
  constexpr double kUnitWidth = 64, kEdgesInUnit = 8, kWalkedEdgesInUnit = 4000;
  constexpr double kLeastTreeRows = 1 << 14;
  const DataSizes sizes(dataset);
  const auto count = static_cast<double>(items);
  double columns = model.blocks ? model.blocks->heads * model.blocks->width : 0;
  for (const Layer& layer : model.layers)
    columns = std::max<double>(columns, layer.heads * layer.width);
  const double width = columns / kUnitWidth;
  const auto members = static_cast<double>(model.other_members.size() + 1);
  if (model.schema && !model.schema->fanout.empty()) {
    const auto rows = static_cast<double>(TableLayout(model).tree_rows);
    return members * std::max(count * rows, kLeastTreeRows) * width * width;
  }
  const double degree = 1 + sizes.edges / sizes.rows;
  const double hops = model.preprocessing.hops;
  const double largest = sizes.rows / (dataset.level == Level::graphs ? dataset.items() : 1);
  const double edges =
      sizes.rows * (hops == kAllHops ? largest : std::min(std::pow(degree, hops), largest));
  const auto layers = static_cast<double>(attention_heads(model).size());
  return members * layers * share_taken(dataset, items) * width *
             (sizes.rows * width + edges / kEdgesInUnit) +
         count * model.readout.walk_steps * sizes.edges / kWalkedEdgesInUnit;
}

double rerun_cost(const Model& model, const Dataset& dataset, std::int64_t items) {
  constexpr double kOpening = 2000, kEdgesInUnit = 4, kNumbersInUnit = 16;
  const DataSizes sizes(dataset);
  double parameters = 0;
  for (const auto& [name, tensor] : model.tensors) parameters += static_cast<double>(tensor.size());
  parameters *= static_cast<double>(model.other_members.size() + 1);
  return kOpening + network_cost(model, dataset, items) + parameters / kNumbersInUnit +
         share_taken(dataset, items) *
             (sizes.rows + sizes.edges / kEdgesInUnit + sizes.cells / kNumbersInUnit);
}

}  // namespace cugat
