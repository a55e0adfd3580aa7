// Stands for users' programs: it may change only with an upgrade step in CHANGELOG.md. It fills the
// kernels' arguments by position too, as the example does. Its argument is fixtures/, and it writes
// into the current folder.
#include <cugat/backend.h>
#include <cugat/dataset.h>
#include <cugat/error.h>
#include <cugat/graph.h>
#include <cugat/model.h>
#include <cugat/ops.h>
#include <cugat/trainer.h>

#include <cmath>
#include <iostream>
#include <type_traits>

namespace {

using namespace cugat;
using Floats = std::vector<float>;
using Indices = std::vector<Index>;
using Names = std::vector<std::string>;

int failures = 0;

void check(bool holds, const char* claim, int line) {
  if (holds) return;
  std::cerr << "line " << line << ": " << claim << '\n';
  ++failures;
}
#define CHECK(...) check(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __LINE__)

/// Checks that `Type{values...}` puts each value in the field that the release put it in.
#define CHECK_ORDER(Type, values, ...)     \
  do {                                     \
    const Type x{WITHOUT_BRACKETS values}; \
    CHECK(__VA_ARGS__);                    \
  } while (false)
#define WITHOUT_BRACKETS(...) __VA_ARGS__

bool near(const Floats& actual, const Floats& expected) {
  if (actual.size() != expected.size() || actual.empty()) return false;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (!(std::abs(actual[i] - expected[i]) <= 1e-5F)) return false;
  }
  return true;
}

bool throws_error(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return *error.what() != '\0';
  }
  return false;
}

static_assert(std::is_base_of_v<std::runtime_error, Error>);
static_assert(std::is_same_v<Index, std::int32_t>);
static_assert(std::is_same_v<AdjacencyLists, std::vector<Indices>>);
static_assert(std::is_same_v<Memory, std::shared_ptr<std::pmr::memory_resource>>);
static_assert(std::is_same_v<Backend::Workspace, std::span<std::byte>>);
static_assert(std::is_same_v<std::underlying_type_t<Split>, std::uint8_t>);
static_assert(std::is_constructible_v<GraphPlan, std::shared_ptr<const GraphPlan::Data>>);
static_assert(kAllHops == std::numeric_limits<int>::max());
static_assert(element_bytes(Precision::fp32) == 4 && element_bytes(Precision::bf16) == 2 &&
              element_bytes(Precision::fp16) == 2);

void graphs() {
  const Coo coo{.nodes = 3, .sources = {0, 0, 1}, .targets = {1, 2, 2}};
  const Csr csr{.row_offsets = {0, 0, 1, 3}, .sources = {0, 0, 1}};
  const AdjacencyLists lists{{}, {0}, {0, 1}};
  CHECK(coo == Coo{3, {0, 0, 1}, {1, 2, 2}} && csr == Csr{{0, 0, 1, 3}, {0, 0, 1}});
  CHECK(csr.nodes() == 3 && Csr{}.nodes() == 0);
  CHECK(to_csr(coo) == csr && to_csr(lists) == csr);
  CHECK(to_coo(csr) == coo && to_coo(lists) == coo);
  CHECK(to_adjacency_lists(coo) == lists && to_adjacency_lists(csr) == lists);
  CHECK(throws_error([] { to_csr(Coo{1, {0}, {1}}); }));
  CHECK(throws_error([] { throw Error("thrown by the program itself"); }));
}

void datasets(const std::string& folder) {
  const Dataset own{.name = "own",
                    .edges = {4, {0}, {1}},
                    .features = {.columns = 2,
                                 .values = {1},
                                 .row_offsets = {0, 1, 1, 1, 1},
                                 .column_indices = {1}},
                    .task = Task::classes,
                    .class_names = {"no", "yes"},
                    .labels = {0, 1, 0, -1},
                    .targets = {},
                    .split = {Split::train, Split::validation, Split::test, Split::none},
                    .ids = {"a", "b", "c", "d"},
                    .feature_names = {"u", "v"},
                    .graph_ids = {0, 0, 1, 1},
                    .notes = {"made by hand"}};
  validate(own);
  CHECK(own.nodes() == 4 && own.outputs() == 2 && own.id(2) == "c" && own.features.sparse());
  CHECK(throws_error([] { validate({.edges = {1, {0}, {5}}}); }));

  const auto on_download = [](const std::string&, std::int64_t, std::int64_t) {};
  const Dataset loaded = load_dataset("", {.nodes_file = folder + "/graphs/nodes.csv",
                                           .edges_file = folder + "/graphs/edges.csv",
                                           .id_column = "id",
                                           .label_columns = {"label_warm", "label_bright"},
                                           .split_column = "split",
                                           .graph_column = "graph",
                                           .source_column = "source",
                                           .target_column = "target",
                                           .ignored_columns = {"x_d"},
                                           .task = Task::multilabel,
                                           .split_index = 0,
                                           .split_seed = 1,
                                           .on_download = on_download});
  CHECK(loaded.nodes() == 36 && loaded.feature_names == Names{"x_a", "x_b", "x_c"});
  CHECK(loaded.targets.size() == 72 && loaded.graph_ids.back() == 5 && !loaded.features.sparse());
  CHECK(throws_error([&] { load_dataset(folder + "/absent"); }));
}

