#include <fmt/core.h>

#include "host/cli/commands.h"
#include "host/cli/json_output.h"
#include "host/cli/loading.h"
#include "host/cli/settings.h"
#include "host/cli/statistics.h"
#include "host/cli/wording.h"
#include "host/data/encoding.h"
#include "host/io/strings.h"
#include "kernels/base/runtime/fail.h"

namespace cugat::cli {
namespace {

constexpr Index kMaxClassesListed = 20;
constexpr std::int64_t kMaxColumnsListed = 100, kMaxNumbersListed = 30;

void print_labels(const Dataset& dataset, const DataStatistics& statistics, Console& console) {
  const Goal goal = goal_of(dataset);
  if (dataset.outputs() == 0) return console.result("task", "none: there are no labels");
  console.result("task", text(name_of(dataset.task), ", with ",
                              counted(statistics.labelled, "labelled " + goal.noun())));
  console.result(dataset.task == Task::classes ? "classes" : "outputs", text(dataset.outputs()));
  const Index listed = std::min(dataset.outputs(), kMaxClassesListed);
  for (Index output = 0; output < listed; ++output) {
    std::string line = quote(dataset.class_names[output]);
    if (dataset.task != Task::regression) {
      line += ": " + counted(statistics.class_sizes[output], goal.noun());
    }
    console.result("", line);
  }
  if (listed < dataset.outputs()) {
    console.result("", text("and ", dataset.outputs() - listed, " more; --json lists them all"));
  }
  console.result("split", describe(statistics.split));
}

void print_links(const Dataset& dataset, const DataStatistics& statistics, Console& console) {
  const auto side = [&](Side end, const char* noun) {
    return counted(std::ranges::count(dataset.sides, end), noun);
  };
  console.result("task", dataset.sides.empty()
                             ? "links"
                             : text("links, between two sides: ", side(Side::source, "source"),
                                    " and ", side(Side::target, "target")));
  console.result("split", describe(statistics.split));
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

void print_summary(const Dataset& dataset, const DataStatistics& statistics, Console& console) {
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
  (dataset.level == Level::links ? print_links : print_labels)(dataset, statistics, console);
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

Json info_json(const Dataset& dataset, const DataStatistics& statistics) {
  Json object = data_object(dataset);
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
  object["split"]["train"] = statistics.split.train;
  object["split"]["val"] = statistics.split.validation;
  object["split"]["test"] = statistics.split.test;
  object["splits"] = dataset.splits;
  add_preprocessing(object, statistics.preprocessing);
  object["edges_given"] = dataset.edges.sources.size();
  object["edges"] = statistics.edges_with_loops - dataset.nodes();
  object["edges_with_loops"] = statistics.edges_with_loops;
  object["longest_row"] = statistics.longest_row;
  object["edge_features"] = dataset.edge_features.columns;
  object["edge_columns"] = columns_json(encoding.edges.columns);
  object["graph_columns"] = columns_json(encoding.graphs.columns);
  object["notes"] = dataset.notes;
  return object;
}

}  // namespace

void run(const InfoCommand& command, Console& console) {
  const bool general = is_usually_general(command.data);
  DataFlags data = command.data;
  if (!data.load.edge_features) data.load.edge_features = general;
  const Dataset dataset = load_data(data, nullptr, console);
  Preprocessing preprocessing =
      (general ? general_recipe(dataset) : default_recipe(dataset)).preprocessing;
  apply(command.preprocessing, preprocessing);
  const DataStatistics statistics = measure(dataset, preprocessing, command.threads);
  console.notes(dataset.notes);
  if (command.json) return print(info_json(dataset, statistics), console);
  print_summary(dataset, statistics, console);
}

}  // namespace cugat::cli
