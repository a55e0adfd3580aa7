#include "host/data/tables/tables.h"

#include <set>

#include "host/data/column_names.h"
#include "host/io/arrow_table.h"

namespace cugat {
namespace {

Names header_of(TableFile& file, const NodeSet& set) {
  file.use([&](Table& table) { find_id_header(table, set); });
  return file.table().header();
}

/// `name` as a column of the graph table, or empty if it is the node table's.
std::string as_graph_column(const std::string& name, const Names& of_nodes) {
  if (find_column(of_nodes, {name})) return "";
  const std::string trimmed(trim(name));
  return lower(trimmed).starts_with(kGraphPrefix) ? trimmed.substr(kGraphPrefix.size()) : name;
}

ReadOptions options_of_graphs(const ReadOptions& options, const Names& of_nodes) {
  ReadOptions result = options;
  result.id_column.clear();
  result.ignored_columns.clear();
  result.column_kinds.clear();
  for (const std::string& name : options.ignored_columns) {
    const std::string own = as_graph_column(name, of_nodes);
    if (!own.empty()) result.ignored_columns.push_back(own);
  }
  for (const auto& [name, kind] : options.column_kinds) {
    const std::string own = as_graph_column(name, of_nodes);
    if (!own.empty()) result.column_kinds.emplace(own, kind);
  }
  return result;
}

/// Drops from a set's options the names that its table lacks. The set with the labels keeps those
/// that neither table has, so that it refuses them.
void drop_foreign_names(const Names& own, const Names& other, NodeSet& set) {
  ReadOptions& options = set.options;
  if (!set.labelled) {
    std::erase_if(options.label_columns,
                  [&](const std::string& name) { return !find_column(own, {name}); });
    options.task.reset();
    // Only the table with the labels must have the split that is asked for.
    options.default_split = std::exchange(options.split_index, {}).value_or(options.default_split);
  }
  const Names split{options.split_column};
  if (!find_column(own, split) && (!set.labelled || find_column(other, split)))
    options.split_column.clear();
}

/// Leaves the nodes no option that speaks of the links' split, or of which rows are links.
void plan_links(std::optional<TableFile>& file, NodeSet& nodes) {
  nodes.labelled = false;
  nodes.options.split_column.clear();
  if (!file || nodes.options.label_columns.empty()) return;
  const Names header = header_of(*file, nodes);
  std::erase_if(nodes.options.label_columns,
                [&](const std::string& name) { return !find_column(header, {name}); });
}

struct TablePlan {
  bool labels_graphs = false;  ///< Whether whole graphs are to be predicted.
  GraphScope scope;            ///< For edges with no node table.
};

/// Decides from the headers which table has the labels, and leaves each set the options that speak
/// of its table. Opens `graph_file` if that table is to be read.
TablePlan plan_tables(std::optional<TableFile>& node_file, std::optional<TableFile>& graph_file,
                      Reading& reading) {
  const ReadOptions& options = reading.options;
  const std::filesystem::path& graphs_path = reading.source.graphs;
  NodeSet &nodes = reading.nodes, &graphs = reading.graphs;
  const Names graph_ids = graph_column_names(options.graph_column, graphs.earlier, Role::id);
  TablePlan plan{.labels_graphs = options.level == Level::graphs};
  if (plan.labels_graphs && !node_file) plan.scope.columns = graph_ids;
  nodes.labelled = !plan.labels_graphs || graphs.earlier.find(Role::label) == nullptr;
  if (options.level == Level::links) plan_links(node_file, nodes);

  if (graphs_path.empty() && graphs.earlier.has_features()) {
    fail(
        "the model takes features of each graph, but there is no graphs.csv; --graphs names "
        "another file");
  }
  const bool learned_without =
      options.level == Level::nodes && !options.encoding.empty() && graphs.earlier.columns.empty();
  if (graphs_path.empty() || options.level == Level::links || learned_without) return plan;

  Names of_nodes;
  if (node_file && extension_of(node_file->path()) != ".content")
    of_nodes = header_of(*node_file, nodes);
  const bool in_nodes = names_a_label(of_nodes, nodes);
  const bool for_nodes = options.level ? !plan.labels_graphs : in_nodes;
  const Names graph_names = graph_column_names(options.graph_column, nodes.earlier, Role::graph);
  if (node_file && !find_column(of_nodes, graph_names)) {
    if (!for_nodes || !options.graphs_file.empty() || graphs.earlier.has_features()) {
      node_file->use([&](const Table& table) {
        fail_no_column(table, graph_names[0], "--graph-column",
                       "; with a graph table, each node must name its graph");
      });
    }
    note(nodes.notes, "ignored ", quote(graphs_path.filename().string()),
         ", since no column of the nodes is named 'graph'; see --graph-column");
    return plan;
  }

  graphs.options = options_of_graphs(options, of_nodes);
  const Names of_graphs = header_of(graph_file.emplace(graphs_path, options.graphs_table), graphs);
  const bool in_graphs = names_a_label(of_graphs, graphs);
  if (!options.level && in_nodes && in_graphs) {
    fail("both ", node_file->path().string(), " and ", graphs_path.string(),
         " have labels; --level nodes|graphs says which to predict, and --column label=category "
         "makes the nodes' a feature");
  }
  plan.labels_graphs = !for_nodes;
  if (!node_file) plan.scope = {graph_ids, "there is a graph table but no node table"};
  nodes.labelled = for_nodes || (nodes.labelled && in_nodes && !in_graphs);
  graphs.labelled = !nodes.labelled;
  drop_foreign_names(of_nodes, of_graphs, nodes);
  drop_foreign_names(of_graphs, of_nodes, graphs);
  return plan;
}

}  // namespace

TableFile::TableFile(const std::filesystem::path& path, const SharedTable& in_memory)
    : path_(path), table_(naming(path.string(), [&]() -> std::unique_ptr<Table> {
        return in_memory ? open_table(in_memory) : std::make_unique<TextTable>(path);
      })) {}

void TableFile::note_skipped_lines(Notes notes) const {
  if (table_->skipped_lines() == 0) return;
  note(notes, "skipped ", counted(table_->skipped_lines(), "line"),
       " of title, header or comment in ", quote(path_.filename().string()));
}

void read_tables(Reading& reading) {
  const Source& source = reading.source;
  NodeSet& nodes = reading.nodes;
  std::optional<TableFile> node_file, graph_file;
  if (!source.nodes.empty()) node_file.emplace(source.nodes, reading.asked.nodes_table);
  const TablePlan plan = plan_tables(node_file, graph_file, reading);

  std::optional<TableFile> edge_file;
  std::optional<UnlistedSide> unlisted;
  if (node_file && reading.options.level == Level::links) {
    edge_file.emplace(source.path, reading.asked.edges_table);
    std::string column = find_listed_side(node_file->table(), edge_file->table(), reading);
    if (!column.empty()) {
      nodes.options.id_column = column;
      unlisted = {std::move(column), NodeSet({}, {}, nodes.notes)};
    }
  }

  NodeRows rows;
  GraphScope scope = plan.scope;
  if (node_file) {
    rows = node_file->use(
        [&](Table&) { return read_nodes(*node_file, nodes, reading.encoding.nodes); });
    node_file->note_skipped_lines(nodes.notes);
  }
  if (!rows.first_repeat.empty()) {
    scope = {graph_column_names(reading.asked.graph_column, reading.encoding.nodes, Role::graph),
             text("the nodes' ids restart in each graph (", rows.first_repeat, ')')};
  }

  const NodeIds* known = node_file ? &rows.ids : nullptr;
  reading.edges.name = source.path.string();
  if (!edge_file) edge_file.emplace(source.path, reading.asked.edges_table);
  edge_file->use([&](Table& table) {
    if (lower(table.first_line()).find("%matrixmarket") > 1) {
      read_edges(*edge_file, known, scope, unlisted ? &*unlisted : nullptr, reading);
    } else if (!node_file && graph_file) {
      fail("a matrix does not say which graph each node is in; --nodes adds a table that does");
    } else {
      read_matrix_market(table, known, nodes, reading.edges);
    }
    if (nodes.size == 0) fail("it has no edges");
  });
  edge_file->note_skipped_lines(nodes.notes);

  if (node_file) {
    if (!nodes.has_matrix)
      node_file->use([&](Table&) { check_no_totals(nodes, reading.edges.ends); });
    if (unlisted && unlisted->nodes.size > 0) join_unlisted_side(*unlisted, reading);
    if (nodes.size > nodes.rows()) nodes.fill_added_rows();
  } else if (!graph_file && nodes.labelled && !plan.labels_graphs) {
    note(nodes.notes, "an edge list has no labels; --nodes adds a node table");
  }
  reading.flatten();
  if (graph_file) join_graph_table(*graph_file, plan.labels_graphs, reading);
}

void add_to_graph(std::string_view name, NodeIds& graphs, NodeSet& nodes) {
  std::string plain = plain_id(name);
  append(nodes.graph_ids, graphs.add(plain));
  if (graphs.size() > std::ssize(nodes.graph_names)) append(nodes.graph_names, std::move(plain));
}

std::string id_in_graph(std::string_view graph, std::string_view id) {
  return plain_id(graph) + ':' + plain_id(id);
}

void check_distinct(const Table& table) {
  std::set<std::string> seen;
  for (const std::string& name : table.header()) {
    if (!name.empty() && !seen.insert(name).second) {
      table.fail_here("two columns are named ", quote(name));
    }
  }
}

void fail_no_column(const Table& table, const std::string& name, const std::string& option,
                    std::string_view advice) {
  const std::vector<Names> rows =
      table.header().empty() ? table.preview(1) : std::vector<Names>{table.header()};
  if (rows.empty()) fail("it has no rows");
  fail("no column is named ", quote(name), " (see ", option, "); the ",
       table.header().empty() ? "first row" : "header", " has ", quote_list(rows[0]), advice);
}

}  // namespace cugat