/// A model written by hand: with equal scores, a node gets the mean of its sources, plus the rest.
void own_model() {
  const Layer layer{.inputs = 1, .heads = 1, .width = 1, .residual = Residual::projected};
  const Model model{.layers = {layer},
                    .attention = Attention::learned,
                    .task = Task::regression,
                    .preprocessing = {.directed = true,
                                      .hops = 1,
                                      .normalization = Normalization::standard,
                                      .mean = {1},
                                      .deviation = {2}},
                    .class_names = {"y"},
                    .feature_names = {"x"},
                    .tensors = {{"layers.0.lin.weight", {2}},
                                {"layers.0.att_src", {0}},
                                {"layers.0.att_dst", {0}},
                                {"layers.0.att_src_bias", {3}},
                                {"layers.0.att_dst_bias", {4}},
                                {"layers.0.bias", {0.5F}},
                                {"layers.0.res.weight", {10}}}};
  save_model(model, "own.safetensors");
  const Model again = load_model("own.safetensors");
  CHECK(again.layers == model.layers && again.tensors == model.tensors &&
        again.preprocessing.mean == Floats{1});
  const Dataset two{
      .edges = {2, {0}, {1}}, .features = {1, {3, 7}}, .split = {Split::none, Split::none}};
  CHECK(near(predict(again, two).logits, {12.5F, 34.5F}));
  CHECK(throws_error([] { load_model("absent.safetensors"); }));
}

void predictions(const std::string& fixtures) {
  const Dataset data = load_dataset(fixtures + "/data/two-classes");
  const Model model = load_model(fixtures + "/models/two-classes.safetensors");
  CHECK(model.layers.size() == 2 && model.layers[0].residual == Residual::none);
  CHECK(model.tensors.at("layers.0.lin.weight").size() == 32 &&
        model.class_names == Names{"0", "1"});
  const Prediction p = predict(model, data,
                               {.execution = {.device = Device::cpu,
                                              .projection = Projection::cublas,
                                              .kernels = Kernels::staged,
                                              .tf32 = false,
                                              .threads = 1},
                                .attention = true,
                                .embeddings = true});
  CHECK(p.device.kind == "cpu" && !p.device.name.empty() && p.device.fallback_reason.empty());
  CHECK(p.outputs == 2 && p.class_names == model.class_names && p.labels == data.labels);
  CHECK(p.train->nodes == 18 && p.validation->loss > 0 && p.test->roc_auc && !p.test->rmse);
  CHECK(p.embedding_width == 8 && p.embeddings.size() == 288 && p.graph.nodes() == 36);
  CHECK(p.attention.size() == 2 && p.attention[0].size() == 2 * p.graph.sources.size());
  CHECK(near(
      predict(model, data, {{Device::automatic, Projection::automatic, Kernels::fused}}).logits,
      p.logits));
}

void recipes(const Dataset& data) {
  for (const Recipe& r : {Recipe{}, preset("cora"), preset("citeseer"), default_recipe(data)}) {
    CHECK(r.hidden == Indices{8} && r.heads == Indices{8, 1} && !r.residual);
    CHECK(r.attention == Attention::learned && r.epochs == 100000 && r.patience == 100);
    CHECK(r.learning_rate == 0.005F && r.l2 == 5e-4F && r.input_dropout == 0.6F);
  }
  CHECK(preset("pubmed").heads == Indices{8, 8} && preset("ppi").batch_size == 2);
  CHECK(preset("gcn").l2_first_layer_only && default_recipe(data, Attention::gcn).epochs == 200);
  CHECK(Recipe{}.preprocessing.normalization == Normalization::rows);
  CHECK(throws_error([] { preset("absent"); }));

  Recipe recipe = default_recipe(data);
  recipe.epochs = 1;
  const Model model = train(data, {recipe}).model;
  CHECK(model.layers.size() == 2 && model.layers[0].heads == 8 && model.layers[0].width == 8);
  save_model(model, "default-recipe.safetensors");
}

