#include "host/reasons/deciding_columns.h"

#include <bit>
#include <cmath>
#include <map>

#include "host/batches/tables/stored_database.h"
#include "host/io/strings.h"
#include "host/model/lists.h"
#include "host/model/readout.h"
#include "host/model/sizes.h"
#include "host/reasons/lookup_rule.h"
#include "host/reasons/parts.h"
#include "host/report/wording.h"
#include "kernels/base/runtime/dropout.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

/// The items of the sample times the columns times the outputs, within these numbers of items.
constexpr std::size_t kScreenedCells = 1 << 19, kLeastScreened = 512, kMostScreened = 1 << 15;
constexpr Index kMostScreenedOutputs = 16;
/// With more columns, only the items' own cells are screened.
constexpr std::size_t kMostNeighbourColumns = 1024;
constexpr std::size_t kMostScreenedNeighbours = 64, kMostNamedColumns = 3;
constexpr int kScreenedTableHops = 2;

/// For each item of the sample, some rows of one owner. Those of a table are oldest first.
struct RowsOfItems {
  std::string whose;  ///< What follows a column's name, or empty for the item's own cell.
  InputColumn owner;
  std::vector<std::vector<Index>> rows;
};

std::vector<RowsOfItems> rows_in_graph(const Dataset& dataset, const Model& model,
                                       std::span<const Index> items) {
  std::vector<Index> places(dataset.items(), -1);
  for (Index place = 0; const Index item : items) places[item] = place++;
  const std::vector<std::vector<Index>> none(items.size());
  RowsOfItems own{"", {.owner = pools(model) ? Owner::graphs : Owner::nodes}, none};
  RowsOfItems nodes{pools(model) ? " of the nodes" : " of the neighbours", {}, none};
  RowsOfItems edges{"", {.owner = Owner::edges}, none};
  const auto add = [&](RowsOfItems& to, Index node, Index row, std::size_t most) {
    const Index place = places[item_of(dataset, node)];
    if (place >= 0 && to.rows[place].size() < most) to.rows[place].push_back(row);
  };
  for (Index node = 0; node < dataset.nodes(); ++node) {
    add(own, node, node, 1);
    if (pools(model)) add(nodes, node, node, kMostScreenedNeighbours);
  }
  const bool both_ways = attends_both_ways(model) && !pools(model);
  for (Index edge = 0; edge < std::ssize(dataset.edges.sources); ++edge) {
    const Index source = dataset.edges.sources[edge], target = dataset.edges.targets[edge];
    add(edges, target, edge, kMostScreenedNeighbours);
    if (both_ways) add(edges, source, edge, kMostScreenedNeighbours);
    if (pools(model) || source == target) continue;
    add(nodes, target, source, kMostScreenedNeighbours);
    if (both_ways) add(nodes, source, target, kMostScreenedNeighbours);
  }
  return {own, nodes, edges};
}

/// The latest rows that each item sees, along each path that the model takes.
std::vector<RowsOfItems> rows_in_tables(const Database& database, const Model& model,
                                        std::span<const Index> items) {
  Schema schema = *model.schema;
  schema.fanout.assign(kScreenedTableHops, 1);  // Trees have a set for each path.
  const TableLayout layout(schema, std::min(kScreenedTableHops, model.blocks->depth));
  std::vector<RowsOfItems> paths{{"", {.owner = Owner::table, .table = database.labelled}}};
  for (const Index item : items) paths[0].rows.push_back({database.item_rows[item]});
  for (const TableLayout::Edges& step : layout.bundles) {
    const Direction& direction = layout.directions[step.direction];
    const Csr sources = sources_along(database, direction);
    RowsOfItems path{" of the related rows", {.owner = Owner::table, .table = direction.source}};
    for (const Index item : items) {
      const Index end = rows_seen_by(database, item, direction.source);
      std::vector<Index> rows;
      for (const Index row : paths[step.target_set].rows[path.rows.size()]) {
        const std::span<const Index> seen = sources_before(sources, row, end);
        for (const Index source : seen.last(std::min(seen.size(), kMostScreenedNeighbours))) {
          if (direction.source != database.labelled || source != database.item_rows[item])
            rows.push_back(source);
        }
      }
      std::ranges::sort(rows);
      path.rows.emplace_back(
          rows.end() - static_cast<std::ptrdiff_t>(std::min(rows.size(), kMostScreenedNeighbours)),
          rows.end());
    }
    paths.push_back(std::move(path));
  }
  return paths;
}

