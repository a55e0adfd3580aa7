#include "host/cli/data_flags.h"

#include "host/cli/flag_group.h"

namespace cugat::cli {

void add_data(CLI::App& command, DataFlags& data) {
  command.add_option("DATA", data.source, "cora, citeseer, pubmed, synthetic, a file or a folder")
      ->option_text(" ");
  const Group group(command, "Data");
  LoadOptions& load = data.load;
  group.option("--nodes", load.nodes_file, input_file("FILE"), "Node table, for DATA/nodes.csv");
  group.option("--edges", load.edges_file, input_file("FILE"),
               "Edge table or list, for DATA/edges.csv");
  group.option("--id-column", load.id_column, name("NAME"), "Column of node ids [id]");
  group.names("--label-column", load.label_columns, "Columns to predict [label]");
  group.option("--split-column", load.split_column, name("NAME"), "Column of train, val, test");
  group.option("--graph-column", load.graph_column, name("NAME"), "Column of each node's graph");
  group.option("--source-column", load.source_column, name("NAME"), "Edges' start [source]");
  group.option("--target-column", load.target_column, name("NAME"), "Edges' end [target]");
  group.names("--ignore-column", load.ignored_columns, "Columns that are not features");
  group.option("--task", load.task, choice<Task>(), "What the labels mean [inferred]");
  group.option("--split-index", load.split_index, whole_number(0), "Which of a file's splits [0]");
  group.option("--split-seed", load.split_seed, seed_number(), "Seeds a split that is made [0]");
}

}  // namespace cugat::cli
