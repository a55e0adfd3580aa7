// The rows of the labelled table, as the nodes of the data set: their ids, labels and split.
#include <unordered_map>

#include "host/data/columns/columns.h"
#include "host/data/database/key_cells.h"
#include "host/data/labels.h"
#include "host/data/levels.h"
#include "host/data/times.h"

namespace cugat {
namespace {

/// The shares of the labels that come before validation, and before the test.
constexpr double kItemsBeforeValidation = 0.7, kItemsBeforeTest = 0.85;

std::string spell_time(double time, TimeScale scale) {
  return scale == TimeScale::calendar ? describe_time(time, {.dates = true}) : spell_number(time);
}

/// Names each row by its keys and its time, as in "7:12@2024-01-31". Repeats get "#2", "#3"...
void name_by_keys(RelatedTable& table, std::span<const double> times, TimeScale scale) {
  Names& ids = table.ids;
  make_room(ids, table.rows());
  ids.resize(table.rows());
  const char* between = "";
  for (const ForeignKey& key : *table.keys().fkeys) {
    for_each_id(table.column(key.column), [&](Index row, std::string_view id) {
      ids[row].append(between).append(is_null_key(table, id) ? "" : id);
    });
    between = ":";
  }
  std::unordered_map<std::string, Index> uses;
  for (Index row = 0; row < table.rows(); ++row) {
    std::string& id = ids[row];
    if (!times.empty()) id += '@' + spell_time(times[row], scale);
    for (Index use = ++uses[id]; use > 1; use = ++uses[id]) id += text('#', use);
  }
}

void take_item_cells(RelatedTable& table, Database& database) {
  const TableKeys& keys = table.keys();
  Names& names = database.item_columns;
  if (keys.pkey->empty()) {
    for (const ForeignKey& key : *keys.fkeys) names.push_back(key.column);
    if (table.dated && table.has_own_time()) names.push_back(*keys.time_col);
    std::ranges::sort(names, {}, [&](const std::string& name) { return &table.column(name); });
  } else {
    names = {*keys.pkey};
  }
  make_room(database.item_cells, names.size() * table.rows());
  database.item_cells.resize(names.size() * table.rows());
  for (std::size_t at = 0; at < names.size(); ++at) {
    const Column& column = table.column(names[at]);
    names[at] = column.name;
    column.cells.for_each([&](Index row, std::string_view cell) {
      database.item_cells[row * names.size() + at] = cell;
    });
  }
}

/// Moves the periods past `end`, so that nothing which a model may have trained on is held out.
Periods periods_after(double end, Periods periods, std::span<const double> times) {
  const auto first_after = [&](double time) {
    std::optional<double> first;
    for (const double each : times) {
      if (each > time) first = std::min(first.value_or(each), each);
    }
    return first.value_or(std::nextafter(time, std::numeric_limits<double>::infinity()));
  };
  if (periods.validation > end) return periods;
  periods.validation = first_after(end);
  periods.test = std::max(periods.test, first_after(periods.validation));
  return periods;
}

/// The model's periods, or else new ones. Nothing, if a model reads labels of too few times.
std::optional<Periods> find_periods(std::span<const double> times, Reading& reading) {
  const DatabaseEncoding& model = reading.earlier.database;
  if (model.validation_start && model.test_start)
    return Periods{*model.validation_start, *model.test_start};
  std::vector<double> labelled;
  for (Index item = 0; item < std::ssize(times); ++item) {
    if (is_labelled(reading.dataset, item)) append(labelled, times[item]);
  }
  const std::optional<Periods> periods =
      choose_periods(labelled, kItemsBeforeValidation, kItemsBeforeTest);
  if (periods && model.training_end) return periods_after(*model.training_end, *periods, labelled);
  reading.dataset.split_is_new = reading.earlier.has_task();
  if (periods || reading.earlier.has_task()) return periods;
  fail(
      "to be split by time, the labels need at least 3 different times, but they have fewer; "
      "add a split column");
}

void split_by_time(std::span<const double> times, Reading& reading) {
  Dataset& dataset = reading.dataset;
  DatabaseEncoding& encoding = reading.encoding.database;
  dataset.split.assign(times.size(), Split::none);
  const std::optional<Periods> periods = find_periods(times, reading);
  if (!periods) return;
  encoding.validation_start = periods->validation;
  encoding.test_start = periods->test;
  for (Index item = 0; item < std::ssize(times); ++item) {
    if (is_labelled(dataset, item)) dataset.split[item] = periods->part_at(times[item]);
  }
  const auto count = [&](Split part) { return std::ranges::count(dataset.split, part); };
  note(dataset.notes, "the labels have no split, so made one by time: ", count(Split::train),
       " for training, ", count(Split::validation), " for validation from ",
       spell_time(periods->validation, encoding.scale), " and ", count(Split::test),
       " for the test from ", spell_time(periods->test, encoding.scale));
}

/// The time of the last item that is, or was, trained on. Notes a held-out item that is older.
std::optional<double> find_training_end(std::span<const double> times, Reading& reading) {
  Dataset& dataset = reading.dataset;
  std::optional<double> last, first_held_out;
  for (std::size_t item = 0; item < times.size(); ++item) {
    const double time = times[item];
    if (dataset.split[item] == Split::train) last = std::max(last.value_or(time), time);
    if (dataset.split[item] > Split::train)
      first_held_out = std::min(first_held_out.value_or(time), time);
  }
  if (last && first_held_out && *first_held_out < *last) {
    const TimeScale scale = reading.encoding.database.scale;
    note(dataset.notes,
         "the split is not by time, so the score may flatter: a held-out row is from ",
         spell_time(*first_held_out, scale), " and a training row from ", spell_time(*last, scale));
  }
  return std::max(last, reading.earlier.database.training_end);
}

}  // namespace

void read_items(RelatedTable& table, Database& database, Reading& reading) {
  Dataset& dataset = reading.dataset;
  DatabaseEncoding& encoding = reading.encoding.database;
  const std::vector<double>& times = database.item_times;
  table.use([&] {
    if (table.rows() == 0) fail("it has a header but no rows");
    if (table.keys().pkey->empty()) name_by_keys(table, times, encoding.scale);
    take_item_cells(table, database);
    read_split(table);
    read_node_names(table);
    table.encoding.cells = read_label_columns(table);
  });
  dataset.edges.nodes = table.rows();
  dataset.ids = table.ids;
  dataset.names = std::move(table.names);
  dataset.split = std::move(table.split);
  dataset.splits = table.splits;
  move_labels(table, dataset);
  set_constant_feature(dataset);

  naming(reading.shown, [&] {
    if (table.dated && reading.asked.folds > 0)
      fail("--folds is not for dated labels, since a fold would train on its own future");
    const bool by_time = table.dated && dataset.split.empty() && dataset.outputs() > 0;
    if (by_time) split_by_time(times, reading);
    rules_of(Level::nodes).settle_labels(reading);
    if (by_time) reading.encoding.split_digest = digest_of_split(dataset);
  });
  encoding.training_end = find_training_end(times, reading);
  database.training_end = encoding.training_end.value_or(database.training_end);
}

}  // namespace cugat