/// Of a column's features, the one whose mean over each item's rows goes best with `contrast`.
Index most_telling_feature(const Features& features, const InputColumn& column,
                           const RowsOfItems& of, const std::vector<double>& contrast) {
  if (column.end - column.first == 1) return column.first;
  struct Sums {
    double values = 0, squares = 0, products = 0;
  };
  std::vector<Sums> sums(column.end - column.first);
  double items = 0;
  for (std::size_t item = 0; item < contrast.size(); ++item) {
    if (contrast[item] == 0) continue;
    ++items;
    const double weight = 1 / static_cast<double>(std::max<std::size_t>(of.rows[item].size(), 1));
    for (const Index row : of.rows[item]) {
      for_each_cell(features, row, column.first, column.end, [&](Index feature, double value) {
        if (std::isnan(value)) return;
        Sums& own = sums[feature - column.first];
        own = {own.values + weight * value, own.squares + weight * value * value,
               own.products + weight * value * contrast[item]};
      });
    }
  }
  const auto best = std::ranges::max_element(sums, {}, [&](const Sums& own) {
    const double spread = own.squares - own.values * own.values / items;
    return spread > 0 ? own.products * own.products / spread : 0;
  });
  return column.first + static_cast<Index>(best - sums.begin());
}

/// The mean, the greatest, the least and the last of one feature, over each item's rows.
std::array<std::vector<double>, 4> summaries_of(const Features& features, Index feature,
                                                const RowsOfItems& of) {
  constexpr double kNoValue = std::numeric_limits<double>::infinity();
  std::array<std::vector<double>, 4> keys;
  for (const std::vector<Index>& rows : of.rows) {
    double sum = 0, count = 0, greatest = -kNoValue, least = kNoValue, last = kNoValue;
    for (const Index row : rows) {
      double value = 0;
      for_each_cell(features, row, feature, feature + 1, [&](Index, float cell) { value = cell; });
      if (std::isnan(value)) continue;
      sum += last = value;
      ++count;
      greatest = std::max(greatest, value);
      least = std::min(least, value);
    }
    for (std::size_t at = 0;
         const double key : {count > 0 ? sum / count : last, greatest, least, last})
      keys[at++].push_back(key);
  }
  return keys;
}

/// A code for the commonest cell of the column among each item's rows.
std::vector<double> commonest_cells(const Features& features, const InputColumn& column,
                                    const RowsOfItems& of) {
  std::vector<double> codes;
  for (const std::vector<Index>& rows : of.rows) {
    std::map<std::uint64_t, int> counts{{0, 0}};
    for (const Index row : rows) {
      std::uint64_t code = 1;
      for_each_cell(features, row, column.first, column.end, [&](Index feature, float value) {
        code = split_mix(split_mix(code, feature),
                         std::isnan(value) ? 0 : std::bit_cast<std::uint32_t>(value));
      });
      ++counts[code];
    }
    codes.push_back(static_cast<double>(
        std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; })->first));
  }
  return codes;
}

