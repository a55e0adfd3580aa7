#include "host/cli/data_flags.h"

#include "host/cli/flag_group.h"
#include "host/data/encoding.h"

namespace cugat::cli {
namespace {

constexpr int kMaxFolds = 10'000;

/// For a flag whose uses add up.
void add_repeated(CLI::App& command, const std::string& flag, const std::string& placeholder,
                  const std::string& help, const std::function<void(const std::string&)>& take) {
  const auto take_all = [take](const CLI::results_t& words) {
    for (const std::string& word : words) take(word);
    return true;
  };
  command.add_option(flag, take_all, help)->take_all()->option_text(placeholder)->group("Data");
}

void take_column_kind(const std::string& word, LoadOptions& load) {
  const Value<ColumnKind> kinds = choice<ColumnKind>();
  const std::size_t mark = word.rfind('=');
  const auto kind = mark == std::string::npos ? std::nullopt : kinds.read(word.substr(mark + 1));
  if (!kind || mark == 0) {
    throw UsageError(text("--column needs NAME=", kinds.placeholder, ", not ", quote(word)));
  }
  load.column_kinds[word.substr(0, mark)] = *kind;
}

void take_missing_marks(const std::string& word, LoadOptions& load) {
  if (word.starts_with("--") && word.find_first_not_of("-,") != std::string::npos) {
    throw UsageError(text("--missing needs marks, not ", quote(word)));
  }
  if (!load.missing_marks) load.missing_marks.emplace();
  for (const std::string_view mark : split(word, ",")) load.missing_marks->emplace_back(mark);
}

/// On the command line, links are one more task.
void add_task(const Group& group, LoadOptions& load) {
  std::vector<std::string> tasks = spellings(Task{});
  tasks.push_back(name_of(Level::links));
  group.each("--task", one_of(tasks), "What the labels mean, or links [inferred]",
             [&load](const std::string& task) {
               const bool links = task == name_of(Level::links);
               load.task = links ? std::nullopt : std::optional(value_named<Task>(task));
               load.level = links ? std::optional(Level::links) : std::nullopt;
             });
  // CLI11 reads options in the order in which they are added, so --task is known by now.
  group.each("--level", one_of({name_of(Level::nodes), name_of(Level::graphs)}),
             "Whose labels to predict [inferred]", [&load](const std::string& level) {
               if (load.level == Level::links) {
                 throw UsageError("--level cannot go with --task links, which reads no labels");
               }
               load.level = value_named<Level>(level);
             });
  group.flag("--two-sided", load.two_sided, "Links join two kinds of node [inferred]");
  group.flag("--no-two-sided", load.two_sided, "Sources and targets are one kind of node", false);
}

}  // namespace

void add_data(CLI::App& command, DataFlags& data) {
  command.add_option("DATA", data.source, "cora, citeseer, pubmed, synthetic, a file or a folder")
      ->option_text(" ");
  data.needs_labels = command.get_name() == "train";
  const Group group(command, "Data");
  LoadOptions& load = data.load;
  group.option("--nodes", load.nodes_file, input_file("FILE"), "Node table, for DATA/nodes.csv");
  group.option("--edges", load.edges_file, input_file("FILE"),
               "Edge table or list, for DATA/edges.csv");
  group.option("--graphs", load.graphs_file, input_file("FILE"),
               "Graph table, for DATA/graphs.csv");
  group.option("--id-column", load.id_column, name("NAME"), "Column of node ids [id]");
  group.names("--label-column", load.label_columns,
              "Columns to predict, or the one that marks links [label]");
  group.option("--split-column", load.split_column, name("NAME"), "Column of train, val, test");
  group.option("--graph-column", load.graph_column, name("NAME"), "Column of each node's graph");
  group.option("--source-column", load.source_column, name("NAME"), "Edges' start [source]");
  group.option("--target-column", load.target_column, name("NAME"), "Edges' end [target]");
  group.names("--ignore-column", load.ignored_columns, "Columns that are not features");
  add_repeated(command, "--column", "NAME=KIND", "number, category, date or ignore [inferred]",
               [&load](const std::string& word) { take_column_kind(word, load); });
  group.flag("--no-edge-features", load.edge_features, "Leave the edges' other columns unread",
             false);
  add_repeated(command, "--missing", "MARK,...", "What stands for no value [NA, null and others]",
               [&load](const std::string& word) { take_missing_marks(word, load); });
  group.option("--decimal", load.decimal_mark, choice<DecimalMark>(), "Decimal mark [inferred]");
  group.option("--date-order", load.date_order, choice<DateOrder>(), "Of 01/02/2024 [inferred]");
  group.option("--unknown-nodes", load.unknown_nodes, choice<UnknownNodes>(),
               "For an edge whose end has no row [refuse]");
  add_task(group, load);
  group.option("--folds", load.folds, whole_number(2, kMaxFolds), "Cross-validate in N folds");
  group.option("--split-index", load.split_index, whole_number(0), "Which of a file's splits [0]");
  group.option("--split-seed", load.split_seed, seed_number(), "Seeds a split that is made [0]");
}

}  // namespace cugat::cli
