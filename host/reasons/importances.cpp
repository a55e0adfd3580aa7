#include "host/reasons/importances.h"

#include <cmath>

#include "host/data/splits/splits.h"
#include "host/model/readout.h"
#include "host/model/sizes.h"
#include "host/model/tables/layout.h"
#include "host/reasons/narrowing.h"
#include "host/reasons/parts.h"
#include "host/reasons/validation_probe.h"

namespace cugat {
namespace {

/// With fewer passes for them, the columns would be one blur.
constexpr std::size_t kLeastColumnPasses = 12;
constexpr std::size_t kLeastProbedItems = 256;
/// A small validation set is shuffled again, until it has given so many predictions.
constexpr std::size_t kEnoughPredictions = 2000, kMaxShuffles = 5;

/// For each row, the next in the order of `draws` that is of its own stratum and has another draw.
/// So a graph's nodes all get one donor, if they share their draw.
std::vector<Index> donors_within(const std::vector<std::uint64_t>& draws, const auto& stratum_of) {
  const auto rows = static_cast<Index>(draws.size());
  const auto key = [&](Index row) { return std::pair(stratum_of(row), draws[row]); };
  const std::vector<Index> order = ordered_by(rows, key);
  std::vector<Index> donors(rows);
  for (Index start = 0, first = 0, end = 0; first < rows; first = end) {
    while (end < rows && key(order[end]) == key(order[first])) ++end;
    const bool is_last = end == rows || stratum_of(order[end]) != stratum_of(order[first]);
    for (Index at = first; at < end; ++at) donors[order[at]] = order[is_last ? start : end];
    if (is_last) start = end;
  }
  return donors;
}

/// A node gets a cell from its own side, and a dated row from its own period.
std::vector<Index> shuffle_donors(const Dataset& data, const InputColumn& column,
                                  std::uint64_t seed) {
  const std::vector<std::uint64_t> draws = draws_of_owner(data, column, seed);
  if (column.owner == Owner::nodes && !data.sides.empty())
    return donors_within(draws, [&](Index node) { return data.sides[node]; });
  if (column.owner != Owner::table || data.database->tables[column.table].times.empty())
    return donors_within(draws, [](Index /*row*/) { return 0; });
  const Database& database = *data.database;
  const double latest = std::ranges::max(database.item_times);
  return donors_within(draws, [&](Index row) {
    const double time = database.tables[column.table].times[row];
    return time >= latest ? 2 : time >= database.training_end ? 1 : 0;
  });
}

/// Each node takes another's place in its graph. That keeps a labelled graph's shape, and so such
/// graphs lose their edges.
void spoil_edges(Dataset& data, std::uint64_t seed) {
  if (data.level == Level::graphs) {
    data = part_of_graph(data, in_order(data.nodes()), {});
    return;
  }
  const std::vector<Index> places = donors_within(
      draws_of_owner(data, {}, seed), [&](Index node) { return graph_id(data.graph_ids, node); });
  for (Index& node : data.edges.sources) node = places[node];
  for (Index& node : data.edges.targets) node = places[node];
}

/// An input other than a column, and the change that spoils it.
struct OtherInput {
  InputKind kind;
  std::string name;
  std::function<void(ChangedData&, Model&, std::uint64_t seed)> spoil;
  bool is_random = true;
};

void shuffle_vectors(Preprocessing& preprocessing, std::uint64_t seed) {
  std::vector<std::uint64_t> draws;
  draws.reserve(preprocessing.node_ids.size());
  for (const std::string& id : preprocessing.node_ids) draws.push_back(draw_of(id, seed));
  const std::vector<Side>& sides = preprocessing.node_sides;
  preprocessing.node_ids = rows_of(
      preprocessing.node_ids, 1,
      donors_within(draws, [&](Index place) { return sides.empty() ? Side::none : sides[place]; }));
}

std::vector<OtherInput> other_inputs_of_tables(const Model& model) {
  const TableLayout layout(model);
  const auto is_read = [&](Index table) {
    return std::ranges::count(layout.sets, table, &TableLayout::Set::table) > 0;
  };
  std::vector<OtherInput> inputs;
  for (std::size_t at = 0; at < model.schema->relations.size(); ++at) {
    const RelationReading& relation = model.schema->relations[at];
    if (!is_read(relation.from) && !is_read(relation.to)) continue;
    const auto hide = [at](ChangedData& changed, Model& /*model*/, std::uint64_t /*seed*/) {
      Relation& own = changed.database().relations[at];
      own.from_rows = own.to_rows = {};
    };
    inputs.push_back({InputKind::edges, relation.name, hide, false});
  }
  for (Index at = 0; at < std::ssize(model.schema->tables); ++at) {
    const TableReading& table = model.schema->tables[at];
    if (!is_read(at) || table.scaling.node_ids.empty()) continue;
    const auto shuffle = [at](ChangedData& /*changed*/, Model& own, std::uint64_t seed) {
      shuffle_vectors(own.schema->tables[at].scaling, seed);
    };
    inputs.push_back({InputKind::identity, "ids of " + table.name, shuffle});
  }
  return inputs;
}

std::vector<OtherInput> other_inputs(const Model& model, const Dataset& dataset) {
  std::vector<OtherInput> inputs;
  if (model.schema) inputs = other_inputs_of_tables(model);
  if (!decodes_pairs(model) && !dataset.edges.sources.empty()) {
    const auto spoil = [](ChangedData& changed, Model& /*model*/, std::uint64_t seed) {
      spoil_edges(changed.data, seed);
    };
    inputs.push_back({InputKind::edges, "edges", spoil, !pools(model)});
  }
  if (label_columns(model) > 0) {
    const auto hide = [](ChangedData& changed, Model& /*model*/, std::uint64_t /*seed*/) {
      changed.drop_labels();
    };
    inputs.push_back({InputKind::labels, "known labels", hide, false});
  }
  if (model.preprocessing.node_vectors) {
    const auto shuffle = [](ChangedData& /*changed*/, Model& own, std::uint64_t seed) {
      shuffle_vectors(own.preprocessing, seed);
    };
    inputs.push_back({InputKind::identity, "node vectors", shuffle});
  }
  return inputs;
}

/// How many items are scored, how many passes go to the columns, and how often each is shuffled.
struct ImportancePlan {
  std::size_t items, column_passes, shuffles;
};

/// What does not fit gives way in turn: items, where fewer cost less; the relations, since each
/// table has its baseline; and then single columns.
std::optional<ImportancePlan> plan_importances(const Model& model, const Dataset& dataset,
                                               const std::optional<ImportanceBudget>& budget,
                                               std::size_t columns,
                                               std::vector<OtherInput>& others) {
  std::size_t items = ValidationProbe::items_of(model, dataset);
  const std::size_t wanted = std::min((kEnoughPredictions - 1) / items + 1, kMaxShuffles);
  if (!budget) return ImportancePlan{items, columns, wanted};
  const auto passes = [&](double cost, std::size_t of_items) {
    return static_cast<std::size_t>(
        cost / rerun_cost(model, dataset, static_cast<std::int64_t>(of_items)));
  };
  const auto fits = [&](std::size_t of_columns) {
    return passes(budget->most, items) >= 1 + others.size() + of_columns;
  };
  while (!fits(columns) && items / 2 >= kLeastProbedItems &&
         passes(budget->most, items / 2) > passes(budget->most, items))
    items /= 2;
  if (!fits(columns) && model.schema && columns > 0)
    std::erase_if(others, [](const OtherInput& input) { return input.kind == InputKind::edges; });
  if (!fits(std::min(columns, kLeastColumnPasses))) return std::nullopt;
  return ImportancePlan{
      items, std::min(columns, passes(budget->most, items) - 1 - others.size()),
      std::clamp<std::size_t>(passes(budget->spare, items) / (columns + others.size()), 1, wanted)};
}

}  // namespace

std::optional<Importances> measure_importances(const Model& model, const Dataset& dataset,
                                               const PredictOptions& options,
                                               const std::optional<ImportanceBudget>& budget) {
  const std::vector<InputColumn> columns = input_columns(dataset, model);
  std::vector<OtherInput> others = other_inputs(model, dataset);
  const std::size_t items = ValidationProbe::items_of(model, dataset);
  // A model of links that reads no column has only the links themselves to go by.
  const bool is_idle =
      decodes_pairs(model) && (columns.empty() || model.readout.decoder == Decoder::walks);
  if (items == 0 || is_idle || columns.size() + others.size() == 0) return Importances();
  const std::optional<ImportancePlan> plan =
      plan_importances(model, dataset, budget, columns.size(), others);
  if (!plan) return std::nullopt;

  ValidationProbe probe(model, dataset, options, plan->items,
                        1 + plan->shuffles * (plan->column_passes + others.size()));
  Importances all{probe.metric.key, probe.metric.name, probe.whole.nodes};
  const auto measure = [&](const OtherInput& input) {
    Importance importance{input.kind, input.name};
    const std::size_t shuffles = input.is_random ? plan->shuffles : 1;
    for (std::uint64_t seed = 1; seed <= shuffles; ++seed) {
      ChangedData changed(probe.data);
      Model own = model;
      input.spoil(changed, own, seed);
      const Metrics scores = probe.score(own, changed);
      const auto count = static_cast<double>(shuffles);
      importance.drop += (probe.metric.of(probe.whole) - probe.metric.of(scores)) / count;
      importance.loss += (scores.loss - probe.whole.loss) / count;
    }
    return importance;
  };
  const auto measure_columns = [&](std::span<const InputColumn> group) {
    const auto shuffle = [&](ChangedData& changed, Model& /*model*/, std::uint64_t seed) {
      for (const InputColumn& run : merge_columns(group)) {
        changed.replace_cells(run, features_of(probe.data, run),
                              shuffle_donors(probe.data, run, seed));
      }
    };
    return measure({group.front().kind(), name_columns(group), shuffle});
  };
  for (auto& tried : narrow_down(std::span(columns), plan->column_passes, measure_columns,
                                 [](const Importance& importance) { return importance.loss; }))
    all.inputs.push_back(std::move(tried.result));
  for (const OtherInput& input : others) all.inputs.push_back(measure(input));
  std::ranges::stable_sort(all.inputs, std::greater(),
                           [](const Importance& each) { return std::pair(each.drop, each.loss); });
  return all;
}

}  // namespace cugat