std::optional<LookupRule::Score> screen_column(const Features& features, const InputColumn& column,
                                               const RowsOfItems& of, const LookupRule& rule) {
  const bool is_single =
      std::ranges::all_of(of.rows, [](const auto& rows) { return rows.size() < 2; });
  if (column.end - column.first > 1 || !is_single) {
    if (auto score = rule.decided_by(commonest_cells(features, column, of), /*codes=*/true))
      return score;
  }
  const Index feature = most_telling_feature(features, column, of, rule.contrast());
  for (const std::vector<double>& keys : summaries_of(features, feature, of)) {
    if (auto score = rule.decided_by(keys, /*codes=*/false); score || is_single) return score;
  }
  return std::nullopt;
}

std::string describe_deciding(const PredictionTask& task, const std::string& subject, Index output,
                              const LookupRule::Score& score) {
  const Dataset& dataset = task.dataset;
  const bool one_label = dataset.task == Task::classes || dataset.outputs() == 1;
  const std::string items = counted(static_cast<std::int64_t>(score.items), task.words.noun);
  const auto percent = [](double share) { return format_metric(kAccuracy, share); };
  return text(subject, " alone all but decides ",
              one_label ? "the label" : quote(dataset.class_names[output]), ": ",
              dataset.task == Task::regression
                  ? text("it explains ", percent(score.rule), " of the order of ", items)
                  : text("it gets ", percent(score.rule), " of ", items,
                         " right, where the commonest class has ", percent(score.constant)),
              "; if that is not known before the label is, the scores flatter, so leave it out");
}

}  // namespace

std::vector<std::string> warn_of_deciding_columns(const PredictionTask& task, const Model& model) {
  const Dataset& dataset = task.dataset;
  if (decodes_pairs(model)) return {};
  const std::vector<InputColumn> columns = input_columns(dataset, model);
  if (columns.empty() && !dataset.database) return {};
  const Index outputs =
      dataset.task == Task::classes ? 1 : std::min(dataset.outputs(), kMostScreenedOutputs);
  const std::size_t most =
      std::clamp(kScreenedCells / (columns.size() * outputs + 1), kLeastScreened, kMostScreened);
  std::vector<Index> items = sample_items(dataset, Split::train, most / 2);
  const std::vector<Index> judged = sample_items(dataset, Split::validation, most / 2);
  const std::size_t trained = judged.empty() ? items.size() / 2 : items.size();
  items.insert(items.end(), judged.begin(), judged.end());

  std::vector<RowsOfItems> sources = dataset.database
                                         ? rows_in_tables(*dataset.database, model, items)
                                         : rows_in_graph(dataset, model, items);
  if (columns.size() > kMostNeighbourColumns) sources.resize(1);
  std::vector<std::string> warnings;
  std::vector<bool> is_named(columns.size());
  bool has_named_table = false;
  for (Index output = 0; output < outputs; ++output) {
    const LookupRule rule(dataset, output, items, trained);
    if (!rule.can_judge()) continue;
    for (const RowsOfItems& of : sources) {
      // Where it is the having of such rows that decides, none of their columns is to blame.
      std::vector<double> has_rows;
      has_rows.reserve(of.rows.size());
      for (const std::vector<Index>& rows : of.rows) has_rows.push_back(rows.empty() ? 0 : 1);
      if (const auto score = rule.decided_by(has_rows, /*codes=*/true)) {
        if (!dataset.database || std::exchange(has_named_table, true)) continue;
        const std::string& table = dataset.database->tables[of.owner.table].name;
        warnings.push_back(
            describe_deciding(task, "having a row of " + quote(table), output, *score));
        continue;
      }
      for (std::size_t at = 0; at < columns.size() && warnings.size() < kMostNamedColumns; ++at) {
        const InputColumn& column = columns[at];
        if (is_named[at] || !column.shares_rows(of.owner)) continue;
        const auto score = screen_column(features_of(dataset, column), column, of, rule);
        if (!score) continue;
        is_named[at] = true;
        warnings.push_back(
            describe_deciding(task, "the column " + quote(column.name) + of.whose, output, *score));
      }
    }
  }
  return warnings;
}

}  // namespace cugat
