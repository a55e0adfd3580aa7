#include <fmt/core.h>

#include <iostream>

#include "cugat/database.h"
#include "host/api/loading.h"
#include "host/api/recipe_choice.h"
#include "host/cli/commands.h"
#include "host/cli/terminal.h"
#include "host/data/database/schema_yaml.h"
#include "host/data/encoding.h"
#include "host/data/times.h"
#include "host/io/strings.h"
#include "host/report/json_output.h"
#include "host/report/statistics.h"
#include "host/report/wording.h"
#include "kernels/base/runtime/fail.h"

namespace cugat::cli {
namespace {

constexpr Index kMaxClassesListed = 20;
constexpr std::int64_t kMaxColumnsListed = 100, kMaxNumbersListed = 30;

void print_labels(const PredictionTask& task, const DataStatistics& statistics, Console& console) {
  const Dataset& dataset = task.dataset;
  if (dataset.outputs() == 0) return console.result("task", "none: there are no labels");
  console.result("task", text(name_of(dataset.task), ", with ",
                              counted(statistics.labelled, "labelled " + task.words.noun)));
  console.result(dataset.task == Task::classes ? "classes" : "outputs", text(dataset.outputs()));
  const Index listed = std::min(dataset.outputs(), kMaxClassesListed);
  for (Index output = 0; output < listed; ++output) {
    std::string line = quote(dataset.class_names[output]);
    if (dataset.task != Task::regression) {
      line += ": " + counted(statistics.class_sizes[output], task.words.noun);
    }
    console.result("", line);
  }
  if (listed < dataset.outputs()) {
    console.result("", text("and ", dataset.outputs() - listed, " more; --json lists them all"));
  }
}

void print_links(const Dataset& dataset, Console& console) {
  const auto side = [&](Side end, const char* noun) {
    return counted(std::ranges::count(dataset.sides, end), noun);
  };
  console.result("task", dataset.sides.empty()
                             ? "links"
                             : text("links, between two sides: ", side(Side::source, "source"),
                                    " and ", side(Side::target, "target")));
}

void print_times(const std::vector<double>& times, const TimeEncoding& encoding, Console& console) {
  if (times.empty()) return;
  const auto [first, last] = std::ranges::minmax(times);
  console.result("times", text(quote(encoding.column), ", from ", describe_time(first, encoding),
                               " to ", describe_time(last, encoding)));
}

Json times_json(const std::vector<double>& times, const TimeEncoding& encoding) {
  if (times.empty()) return nullptr;
  const auto [first, last] = std::ranges::minmax(times);
  return {{"column", encoding.column}, {"dates", encoding.dates}, {"first", first}, {"last", last}};
}

std::string describe_column(const ColumnEncoding& column) {
  std::string line = quote(column.name) + ": " + name_of(column.role);
  if (column.role == Role::ignored) line += " (" + column.reason + ")";
  if (column.role == Role::category || column.role == Role::list) {
    line += text(", ", counted(std::ssize(column.categories), "value"),
                 column.has_other ? " and one for the rest" : "");
  }
  if (column.role == Role::text) line += ", " + counted(std::ssize(column.categories), "term");
  if (column.role == Role::vector) line += ", " + counted(column.length, "number");
  if (column.role == Role::date) line += ", as " + quote_list(feature_names_of(column));
  if (column.missing > 0) line += text(", ", column.missing, " missing");
  return line;
}

/// In a wide table, the plain numbers past the first few are only counted.
void print_columns(const char* heading, const std::vector<ColumnEncoding>& columns,
                   Console& console) {
  std::int64_t listed = 0, numbers = 0;
  for (const ColumnEncoding& column : columns) {
    const bool plain = column.role == Role::number && column.missing == 0;
    if (listed == kMaxColumnsListed || (plain && ++numbers > kMaxNumbersListed)) continue;
    console.result(listed++ == 0 ? heading : "", describe_column(column));
  }
  if (listed < std::ssize(columns)) {
    console.result("", text("and ", std::ssize(columns) - listed, " more; --json lists them all"));
  }
}

Json columns_json(const std::vector<ColumnEncoding>& columns) {
  Json list = Json::array();
  for (const ColumnEncoding& column : columns) {
    Json object;
    object["name"] = column.name;
    object["kind"] = name_of(column.role);
    object["features"] = feature_names_of(column);
    if (is_feature(column.role)) object["missing"] = column.missing;
    if (column.role == Role::ignored) object["reason"] = column.reason;
    list.push_back(std::move(object));
  }
  return list;
}

void print_info(const PredictionTask& task, const DataStatistics& statistics, Console& console) {
  const Dataset& dataset = task.dataset;
  const double cells = static_cast<double>(dataset.nodes()) * dataset.features.columns;
  console.result("data", dataset.name);
  console.result("nodes", text(dataset.nodes(), " in ", counted(statistics.graphs, "graph")));
  if (statistics.graphs > 1) {
    console.result("", text(statistics.smallest_graph, " to ", statistics.largest_graph,
                            " in a graph, with a median of ", statistics.median_graph));
  }
  console.result("features", fmt::format("{}, with {} non-zero values ({:.2f}%)",
                                         dataset.features.columns, statistics.nonzeros,
                                         100 * static_cast<double>(statistics.nonzeros) /
                                             std::max(cells, 1.0)));
  if (!dataset.feature_names.empty()) console.result("", quote_list(dataset.feature_names));
  const Encoding encoding = read_encoding(dataset.encoding);
  print_columns("columns", encoding.nodes.columns, console);
  print_columns("of graphs", encoding.graphs.columns, console);
  dataset.level == Level::links ? print_links(dataset, console)
                                : print_labels(task, statistics, console);
  print_times(dataset.edge_times, encoding.times, console);
  if (task.has_labels()) console.result("split", describe_split(task));
  console.result("input", describe(statistics.preprocessing));
  console.result("edges", text(dataset.edges.sources.size(), " as given"));
  console.result("", text(statistics.edges_with_loops - dataset.nodes(), " after preprocessing, ",
                          statistics.edges_with_loops, " with self loops"));
  console.result("", text("longest row ", statistics.longest_row));
  if (encoding.edges.columns.empty()) return;
  console.result("",
                 counted(dataset.edge_features.columns, "edge feature") + ", from these columns:");
  print_columns("", encoding.edges.columns, console);
}

void add_labels(const PredictionTask& task, const DataStatistics& statistics, Json& object) {
  object["labelled"] = statistics.labelled;
  object["class_names"] = task.dataset.class_names;
  object["class_sizes"] = statistics.class_sizes;
  object["split"]["train"] = std::ranges::count(task.split(), Split::train);
  object["split"]["val"] = std::ranges::count(task.split(), Split::validation);
  object["split"]["test"] = std::ranges::count(task.split(), Split::test);
  object["splits"] = task.dataset.splits;
}

Json info_json(const PredictionTask& task, const DataStatistics& statistics) {
  const Dataset& dataset = task.dataset;
  Json object = data_object(task);
  object["graphs"] = statistics.graphs;
  object["graph_nodes"] = {{"least", statistics.smallest_graph},
                           {"median", statistics.median_graph},
                           {"most", statistics.largest_graph}};
  object["features"] = dataset.features.columns;
  object["nonzeros"] = statistics.nonzeros;
  const Encoding encoding = read_encoding(dataset.encoding);
  object["columns"] = columns_json(encoding.nodes.columns);
  add_labels(task, statistics, object);
  object.update(
      values_of({.recipe = {.preprocessing = statistics.preprocessing}}, dataset.level,
                [](const Option& option) { return option.of_recipe && option.is_for(kInfo); }));
  object["edges_given"] = dataset.edges.sources.size();
  object["edges"] = statistics.edges_with_loops - dataset.nodes();
  object["edges_with_loops"] = statistics.edges_with_loops;
  object["longest_row"] = statistics.longest_row;
  object["edge_features"] = dataset.edge_features.columns;
  object["edge_columns"] = columns_json(encoding.edges.columns);
  object["times"] = times_json(dataset.edge_times, encoding.times);
  object["graph_columns"] = columns_json(encoding.graphs.columns);
  object["notes"] = dataset.notes;
  return object;
}

std::string describe_table(const DatabaseTable& table, TimeScale scale) {
  std::string line = text(counted(table.rows, table.questions ? "question" : "row"), ", ",
                          counted(table.features.columns, "feature"));
  const auto end = std::ranges::find_if(table.times, [](double time) { return std::isinf(time); });
  if (end == table.times.begin()) return line;
  const auto spelled = [&](double time) {
    return scale == TimeScale::calendar ? describe_day(time) : spell_number(time);
  };
  return text(line, ", from ", spelled(table.times[0]), " to ", spelled(*(end - 1)));
}

/// Prints a file for --schema, in which all else is a comment.
void print_database(const PredictionTask& task, const DataStatistics& statistics) {
  const Dataset& dataset = task.dataset;
  const Database& database = *dataset.database;
  const DatabaseEncoding encoding = read_encoding(dataset.encoding).database;
  Console comments([](const Event& event) {
    std::cout << fmt::format("# {:<9} {}\n", event.topic, event.text);
    return true;
  });
  comments.result("data", text(dataset.name, ": ", task.describe_inputs()));
  for (const RelatedEncoding& table : encoding.tables) {
    const auto rows = std::ranges::find(database.tables, table.keys.name, &DatabaseTable::name);
    if (rows == database.tables.end()) continue;
    comments.result("table", text(quote(rows->name), ": ", describe_table(*rows, encoding.scale)));
    print_columns("", table.cells.columns, comments);
  }
  for (const Relation& relation : database.relations) {
    comments.result(
        &relation == database.relations.data() ? "relations" : "",
        text(quote(relation.name), ": ", counted(std::ssize(relation.from_rows), "pair"), ", from ",
             quote(database.tables[relation.from].name), " to ",
             quote(database.tables[relation.to].name)));
  }
  const bool has_schema = !encoding.tables.empty();  // Triples have none.
  if (!has_schema)
    print_columns("columns", read_encoding(dataset.encoding).nodes.columns, comments);
  if (has_schema && task.has_labels()) comments.result("labels", "in " + quote(encoding.labelled));
  print_labels(task, statistics, comments);
  if (task.has_labels()) comments.result("split", describe_split(task));
  if (has_schema) std::cout << printable_lines(write_schema(schema_of(encoding)));
}

Json keys_json(const TableKeys& keys) {
  if (keys.ignore || keys.from_keys) return {{keys.ignore ? "ignore" : "from_keys", true}};
  const auto column = [](const std::string& name) { return name.empty() ? Json() : Json(name); };
  Json object{{"pkey", column(*keys.pkey)}, {"fkeys", Json::object()}};
  for (const ForeignKey& key : *keys.fkeys) object["fkeys"][key.column] = key.table;
  if (keys.time_col) object["time_col"] = column(*keys.time_col);
  if (keys.timeless) object["timeless"] = true;
  return object;
}

Json database_json(const PredictionTask& task, const DataStatistics& statistics) {
  const Database& database = *task.dataset.database;
  const DatabaseEncoding encoding = read_encoding(task.dataset.encoding).database;
  Json object = data_object(task);
  for (const TableKeys& keys : schema_of(encoding))
    object["schema"]["tables"][keys.name] = keys_json(keys);
  for (const RelatedEncoding& table : encoding.tables)
    object["columns"][table.keys.name] = columns_json(table.cells.columns);
  for (const Relation& relation : database.relations) {
    object["relations"][relation.name] = {{"from", database.tables[relation.from].name},
                                          {"to", database.tables[relation.to].name},
                                          {"pairs", relation.from_rows.size()}};
  }
  add_labels(task, statistics, object);
  object["notes"] = task.dataset.notes;
  return object;
}

}  // namespace

void run_info(const Request& request, Console& console) {
  const GivenOptions given(kInfo, request.options);
  Settings settings = settings_of(request, given);
  const bool general = is_general(settings, given);
  if (!settings.load.edge_features) settings.load.edge_features = general;
  const Dataset dataset = load_data(settings, given, nullptr, console);
  const Recipe recipe = given.over(general ? general_recipe(dataset) : default_recipe(dataset));
  const DataStatistics statistics =
      measure(dataset, recipe.preprocessing, settings.train.execution.threads);
  const std::unique_ptr<PredictionTask> task = task_for(dataset);
  console.notes(dataset.notes);
  if (settings.json)
    return console.json(
        one_line((dataset.database ? database_json : info_json)(*task, statistics)));
  dataset.database ? print_database(*task, statistics) : print_info(*task, statistics, console);
}

}  // namespace cugat::cli