void training(const Dataset& data) {
  const Recipe recipe{.hidden = {4},
                      .heads = {2, 1},
                      .residual = false,
                      .attention = Attention::learned,
                      .preprocessing = {.hops = kAllHops, .normalization = Normalization::none},
                      .epochs = 3,
                      .patience = 50,
                      .learning_rate = 0.01F,
                      .l2 = 1e-4F,
                      .l2_first_layer_only = true,
                      .input_dropout = 0.1F,
                      .attention_dropout = 0.2F,
                      .feature_dropout = 0.3F};
  DeviceInfo started;
  Progress last;
  const auto on_start = [&](const DeviceInfo& device) { started = device; };
  const auto on_progress = [&](const Progress& progress) {
    last = progress;
    return true;
  };
  const TrainResult first = train(data, {.recipe = recipe,
                                         .initial = std::nullopt,
                                         .seed = 7,
                                         .runs = 1,
                                         .execution = {.device = Device::cpu},
                                         .eager = true,
                                         .all_rows = true,
                                         .poll_interval = 1,
                                         .checkpoint = "state",
                                         .checkpoint_seconds = 0,
                                         .resume = {},
                                         .on_start = on_start,
                                         .on_progress = on_progress});
  const Run& run = first.runs.at(first.best_run);
  CHECK(started.kind == "cpu" && first.device.name == started.name && !first.interrupted);
  CHECK(run.seed == 7 && run.history.size() == 3 && run.seconds_per_epoch > 0 && run.test);
  CHECK(last.seed == 7 && last.epoch == 3 && last.best_epoch == run.best_epoch);
  CHECK(last.latest == run.history.back() && last.finished_runs == 0);

  TrainOptions options = resume_options("state");
  CHECK(options.resume == "state" && options.seed == 7 && options.recipe.hidden == recipe.hidden);
  options.recipe.epochs = 5;
  const Run resumed = train(data, options).runs.at(0);
  options.resume.clear();
  CHECK(resumed.history.size() == 5 && resumed.history == train(data, options).runs.at(0).history);

  const TrainResult two = train(data, {.recipe = recipe, .initial = first.model, .runs = 2});
  CHECK(two.runs.size() == 2 && two.model.layers.at(0).width == 4);
  CHECK(train(data, {.on_progress = [](const Progress&) { return false; }}).interrupted);
  CHECK(throws_error([&] { train(data, {.runs = 0}); }));
}

