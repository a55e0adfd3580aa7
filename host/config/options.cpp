// The table of options. docs/development.md shows how to add one.
#include "host/config/compound_fields.h"
#include "host/config/field.h"
#include "host/config/presets.h"
#include "host/model/preprocess/scaling.h"
#include "kernels/base/links/walks.h"

namespace cugat {
namespace {

constexpr int kMaxThreads = 1024, kMaxFolds = 10'000, kMaxRuns = 100'000, kMaxEpochs = 10'000'000;
constexpr int kMaxSuggestions = 1000, kMaxMembers = 128;

constexpr Level kNodes = Level::nodes, kGraphs = Level::graphs, kLinks = Level::links;
constexpr Architecture kGeneral = Architecture::general, kPaper = Architecture::paper;
constexpr unsigned kRunsModel = kTrain | kPredict, kReadsData = kRunsModel | kInfo | kConvert;
constexpr const char *kInferred = "inferred", *kByRecipe = "by the recipe";

struct Section {
  const char* heading;
  unsigned commands;
  bool of_recipe;  ///< It is then in the JSON's recipe, and fixed by a checkpoint.
  std::vector<Option> options;
};

// Each row is a name, a type, a field, the help and then any rules.
// clang-format off
Section data() {
  using L = LoadOptions;
  return {"Data", kReadsData, false, {
      {"nodes", input_file("FILE"), field(&L::nodes_file),
       "Node table, in place of DATA/nodes.csv"},
      {"edges", input_file("FILE"), field(&L::edges_file),
       "Edge table or list, in place of DATA/edges.csv"},
      {"graphs", input_file("FILE"), field(&L::graphs_file),
       "Graph table, in place of DATA/graphs.csv"},
      {"schema", input_file("FILE"), field(&L::schema_file),
       "Keys and times of related tables, as the YAML that info prints", {kInferred}},
      {"link_table", one_name(), field(&L::link_table),
       "Of related tables, the one whose pairs are predicted",
       {.usual = kInferred, .levels = {kLinks}, .advice = "; see --task links"}},
      {"id_column", one_name(), field(&L::id_column), "Column of the nodes' ids", {"id"}},
      {"label_column", names(), field(&L::label_columns),
       "Columns to predict, or TABLE.COLUMN; for links, the one that marks each row 1 or 0", {"label"}},
      {"split_column", one_name(), field(&L::split_column),
       "Column of train, val and test", {"split"}},
      {"graph_column", one_name(), field(&L::graph_column),
       "Column of each node's graph", {"graph"}},
      {"smiles_column", one_name(), field(&L::smiles_column),
       "Column of a table's molecules", {kInferred}},
      {"source_column", one_name(), field(&L::source_column),
       "Column of the edges' starts", {"source"}},
      {"target_column", one_name(), field(&L::target_column),
       "Column of the edges' ends", {"target"}},
      {"time_column", one_name(), field(&L::time_column),
       "Column of the edges' times, by which links are split; or none",
       {.usual = kInferred, .levels = {kLinks}, .advice = "; see --task links"}},
      {"ignore_column", names(), field(&L::ignored_columns), "Columns that are not features"},
      {"column", kind_by_name(choice<ColumnKind>()), column_kinds_field(),
       "What a column becomes: number, category, date, text, list, vector or ignore", {kInferred}},
      {"edge_features", off_switch(), field(&L::edge_features),
       "Leave the edges' other columns unread"},
      {"missing", marks(), field(&L::missing_marks),
       "What the tables write for no value", {"NA, null and others"}},
      {"decimal", choice<DecimalMark>(), field(&L::decimal_mark), "The decimal mark", {kInferred}},
      {"date_order", choice<DateOrder>(), field(&L::date_order),
       "The order of 01/02/2024", {kInferred}},
      {"unknown_nodes", choice<UnknownNodes>(), field(&L::unknown_nodes),
       "For an edge whose end has no row: leave it out, or add the node", {"refuse it"}},
      {"task", one_of({"classes", "multilabel", "regression", "links"}), task_field(),
       "What the labels mean; or predict links, and read no labels", {kInferred}},
      {"level", one_of({"nodes", "graphs"}), field(&L::level),
       "Whose labels to predict, where both have some", {kInferred}},
      {"two_sided", two_way_switch(), field(&L::two_sided),
       "Sources and targets are two kinds of node",
       {.usual = kInferred, .levels = {kLinks}, .advice = "; see --task links"}},
      {"folds", whole_number(2, kMaxFolds), field(&L::folds),
       "Cross-validate in N folds", {.usual = "", .levels = {kNodes, kGraphs}}},
      {"split_index", number_or_all(0), split_index_field(),
       "Which split or fold to use; train can take all of them", {"0, or all folds"}},
      {"split_by", choice<SplitBy>(), field(&L::split_by),
       "Which molecules a drawn split or a fold keeps together", {"scaffold"}},
      {"split_seed", seed_number(), field(&L::split_seed),
       "Seeds the split of data that has none; --seed does not", {"0"}},
  }};
}

Section preprocessing() {
  // The edges of a bidirectional model are directed, whatever else its recipe says.
  const auto is_directed = [](const Settings& settings) {
    const Recipe& recipe = settings.train.recipe;
    return recipe.preprocessing.directed || recipe.bidirectional;
  };
  const auto forget_measures = [](Preprocessing& input) {
    if (is_measured(input.normalization)) return;
    input.offsets.clear();
    input.mean.clear();
    input.deviation.clear();
  };
  return {"Preprocessing", kRunsModel | kInfo, true, {
      {"directed", two_way_switch("un"), {is_directed, field(&Preprocessing::directed).set},
       "An edge counts only from its source to its target"},
      {"hops", number_or_all(1), hops_field(),
       "Attend within N hops, or over all nodes of a graph"},
      {"normalize", choice<Normalization>(), field(&Preprocessing::normalization, forget_measures),
       "How the features are scaled", {"suits the model and the features"}},
      {"self_loops", on_switch(), field(&Preprocessing::self_loops), "", {.commands = 0}},
      {"degree", on_switch(), field(&Preprocessing::degree), "", {.commands = 0}},
  }};
}

Section model() {
  const auto take_as_directed = [](Recipe& recipe) {
    recipe.preprocessing.directed |= recipe.bidirectional;
  };
  return {"Model", kTrain, true, {
      {"attention", choice<Attention>(), field(&Recipe::attention),
       "GAT, equal weights, GCN, or in the general model GATv2 or dot products",
       {.of_model = true}},
      {"hidden", layer_sizes(), hidden_field(),
       "The paper's model: a head's width in each hidden layer, or none",
       {.usual = kByRecipe, .architecture = kPaper, .of_model = true}},
      {"depth", whole_number(1), field(&Blocks::depth),
       "The general model: its blocks of attention",
       {.usual = kByRecipe, .architecture = kGeneral, .of_model = true}},
      {"heads", layer_sizes(), heads_field(),
       "Heads of a block or a hidden layer; a list is for the paper's layers, the output's last",
       {.usual = kByRecipe, .of_model = true}},
      {"width", whole_number(1), width_field(),
       "The general model: a block's columns over all heads",
       {.architecture = kGeneral, .of_model = true}},
      {"residual", two_way_switch(), field(&Recipe::residual),
       "The paper's model: skip connections on hidden layers after the first",
       {.architecture = kPaper, .of_model = true}},
      {"label_inputs", two_way_switch(), label_inputs_field(),
       "The general model reads the known labels of other nodes",
       {.usual = "if validation gains", .levels = {kNodes}, .architecture = kGeneral,
        .of_model = true}},
      {"try_label_inputs", on_switch(), field(&Recipe::try_label_inputs), "",
       {.architecture = kGeneral, .commands = 0, .stored = Stored::may_change}},
      {"node_vectors", two_way_switch(), field(&Preprocessing::node_vectors),
       "The general model learns a vector for each node",
       {.usual = kByRecipe, .levels = {kNodes, kLinks}, .architecture = kGeneral,
        .of_model = true}},
      {"bidirectional", on_switch(), field(&Recipe::bidirectional, take_as_directed),
       "The general model attends both ways along directed edges, and tells them apart",
       {.architecture = kGeneral}},
      {"edge_repeats", off_switch(), field(&Recipe::edge_repeats),
       "The general model is not told how often an edge repeats", {.architecture = kGeneral}},
      {"pooling", choice<Pooling>(), field(&Recipe::pooling),
       "How a graph's nodes become one vector",
       {.levels = {kGraphs}, .architecture = kGeneral, .of_model = true}},
      {"decoder", choice<Decoder>(), field(&Recipe::decoder),
       "A pair is scored by its vectors' dot product, by the walks between it, or by both",
       {.usual = kByRecipe, .levels = {kLinks}, .architecture = kGeneral, .of_model = true}},
      {"walk_steps", whole_number(0, kMaxWalkSteps), field(&Recipe::walk_steps),
       "The longest walks that are counted between a pair",
       {.usual = kByRecipe, .levels = {kLinks}, .architecture = kGeneral, .of_model = true}},
  }};
}

Section batches() {
  const auto size = [](const Settings& settings) {
    return batch_size_of(settings.train.recipe, settings.load.level.value_or(kNodes));
  };
  const auto graphs = [size](const Settings& settings) {
    const bool of_nodes = settings.load.level == kNodes && settings.train.recipe.fanout.empty();
    return of_nodes ? size(settings) : 0;
  };
  const auto set_size = field(&Recipe::batch_size).set;
  return {"Batches", kTrain, true, {
      {"fanout", fanouts(), fanout_field(),
       "Sample this many neighbours, or all, for each layer; several numbers set the depth",
       {.levels = {kNodes, kLinks}, .advice = "; see --batch-size"}},
      {"batch_size", whole_number(1), {size, set_size},
       "Labelled graphs in a step, or with --fanout seed nodes or links",
       {.usual = "128 graphs, 1024 seeds", .batching = Batching::bounded}},
      {"batch_graphs", whole_number(0), {graphs, set_size},
       "Training graphs in a step; 0 for all",
       {.usual = kByRecipe, .levels = {kNodes, kGraphs}, .batching = Batching::unsampled,
        .stored = Stored::no}},
      {"hidden_links", positive_share(), field(&Recipe::hidden_links),
       "Share of the training links that a step hides and predicts, without --fanout",
       {.usual = kByRecipe, .levels = {kLinks}, .batching = Batching::unsampled, .advice = "; see --task links"}},
  }};
}

Section training() {
  const auto by_that_alone = [](Recipe& recipe) { recipe.loss_after_perfect = false; };
  return {"Training", kTrain, true, {
      {"epochs", whole_number(0, kMaxEpochs), field(&Recipe::epochs),
       "At most this many; 0 only evaluates", {.usual = kByRecipe, .stored = Stored::may_change}},
      {"patience", whole_number(1), field(&Recipe::patience),
       "Stop after N epochs with no gain", {.usual = kByRecipe, .stored = Stored::may_change}},
      {"warm_up", whole_number(0, kMaxEpochs), field(&Recipe::warm_up),
       "Train for N epochs before one may count as the best", {kByRecipe}},
      {"select", choice<Selection>(), field(&Recipe::select, by_that_alone),
       "The validation figure that decides which epoch is kept", {kByRecipe}},
      {"loss_after_perfect", on_switch(), field(&Recipe::loss_after_perfect), "", {.commands = 0}},
      {"lr", non_negative_number(), field(&Recipe::learning_rate),
       "Adam's learning rate", {kByRecipe}},
      {"l2", non_negative_number(), field(&Recipe::l2), "Weight of the L2 term", {kByRecipe}},
      {"l2_first_layer_only", on_switch(), field(&Recipe::l2_first_layer_only),
       "", {.commands = 0}},
      {"weight_decay", non_negative_number(), field(&Recipe::weight_decay),
       "Decoupled decay, as in AdamW", {kByRecipe}},
      {"average_weights", two_way_switch(), field(&Recipe::average_weights),
       "Validate and keep a running mean of the weights", {kByRecipe}},
      {"class_weights", one_of({"none", "balanced"}), class_weights_field(),
       "Make each class count alike in the training loss", {.levels = {kNodes, kGraphs}}},
      {"dropout", probability(), dropout_field(),
       "The next three rates; in the general model, the rate after each block and a cap on them",
       {kByRecipe}},
      {"input_dropout", probability(), field(&Recipe::input_dropout),
       "On the inputs; in the paper's model, each layer's", {kByRecipe}},
      {"attention_dropout", probability(), field(&Recipe::attention_dropout),
       "On the edges' weights", {kByRecipe}},
      {"blind_steps", probability(), field(&Recipe::blind_steps),
       "With labels as inputs, the share of the steps that show none",
       {.usual = kByRecipe, .levels = {kNodes}, .architecture = kGeneral}},
      {"feature_dropout", probability(), field(&Recipe::feature_dropout),
       "On the projected features", {kByRecipe}},
      {"mask_per_head", on_switch(), field(&Recipe::mask_per_head),
       "The paper's model: each head draws its own mask of input dropout",
       {.architecture = kPaper}},
      {"calibrate", two_way_switch(), field(&Recipe::calibrate),
       "Fit the probabilities, or a regression's intervals, to the validation set",
       {.usual = "on", .levels = {kNodes, kGraphs}, .stored = Stored::may_change}},
      {"coverage", proper_share(), field(&Recipe::coverage),
       "The share of a regression's targets that its intervals are to hold",
       {.levels = {kNodes, kGraphs}, .stored = Stored::may_change}},
  }};
}

Section runs() {
  return {"Runs", kTrain, false, {
      {"preset", one_of({"general", "cora", "citeseer", "pubmed", "ppi", "gcn"}),
       field(&Settings::preset), "The recipe to start from", {"suits the data"}},
      {"seed", seed_number(), field(&TrainOptions::seed),
       "Seeds the weights and dropout", {.stored = Stored::fixed}},
      {"runs", whole_number(1, kMaxRuns), field(&TrainOptions::runs),
       "Train N consecutive seeds at once, and give the mean and the deviation"},
      {"ensemble", whole_number(1, kMaxMembers), field(&TrainOptions::ensemble),
       "Make each run the mean of N seeds, and save them as one model", {.levels = {kNodes, kGraphs}}},
      {"refit", on_switch(), field(&Settings::refit),
       "Then train on all labels for the kept number of epochs, and save that model",
       {.levels = {kNodes, kGraphs}, .advice = "; predict already uses every link"}},
      {"tune", on_switch(), field(&Settings::tune),
       "Try a grid of general recipes, and keep the best; other options hold their values"},
      {"baselines", two_way_switch(), field(&Settings::baselines),
       "Also score the split without the graph, or links by heuristics",
       {"on for links, and for the general model unless it is sampled"}},
      {"importances", two_way_switch(), field(&Settings::importances),
       "Measure what the validation loses without each column, and without the edges",
       {"on, unless they would take long"}},
      {"init", input_file("MODEL"), field(&Settings::init),
       "Start from this model, with its preprocessing"},
      {"resume", input_file("FILE"), field(&TrainOptions::resume), "Continue from this checkpoint"},
      {"save", output_file("MODEL"), field(&Settings::save),
       "Write the best model, as safetensors"},
      {"checkpoint", output_file("FILE"), field(&TrainOptions::checkpoint),
       "Write a single run's state every 30 seconds, for --resume"},
  }};
}

Section prediction() {
  using S = Settings;
  return {"Prediction", kPredict, false, {
      {"model", input_file("MODEL"), field(&S::model), "The model to apply; required"},
      {"pairs", input_file("FILE.csv"), field(&S::pairs),
       "Score these pairs of sources and targets", {.levels = {kLinks}}},
      {"top", whole_number(1, kMaxSuggestions), field(&S::top),
       "List each node's N best new neighbours", {.usual = "", .levels = {kLinks}}},
      {"for", input_file("FILE"), field(&S::top_for),
       "List them only for the nodes of this file", {.levels = {kLinks}, .needs = "top"}},
      {"all_edges", two_way_switch(), field(&S::all_edges),
       "Use every edge; or hold out the validation and test edges, and judge the model on them",
       {.usual = "on", .levels = {kLinks}}},
      {"explain", one_name("ID"), field(&S::explain),
       "Show the columns and the neighbours that moved this prediction",
       {.levels = {kNodes, kGraphs}}},
      {"output", output_file("FILE.csv"), field(&S::output), "Write the predictions, by id"},
      {"logits", output_file("FILE.npy"), field(&S::logits),
       "Write the last layer's output", {.levels = {kNodes, kGraphs}, .advice = "; see --pairs"}},
      {"embeddings", output_file("FILE.npy"), field(&S::embeddings), "Write the last hidden layer"},
      {"attention", output_file("FILE.csv"), field(&S::attention), "Write every edge's weights"},
      {"pooling_weights", output_file("FILE.csv"), field(&S::pooling_weights),
       "Write each node's weight in its graph", {.levels = {kGraphs}}},
  }};
}

Section execution() {
  constexpr Stored kKept = Stored::may_change;
  return {"Execution", kRunsModel, false, {
      {"device", choice<Device>(), field(&Execution::device),
       "Where to compute; auto takes a GPU if there is one", {.stored = kKept}},
      {"threads", whole_number(1, kMaxThreads), field(&Execution::threads),
       "CPU threads", {.usual = "one for each core", .commands = kRunsModel | kInfo}},
      {"projection", choice<Projection>(), field(&Execution::projection),
       "Project the inputs by cuBLAS, or from CSR", {.stored = kKept}},
      {"kernels", choice<Kernels>(), field(&Execution::kernels),
       "One pass of attention, or logits, softmax and aggregation in turn", {.stored = kKept}},
      {"tf32", on_switch(), field(&Execution::tf32),
       "Let cuBLAS round its inputs to TF32", {.stored = kKept}},
      {"variants", variant_names(), field(&Execution::variants),
       "The variants of the GPU's kernels, or plain", {"as cugat autotune chose"}},
      {"precision", choice<Precision>(), field(&Execution::precision),
       "How training stores the rows that attention gathers",
       {.commands = kTrain, .stored = Stored::fixed}},
      {"half_features", on_switch(), field(&Execution::half_features),
       "Keep the features of sampled steps in 16 bits",
       {.levels = {kNodes, kLinks}, .batching = Batching::bounded, .commands = kTrain,
        .stored = Stored::fixed}},
      {"eager", on_switch(), field(&TrainOptions::eager),
       "Launch kernel by kernel, for Nsight and compute-sanitizer", {.commands = kTrain}},
      {"all_rows", on_switch(), field(&TrainOptions::all_rows),
       "Also compute the rows that cannot reach the loss", {.commands = kTrain, .stored = kKept}},
      {"poll_interval", whole_number(1), field(&TrainOptions::poll_interval),
       "Most epochs between the host's looks at the device", {.commands = kTrain}},
  }};
}

Section tuning() {
  return {"Options", kAutotune, false, {
      {"if_needed", on_switch(), field(&Settings::if_needed),
       "Do nothing if there is no GPU, it is tuned, or CUGAT_VARIANTS is set"},
      {"time_limit", positive_seconds(), field(&Settings::time_limit),
       "For each variant, after which it counts as hung", {"4 x the plain path's, at least 10"}},
  }};
}

Section output() {
  return {"Output", kRunsModel, false, {
      {"report", output_file("FILE.html"), field(&Settings::report), "Write a page of charts"},
      {"report_node", one_name("ID"), field(&Settings::report_id),
       "The node whose neighbours it draws",
       {.levels = {kNodes, kLinks}, .needs = "report", .advice = "; see --report-graph"}},
      {"report_graph", one_name("ID"), field(&Settings::report_id),
       "The graph that it draws",
       {.levels = {kGraphs}, .needs = "report", .advice = "; see --report-node"}},
      {"json", on_switch(), field(&Settings::json),
       "Print one JSON object on standard output", {.commands = kReadsData | kAutotune}},
  }};
}

// clang-format on

std::vector<Option> make_table() {
  std::vector<Option> table;
  for (const Section& section : {data(), preprocessing(), model(), batches(), training(), runs(),
                                 prediction(), execution(), tuning(), output()}) {
    for (Option option : section.options) {
      option.heading = section.heading;
      option.of_recipe = section.of_recipe;
      Rules& rules = option.rules;
      if (!rules.commands) rules.commands = section.commands;
      if (!rules.stored) rules.stored = section.of_recipe ? Stored::fixed : Stored::no;
      table.push_back(std::move(option));
    }
  }
  return table;
}

}  // namespace

const std::vector<Option>& all_options() {
  static const std::vector<Option> table = make_table();
  return table;
}

}  // namespace cugat
