#include "host/data/tables/tables.h"

#include <set>

#include "host/data/column_names.h"
#include "host/io/arrow_table.h"

namespace cugat {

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
  TableFile edge_file(source.path, reading.asked.edges_table);
  edge_file.use([&](Table& table) {
    if (lower(table.first_line()).find("%matrixmarket") > 1) {
      read_edges(edge_file, known, scope, reading);
    } else if (!node_file && graph_file) {
      fail("a matrix does not say which graph each node is in; --nodes adds a table that does");
    } else {
      read_matrix_market(table, known, nodes, reading.edges);
    }
    if (nodes.size == 0) fail("it has no edges");
  });
  edge_file.note_skipped_lines(nodes.notes);

  if (node_file) {
    if (!nodes.has_matrix)
      node_file->use([&](Table&) { check_no_totals(nodes, reading.edges.ends); });
    if (nodes.size > nodes.rows()) nodes.fill_added_rows();
  } else if (!graph_file && nodes.labelled && !plan.labels_graphs) {
    note(nodes.notes, "an edge list has no labels; --nodes adds a node table");
  }
  reading.flatten();
  if (graph_file) join_graph_table(*graph_file, plan, reading);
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