/// Runs one small layer four ways: fused and staged, with arguments given by name and by position.
void operations(Backend& backend) {
  const Buffer<Index> sources = backend.upload<Index>({0, 0, 1});
  const Buffer<Index> targets = backend.upload<Index>({1, 2, 2});
  const Buffer<Index> offsets = backend.upload<Index>({0, 0, 1, 3});
  const GraphPlan graph = backend.plan(CooView{2, 3, 3, sources.data(), targets.data()});
  for (const GraphPlan& plan :
       {graph, backend.plan(CsrView{2, 3, 3, offsets.data(), sources.data()}),
        backend.plan(CooView{.sources = 2,
                             .targets = 3,
                             .edges = 3,
                             .edge_sources = sources.data(),
                             .edge_targets = targets.data()}),
        backend.plan(CsrView{.sources = 2,
                             .targets = 3,
                             .edges = 3,
                             .row_offsets = offsets.data(),
                             .edge_sources = sources.data()})}) {
    CHECK(plan.sources() == 2 && plan.targets() == 3 && plan.edges() == 3);
  }
  GraphPlan copy;
  copy = graph;
  CHECK(&copy.data() == &graph.data() && !backend.name().empty());
  CHECK(throws_error([&] { backend.plan(CooView{1, 3, 3, sources.data(), targets.data()}); }));

  const Shape shape{.heads = 1, .width = 1, .precision = Precision::fp32};
  CHECK_ORDER(Shape, (2, 3, Precision::bf16),
              x.heads == 2 && x.width == 3 && x.precision == Precision::bf16);
  const auto scratch = backend.allocate<std::byte>(backend.workspace_bytes(graph, shape));
  const auto saved = backend.allocate<std::byte>(backend.saved_bytes(3, shape));
  const auto run = [&](const auto& op) {
    backend.run(graph, op, {scratch.data(), scratch.size()});
  };
  std::vector<Buffer<float>> arrays;
  const auto array = [&](const Floats& values = {NAN, NAN, NAN}) {
    return arrays.emplace_back(backend.upload(values)).data();
  };
  const auto seed = backend.upload<std::uint64_t>({1});

  // The logits into node 2 are -0.5 ln 9 and just above 0, so its weights are 1/4 and 3/4.
  const Scores scores{.source = array({-1, 1}),
                      .target = array({0, 5, -2}),
                      .edge = array({0, 3 - std::log(9.0F), 1.000001F}),
                      .negative_slope = 0.5F};
  CHECK_ORDER(Scores, (scores.source, scores.target, scores.edge, 2),
              x.source == scores.source && x.target == scores.target && x.edge == scores.edge &&
                  x.negative_slope == 2);
  const Dropout dropout{.rate = 0, .seed = seed.data(), .site = 3};
  CHECK_ORDER(Dropout, (0.5F, seed.data(), 3),
              x.rate == 0.5F && x.seed == seed.data() && x.site == 3);
  const float* values = array({4, 8});
  const float* grad_output = array({1, 1, 1});

  for (int way = 0; way < 4; ++way) {
    float *output = array(), *grad_values = array(), *logits = array(), *weights = array();
    float *grad_weights = array(), *grad_logits = array();
    float *grad_source = array(), *grad_target = array(), *grad_edge = array();
    if (way == 0) {
      const AttentionForward forward{.shape = shape,
                                     .scores = scores,
                                     .values = values,
                                     .dropout = dropout,
                                     .output = output,
                                     .saved = saved.data()};
      run(forward);
      run(AttentionBackward{
          .forward = forward,
          .grad_output = grad_output,
          .grad_values = grad_values,
          .grad_scores = {.source = grad_source, .target = grad_target, .edge = grad_edge}});
    } else if (way == 1) {
      const AttentionForward forward{shape, scores, values, dropout, output, saved.data()};
      run(forward);
      run(AttentionBackward{
          forward, grad_output, grad_values, {grad_source, grad_target, grad_edge}});
    } else if (way == 2) {
      const AggregateForward sum{.shape = shape,
                                 .weights = weights,
                                 .heads_share_weights = true,
                                 .values = values,
                                 .dropout = dropout,
                                 .output = output};
      run(EdgeLogitsForward{.heads = 1, .scores = scores, .logits = logits});
      run(SoftmaxForward{.heads = 1, .logits = logits, .weights = weights});
      run(sum);
      run(AggregateBackward{.forward = sum,
                            .grad_output = grad_output,
                            .grad_values = grad_values,
                            .grad_weights = grad_weights});
      run(SoftmaxBackward{.heads = 1,
                          .weights = weights,
                          .grad_weights = grad_weights,
                          .grad_logits = grad_logits});
      run(EdgeLogitsBackward{.heads = 1,
                             .scores = scores,
                             .grad_logits = grad_logits,
                             .grad_scores = ScoreGradients{grad_source, grad_target, grad_edge}});
    } else {
      const AggregateForward sum{shape, weights, false, values, dropout, output};
      run(EdgeLogitsForward{1, scores, logits});
      run(SoftmaxForward{1, logits, weights});
      run(sum);
      run(AggregateBackward{sum, grad_output, grad_values, grad_weights});
      run(SoftmaxBackward{1, weights, grad_weights, grad_logits});
      run(EdgeLogitsBackward{1, scores, grad_logits, {grad_source, grad_target, grad_edge}});
    }
    backend.synchronize();
    CHECK(near(backend.download(output, 3), {0, 4, 7}));
    CHECK(near(backend.download(grad_values, 2), {1.25F, 0.75F}));
    CHECK(near(backend.download(grad_source, 2), {-0.375F, 0.75F}));
    CHECK(near(backend.download(grad_target, 3), {0, 0, 0.375F}));
    CHECK(near(backend.download(grad_edge, 3), {0, -0.375F, 0.75F}));
  }

  const float given = 3;
  float taken = 0;
  backend.copy_to_device(array(), &given, sizeof given);
  backend.copy_to_host(&taken, arrays.back().data(), sizeof taken);
  CHECK(taken == given);
}

void backends() {
  const Memory memory = std::make_shared<std::pmr::unsynchronized_pool_resource>();
  CHECK(Buffer<float>(memory, 5).size() == 5 && Buffer<float>().data() == nullptr);
  operations(*cpu_backend());
  operations(*cpu_backend(CpuOptions{.threads = 2, .memory = memory}));
  CHECK_ORDER(CpuOptions, (2, memory), x.threads == 2 && x.memory == memory);
  CHECK_ORDER(CudaOptions, (true, static_cast<CUstream_st*>(nullptr), memory),
              x.use_stream && x.stream == nullptr && x.memory == memory);

  std::unique_ptr<Backend> gpu;
  if (!throws_error([&] { gpu = cuda_backend(); })) {
    operations(*gpu);
    operations(*cuda_backend({.use_stream = true, .stream = nullptr, .memory = nullptr}));
  }
}

}  // namespace

int main(int count, char** arguments) try {
  const std::string fixtures = count == 2 ? arguments[1] : "fixtures";
  const Dataset data = load_dataset(fixtures + "/data/classes");
  graphs();
  datasets(fixtures + "/data");
  own_model();
  predictions(fixtures);
  recipes(data);
  training(data);
  backends();
  return failures == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
