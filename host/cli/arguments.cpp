#include "host/cli/arguments.h"

#include <CLI/CLI.hpp>
#include <utility>

#include "host/cli/values.h"

namespace cugat::cli {
namespace {

constexpr int kMostThreads = 1024;
constexpr int kMostRuns = 100'000;

/// Adds flags to a command, under one heading of its help.
class Group {
 public:
  Group(CLI::App& command, std::string heading) : command_(command), heading_(std::move(heading)) {}

  template <class Target, class T>
  CLI::Option* option(const std::string& flag, Target& target, const Value<T>& value,
                      const std::string& help) const {
    return add(flag, value.placeholder, help, [&target, flag, value](const std::string& word) {
      const std::optional<T> read = value.read(word);
      if (!read) throw UsageError(text(flag, " needs ", value.expected, ", not ", quote(word)));
      const T& checked = *read;
      target = checked;
    });
  }

  void names(const std::string& flag, std::vector<std::string>& target,
             const std::string& help) const {
    add(flag, "NAME,...", help, [&target, flag](const std::string& word) {
      const std::vector<std::string_view> pieces = split(word, ",");
      if (pieces.empty() || word.starts_with("--")) {
        throw UsageError(text(flag, " needs a name, not ", quote(word)));
      }
      target.insert(target.end(), pieces.begin(), pieces.end());
    });
  }

  template <class Target>
  void flag(const std::string& flag, Target& target, const std::string& help,
            bool value = true) const {
    const auto set = [&target, value](const CLI::results_t&) {
      target = value;
      return true;
    };
    command_.add_option(flag, set, help)
        ->expected(0)
        ->disable_flag_override()
        ->trigger_on_parse()
        ->group(heading_);
  }

 private:
  /// `take` sees each use of the flag in turn, so the last one holds.
  CLI::Option* add(const std::string& flag, const std::string& placeholder, const std::string& help,
                   const std::function<void(const std::string&)>& take) const {
    const auto take_all = [take](const CLI::results_t& words) {
      for (const std::string& word : words) take(word);
      return true;
    };
    return command_.add_option(flag, take_all, help)
        ->take_all()
        ->option_text(placeholder)
        ->group(heading_);
  }

