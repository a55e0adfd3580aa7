#include "host/cli/arguments.h"

#include "host/cli/completion.h"
#include "host/cli/flag_group.h"

namespace cugat::cli {
namespace {

constexpr int kMaxThreads = 1024;
constexpr int kMaxSuggestions = 1000;
constexpr int kMaxRuns = 100'000;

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
  group.option("--threads", flags.threads, whole_number(1, kMaxThreads), "CPU threads [all]");
  group.option("--projection", flags.projection, choice<Projection>(), "Of the features [auto]");
  group.option("--kernels", flags.kernels, choice<Kernels>(), "Attention kernels [fused]");
  group.flag("--tf32", flags.tf32, "Let cuBLAS round its inputs to TF32");
  group.option("--variants", flags.variants, variant_names(),
               "Of the GPU's kernels, or plain [as cugat autotune chose]");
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
  group.option("--report-graph", report.graph, name("ID"), "The graph that it draws")->needs(file);
}

void add_recipe(CLI::App& command, RecipeFlags& flags) {
  Group(command, "Model (defaults come from the preset that suits the data)")
      .option("--preset", flags.preset,
              one_of({"general", "cora", "citeseer", "pubmed", "ppi", "gcn"}),
              "The recipe to start from");
  const Group general(command, "The general model");
  general.option("--depth", flags.depth, whole_number(1), "Blocks of attention");
  general.option("--width", flags.width, whole_number(1), "Columns of a block, over all its heads");
  general.flag("--label-inputs", flags.label_inputs, "Show the model the training nodes' labels");
  general.flag("--no-label-inputs", flags.label_inputs, "Do not, even in --tune", false);
  general.flag("--node-vectors", flags.node_vectors, "Learn a vector for each node");
  general.flag("--no-node-vectors", flags.node_vectors, "Do not", false);
  general.flag("--bidirectional", flags.bidirectional,
               "Attend both ways along directed edges, and tell them apart");
  general.flag("--no-edge-repeats", flags.edge_repeats,
               "Do not tell the model how often an edge repeats", false);

  const Group levels(command, "Graphs, links and sampling");
  levels.option("--pooling", flags.pooling, choice<Pooling>(), "Of a graph's nodes [mean-and-sum]");
  levels.option("--hidden-links", flags.hidden_links, positive_share(),
                "Share of the links that a step predicts [0.3]");
  levels.option("--fanout", flags.fanout, fanouts(), "Sample this many neighbours in each layer");
  levels.option("--batch-size", flags.batch_size, whole_number(1),
                "Graphs a step [128], or sampled nodes or links [1024]");

  const Group model(command, "The paper's model, which any of these selects");
  model.option("--hidden", flags.hidden, layer_sizes(), "A head's width in each hidden layer");
  model.flag("--residual", flags.residual, "Skip connections on hidden layers after the first");
  model.flag("--no-residual", flags.residual, "No skip connections", false);
  const Group both(command, "Either model");
  both.option("--heads", flags.heads, layer_sizes(),
              "Of a block or a hidden layer; a list is the paper's layers");
  both.option("--attention", flags.attention, choice<Attention>(),
              "Edge weights; gatv2 and dot select the general model [learned]");
  add_preprocessing(command, flags.preprocessing, "Preprocessing");

  const Group group(command, "Training");
  group.option("--epochs", flags.epochs, whole_number(0), "At most this many; 0 only evaluates");
  group.option("--patience", flags.patience, whole_number(1), "Stop after N epochs with no gain");
  group.option("--select", flags.select, choice<Selection>(),
               "What decides the epoch that is kept");
  group.option("--lr", flags.learning_rate, non_negative_number(), "Adam's learning rate");
  group.option("--l2", flags.l2, non_negative_number(), "Weight of the L2 term");
  group.option("--weight-decay", flags.weight_decay, non_negative_number(),
               "Decoupled, as in AdamW");
  group.option("--class-weights", flags.class_weights, one_of({"none", "balanced"}),
               "Of the training loss [none]");
  group.option("--dropout", flags.dropout, probability(),
               "After each block; in the paper's model, all three below");
  group.option("--input-dropout", flags.input_dropout, probability(),
               "On the inputs; in the paper's model, each layer's");
  group.option("--attention-dropout", flags.attention_dropout, probability(), "On edge weights");
  group.option("--feature-dropout", flags.feature_dropout, probability(), "On projected features");
  group.option("--batch-graphs", flags.batch_graphs, whole_number(0), "Graphs a step; 0 for all");
}

/// Only train can go through every split.
void allow_all_splits(CLI::App& command, TrainCommand& train) {
  const Value<int> number = whole_number(0);
  const Value<int> or_all{"N|all", number.expected + ", or all",
                          [number, &train](const std::string& word) {
                            train.all_splits = lower(word) == "all";
                            return train.all_splits ? 0 : number.read(word);
                          }};
  command.remove_option(command.get_option("--split-index"));
  Group(command, "Data")
      .option("--split-index", train.data.load.split_index, or_all, "Which of a file's splits [0]");
}

void add_train(CLI::App& command, TrainCommand& train) {
  add_data(command, train.data);
  allow_all_splits(command, train);
  add_recipe(command, train.recipe);

  const Group group(command, "Training");
  group.option("--seed", train.seed, seed_number(), "Seeds the weights and dropout [0]");
  group.option("--runs", train.runs, whole_number(1, kMaxRuns), "Train N consecutive seeds [1]");
  group.flag("--tune", train.tune, "Try a grid of general recipes, and keep the best");
  group.flag("--baselines", train.baselines,
             "Also score the split without the graph, or by heuristics");
  group.flag("--no-baselines", train.baselines, "Do not", false);
  group.option("--init", train.init, input_file("MODEL"), "Start from this model");
  group.option("--resume", train.resume, input_file("FILE"), "Continue from this checkpoint");

  const Group execution = add_execution(command, train.execution);
  execution.option("--precision", train.execution.precision, choice<Precision>(),
                   "Of the rows that attention gathers [fp32]");
  execution.flag("--half-features", train.execution.half_features,
                 "Keep the features of sampled steps in 16 bits");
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

  const Group links(command, "Links");
  links.option("--pairs", predict.pairs, input_file("FILE.csv"), "Score these pairs of nodes");
  links.option("--top", predict.top, whole_number(1, kMaxSuggestions),
               "List each node's N best new neighbours");
  links.flag("--all-edges", predict.all_edges, "Let held-out edges carry messages too");

  const Group output(command, "Output");
  output.option("--output", predict.output, output_file("FILE.csv"), "Predictions by id");
  output.option("--logits", predict.logits, output_file("FILE.npy"), "The last layer's output");
  output.option("--embeddings", predict.embeddings, output_file("FILE.npy"),
                "The last hidden layer");
  output.option("--attention", predict.attention, output_file("FILE.csv"), "Every edge's weights");
  output.option("--pooling-weights", predict.pooling_weights, output_file("FILE.csv"),
                "Each node's weight in its graph");
  add_report(output, predict.report);
  add_json(output, predict.json);
}

void add_info(CLI::App& command, InfoCommand& info) {
  add_data(command, info.data);
  add_preprocessing(command, info.preprocessing, "Preprocessing");
  Group(command, "Execution")
      .option("--threads", info.threads, whole_number(1, kMaxThreads), "CPU threads [all]");
  add_json(Group(command, "Output"), info.json);
}

void add_convert(CLI::App& command, ConvertCommand& convert) {
  add_data(command, convert.data);
  command.add_option("FOLDER", convert.folder, "Where to write it")->option_text(" ");
  add_json(Group(command, "Output"), convert.json);
}

void add_autotune(CLI::App& command, AutotuneCommand& autotune) {
  const Group group(command, "Options");
  group.flag("--if-needed", autotune.if_needed, "Do nothing if there is no GPU, or it is tuned");
  group.option("--time-limit", autotune.time_limit, positive_seconds(),
               "For each variant [4 x the plain path's, at least 10]");
  add_json(Group(command, "Output"), autotune.json);
}

/// What the user may have meant by a word that the command has no place for.
std::string advice(const CLI::App& app, const CLI::App& command, const std::string& word) {
  const std::string flag = word.substr(0, word.find('='));
  if (!flag.starts_with('-')) {
    if (command.get_name() == "autotune") return "autotune makes its own data";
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
    throw UsageError(text("expected the command train, predict, info, convert or autotune",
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
  ConvertCommand convert;
  AutotuneCommand autotune;
  add_train(*app.add_subcommand("train", "Train a model and test it"), train);
  add_predict(*app.add_subcommand("predict", "Apply a saved model"), predict);
  add_info(*app.add_subcommand("info", "Describe a data set"), info);
  add_convert(*app.add_subcommand("convert", "Store a data set so that it opens at once"), convert);
  add_autotune(*app.add_subcommand("autotune", "Choose the fastest kernels for this GPU"),
               autotune);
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
  if (app.got_subcommand("train")) return completed(train);
  if (app.got_subcommand("info")) return completed(info);
  if (app.got_subcommand("convert")) return completed(convert);
  if (app.got_subcommand("autotune")) return autotune;
  return completed(predict);
}

}  // namespace cugat::cli
