#include <fmt/core.h>

#include "host/api/loading.h"
#include "host/api/recipe_choice.h"
#include "host/cli/commands.h"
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
  if (column.role == Role::category) {
    line += text(", ", counted(std::ssize(column.categories), "value"),
                 column.has_other ? " and one for the rest" : "");
  }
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
  object["labelled"] = statistics.labelled;
  object["class_names"] = dataset.class_names;
  object["class_sizes"] = statistics.class_sizes;
  object["split"]["train"] = std::ranges::count(task.split(), Split::train);
  object["split"]["val"] = std::ranges::count(task.split(), Split::validation);
  object["split"]["test"] = std::ranges::count(task.split(), Split::test);
  object["splits"] = dataset.splits;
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
  if (settings.json) return console.json(one_line(info_json(*task, statistics)));
  print_info(*task, statistics, console);
}

}  // namespace cugat::cli