  CLI::App& command_;
  std::string heading_;
};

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

void add_preprocessing(CLI::App& command, PreprocessingFlags& flags, const std::string& heading) {
  const Group group(command, heading);
  group.flag("--directed", flags.directed, "Edges count from source to target only");
  group.flag("--undirected", flags.directed, "Edges count both ways", false);
  group.option("--hops", flags.hops, hop_count(), "Attend within K hops, or over the whole graph");
  group.option("--normalize", flags.normalization, choice<Normalization>(), "Scaling of features");
}

Group add_execution(CLI::App& command, ExecutionFlags& flags) {
  Group group(command, "Execution");
  group.option("--device", flags.device, choice<Device>(), "Where to compute [auto]");
  group.option("--threads", flags.threads, whole_number(1, kMostThreads), "CPU threads [all]");
  group.option("--projection", flags.projection, choice<Projection>(), "Of the features [auto]");
  group.option("--kernels", flags.kernels, choice<Kernels>(), "Attention kernels [fused]");
  group.flag("--tf32", flags.tf32, "Let cuBLAS round its inputs to TF32");
  return group;
}

void add_json(const Group& group, bool& json) {
  group.flag("--json", json, "Print one JSON object on standard output");
}

void add_report(const Group& group, ReportFlags& report) {
  CLI::Option* file =
      group.option("--report", report.file, output_file("FILE.html"), "Write a page of charts");
  group.option("--report-node", report.node, name("ID"), "The node whose neighbours it draws")
      ->needs(file);
}

void add_recipe(CLI::App& command, RecipeFlags& flags) {
  const Group model(command, "Model (defaults come from the preset that suits the data)");
  model.option("--preset", flags.preset, one_of({"cora", "citeseer", "pubmed", "ppi", "gcn"}),
               "The recipe to start from");
  model.option("--hidden", flags.hidden, layer_sizes(), "A head's width in each hidden layer");
  model.option("--heads", flags.heads, layer_sizes(), "Heads in each layer, the output's last");
  model.flag("--residual", flags.residual, "Skip connections on hidden layers after the first");
  model.flag("--no-residual", flags.residual, "No skip connections", false);
  model.option("--attention", flags.attention, choice<Attention>(), "Edge weights [learned]");
  add_preprocessing(command, flags.preprocessing, "Preprocessing");

  const Group group(command, "Training");
  group.option("--epochs", flags.epochs, whole_number(0), "At most this many; 0 only evaluates");
  group.option("--patience", flags.patience, whole_number(1), "Stop after N epochs with no gain");
  group.option("--lr", flags.learning_rate, non_negative_number(), "Adam's learning rate");
  group.option("--l2", flags.l2, non_negative_number(), "Weight of the L2 term");
  group.option("--dropout", flags.dropout, probability(), "All three rates below");
  group.option("--input-dropout", flags.input_dropout, probability(), "On each layer's input");
  group.option("--attention-dropout", flags.attention_dropout, probability(), "On edge weights");
  group.option("--feature-dropout", flags.feature_dropout, probability(), "On projected features");
  group.option("--batch-graphs", flags.batch_graphs, whole_number(0), "Graphs a step; 0 for all");
}

void add_train(CLI::App& command, TrainCommand& train) {
  add_data(command, train.data);
  add_recipe(command, train.recipe);

  const Group group(command, "Training");
  group.option("--seed", train.seed, seed_number(), "Seeds the weights and dropout [0]");
  group.option("--runs", train.runs, whole_number(1, kMostRuns), "Train N consecutive seeds [1]");
  group.option("--init", train.init, input_file("MODEL"), "Start from this model");
  group.option("--resume", train.resume, input_file("FILE"), "Continue from this checkpoint");

  const Group execution = add_execution(command, train.execution);
  execution.flag("--eager", train.eager, "Launch kernel by kernel, not as a CUDA graph");
  execution.flag("--all-rows", train.all_rows, "Also compute rows that cannot reach the loss");
  execution.option("--poll-interval", train.poll_interval, whole_number(1),
                   "Most epochs between looks at the device [32]");

  const Group output(command, "Output");
  output.option("--save", train.save, output_file("MODEL"), "Write the best model, as safetensors");
  output.option("--checkpoint", train.checkpoint, output_file("FILE"),
                "Keep the state for --resume");
  add_report(output, train.report);
  add_json(output, train.json);
}

void add_predict(CLI::App& command, PredictCommand& predict) {
  Group(command, "Options")
      .option("--model", predict.model, input_file("MODEL"), "The model to apply; required")
      ->required();
  add_data(command, predict.data);
  add_preprocessing(command, predict.preprocessing, "Preprocessing (defaults are the model's)");
  add_execution(command, predict.execution);

  const Group output(command, "Output");
  output.option("--output", predict.output, output_file("FILE.csv"), "Predictions by node id");
  output.option("--logits", predict.logits, output_file("FILE.npy"), "The last layer's output");
  output.option("--embeddings", predict.embeddings, output_file("FILE.npy"),
                "The last hidden layer");
  output.option("--attention", predict.attention, output_file("FILE.csv"), "Every edge's weights");
  add_report(output, predict.report);
  add_json(output, predict.json);
}

void add_info(CLI::App& command, InfoCommand& info) {
  add_data(command, info.data);
  add_preprocessing(command, info.preprocessing, "Preprocessing");
  add_json(Group(command, "Output"), info.json);
}

template <class Chosen>
Command with_data(const Chosen& command) {
  const DataFlags& data = command.data;
  if (data.source.empty() && data.load.nodes_file.empty() && data.load.edges_file.empty()) {
    throw UsageError("DATA is missing: give cora, citeseer, pubmed, synthetic, a file or a folder");
  }
  return command;
}

/// What the user may have meant by a word that the command has no place for.
std::string advice(const CLI::App& app, const CLI::App& command, const std::string& word) {
  const std::string flag = word.substr(0, word.find('='));
  if (!flag.starts_with('-')) {
    return parse_number(word) ? "a list takes commas, as in 8,1"
                              : "DATA is one name or path; two tables take --nodes and --edges";
  }
  if (command.get_option_no_throw(flag) != nullptr) return "options follow the command";
  if (flag == "--model" && command.get_name() == "train") {
    return "train writes a model with --save, and starts from one with --init";
  }
  for (const CLI::App* other : app.get_subcommands(nullptr)) {
    if (other->get_option_no_throw(flag) != nullptr) return "it is for cugat " + other->get_name();
  }
  return text("see cugat ", command.get_name(), " --help");
}

void refuse_leftovers(const CLI::App& app) {
  const std::vector<std::string> words = app.remaining(true);
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  if (chosen.empty()) {
    throw UsageError(text("expected the command train, predict or info",
                          words.empty() ? "" : ", not " + quote(words[0]), "; see cugat --help"));
  }
  for (const std::string& word : words) {
    if (word == "--") continue;
    throw UsageError(text(word.starts_with('-') ? "unexpected option " : "unexpected argument ",
                          quote(word), ": ", advice(app, *chosen[0], word)));
  }
}

}  // namespace

Command parse_arguments(int argc, const char* const* argv, const std::string& version) {
  CLI::App app("Graph Attention Networks, on an NVIDIA GPU or the CPU.", "cugat");
  app.set_version_flag("--version", version, "Print the version and exit");
  app.get_formatter()->column_width(42);
  app.allow_extras()->require_subcommand(0, 1);

  TrainCommand train;
  PredictCommand predict;
  InfoCommand info;
  add_train(*app.add_subcommand("train", "Train a model and test it"), train);
  add_predict(*app.add_subcommand("predict", "Apply a saved model"), predict);
  add_info(*app.add_subcommand("info", "Describe a data set"), info);
  app.footer("Try: cugat train cora --report cora.html\nEach command has its own --help.");

  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForVersion&) {
    return TextCommand{version + '\n'};
  } catch (const CLI::CallForHelp&) {
    return TextCommand{app.help()};
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  if (argc > 1 && std::string_view(argv[1]) == "help") return TextCommand{app.help()};
  refuse_leftovers(app);
  if (app.got_subcommand("train")) return with_data(train);
  if (app.got_subcommand("info")) return with_data(info);
  if (choice<Attention>().read(predict.attention)) {
    throw UsageError("for predict, --attention names a file to write; the model fixes the kind");
  }
  return with_data(predict);
}

}  // namespace cugat::cli
