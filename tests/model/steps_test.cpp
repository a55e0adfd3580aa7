// Training on batches that the device makes: whole graphs, hidden links and samples.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "host/model/inference.h"
#include "host/model/matching.h"
#include "host/model/values.h"
#include "host/train/baselines.h"
#include "host/train/checkpoint.h"
#include "host/train/recipe.h"
#include "host/train/session.h"
#include "tests/model/toy.h"
#include "tests/support/compare.h"
#include "tests/support/device_test.h"
#include "tests/support/files.h"

namespace cugat::test {
namespace {

constexpr std::array kEveryAttention{Attention::learned, Attention::constant, Attention::gcn,
                                     Attention::gatv2, Attention::dot};

struct StepResult {
  float loss;
  std::vector<float> gradients;
};

StepResult first_step(const Dataset& data, const TrainOptions& options) {
  const Job job(data, options);
  Session session(job);
  session.start(options.seed);
  session.enqueue_steps(1);
  return {session.look().train_loss, flatten(session.gradients())};
}

class Stepped : public DeviceTest {
 protected:
  TrainOptions options_for(const Dataset& data, int epochs = 3) const {
    TrainOptions options{.recipe = general_recipe(data), .seed = 3, .execution = {GetParam()}};
    options.recipe.blocks = {.depth = 2, .heads = 2, .width = 6};
    options.recipe.epochs = epochs;
    return options;
  }
  TrainOptions without_dropout(const Dataset& data) const {
    TrainOptions options = options_for(data, 1);
    options.recipe.input_dropout = options.recipe.block_dropout = 0;
    return options;
  }

  /// The gradient against the loss's slope along it.
  static void expect_true_gradient(const Dataset& data, TrainOptions options) {
    const Job job(data, options);
    const StepResult here = first_step(data, options);
    double squares = 0;
    for (const float slope : here.gradients) squares += slope * slope;
    const double step = 1e-4 / std::sqrt(squares);  // A longer one crosses the kinks of ReLUs.
    const auto loss_at = [&](double distance) {
      Tensors moved = job.first_tensors(options.seed);
      for (auto slope = here.gradients.begin(); std::vector<float> & tensor : moved) {
        for (float& value : tensor) value += static_cast<float>(distance * *slope++);
      }
      options.initial = job.model_with(moved);
      return first_step(data, options).loss;
    };
    EXPECT_NEAR((loss_at(step) - loss_at(-step)) / (2 * step * squares), 1, 0.005);
  }

  /// Stops after `steps`, and goes on from there with other threads and no capture.
  void expect_resumes(const Dataset& data, TrainOptions options, int steps) const {
    const TrainResult whole = train(data, options);
    const Job job(data, options);
    Session session(job);
    session.start(options.seed);
    session.enqueue_steps(steps);
    const Snapshot snapshot = session.snapshot();
    save_checkpoint({.options = options,
                     .model = job.model_with(snapshot.best),
                     .scaling = job.scaling,
                     .data_checksum = checksum(data),
                     .snapshot = snapshot},
                    folder / "run");
    options = resume_options(folder / "run");
    options.eager = true;
    options.execution.threads = 3;
    const TrainResult resumed = train(data, options);
    EXPECT_TRUE(resumed.runs[0].history == whole.runs[0].history);
    EXPECT_TRUE(same_bits(flatten(resumed.model), flatten(whole.model)));
  }

  const TemporaryFolder folder;
};

TEST_P(Stepped, AFanOutAboveEveryDegreeGivesTheWholeGraphsLossAndGradients) {
  const Dataset data = with_weights(make_toy({.nodes = 90, .edges = 130}));
  const auto expect_same = [&](TrainOptions options, std::size_t layers) {
    const StepResult whole = first_step(data, options);
    options.recipe.fanout.assign(layers, 50);
    const StepResult sampled = first_step(data, options);
    EXPECT_NEAR(sampled.loss, whole.loss, 1e-5);
    EXPECT_LE(relative_error(sampled.gradients, whole.gradients), 1e-5);
  };
  for (const Attention attention : kEveryAttention) {
    SCOPED_TRACE(static_cast<int>(attention));
    TrainOptions options = without_dropout(data);
    options.recipe.attention = attention;
    options.recipe.preprocessing.directed = attention == Attention::gatv2;
    if (attention == Attention::dot)
      options.recipe.preprocessing.normalization = Normalization::standard;
    if (attention == Attention::constant) options.execution.projection = Projection::sparse;
    expect_same(options, 2);
  }
  expect_same({.recipe = {.hidden = {4, 4},
                          .heads = {2, 2, 3},
                          .residual = true,
                          .input_dropout = 0,
                          .attention_dropout = 0,
                          .feature_dropout = 0},
               .execution = {GetParam(), Projection::sparse, Kernels::staged}},
              3);
}

TEST_P(Stepped, SamplesResumeWithinAnEpoch) {
  const Dataset data = make_toy({.nodes = 100, .edges = 400, .task = Task::regression});
  TrainOptions options = options_for(data);
  options.recipe.fanout = {3, 2};
  options.recipe.batch_size = 7;
  options.recipe.blocks->label_inputs = true;
  options.execution.half_features = true;
  expect_resumes(data, options, 4);
}

TEST_P(Stepped, SixteenBitFeaturesChangeTheLossByTheirRounding) {
  const Dataset data = make_toy();
  TrainOptions options = without_dropout(data);
  options.recipe.fanout = {3, 3};
  options.recipe.preprocessing.normalization = Normalization::standard;
  const float full = first_step(data, options).loss;
  options.execution.half_features = true;
  const float half = first_step(data, options).loss;
  EXPECT_NE(half, full);
  EXPECT_NEAR(half, full, 0x1p-9);
}

TEST_P(Stepped, SlicesPredictWhatOnePassDoes) {
  const Dataset data = with_weights(make_toy({.nodes = 70, .edges = 300}));
  std::vector<TrainOptions> kinds(3, options_for(data, 0));
  kinds[0].recipe.preprocessing.normalization = Normalization::standard;
  kinds[0].recipe.blocks->label_inputs = true;
  kinds[1].recipe.attention = Attention::gatv2;
  kinds[2].recipe = {.hidden = {4}, .heads = {1, 2}, .attention = Attention::gcn, .epochs = 0};
  for (const TrainOptions& options : kinds) {
    const Model model = train(data, options).model;
    const PredictOptions wanted{.execution = options.execution, .embeddings = true};
    const Prediction whole = predict(model, data, wanted);
    const Network network = network_of(model);
    const Problem problem(data, model, options.execution, InputUse::gathered);
    Prediction sliced;
    const auto engine = open_engine(options.execution, sliced.device);
    const auto parameters =
        engine->upload(network.tensors.flatten(tensors_of(model, network.tensors)));
    infer_in_slices({*engine, problem, network, wanted, {.parameters = parameters.data()}, 64},
                    sliced);
    EXPECT_LE(relative_error(sliced.logits, whole.logits), 1e-5);
    EXPECT_LE(relative_error(sliced.embeddings, whole.embeddings), 1e-5);
  }
}

TEST_P(Stepped, BatchesOfGraphsAddUpToTheWholeSetsLoss) {
  // A graph of one node, one with no edge, and one a thousand times the size of others.
  for (const Task task : {Task::classes, Task::multilabel, Task::regression}) {
    const Dataset data =
        make_graphs({1, 2, 7, task == Task::classes ? 3000 : 40, 3, 5, 3, 4, 2, 6, 3, 3}, task);
    TrainOptions options = without_dropout(data);
    options.recipe.learning_rate = 0;
    options.recipe.batch_size = 3;
    options.recipe.pooling = task == Task::classes ? Pooling::attention : Pooling::mean_and_sum;
    const TrainResult result = train(data, options);
    const Prediction prediction = predict(result.model, data, {options.execution});
    const EpochRecord& epoch = result.runs[0].history.at(0);
    EXPECT_NEAR(epoch.train_loss / prediction.train->loss, 1, 1e-5);
    EXPECT_NEAR(epoch.val_loss / prediction.validation->loss, 1, 1e-5);
    EXPECT_EQ(result.runs[0].test->nodes, 3);
    if (task != Task::classes) continue;
    EXPECT_FLOAT_EQ(prediction.pooling_weights.at(0), 1);
    EXPECT_NEAR(
        std::accumulate(prediction.pooling_weights.begin(), prediction.pooling_weights.end(), 0.0),
        12, 1e-4);
  }
}

TEST_P(Stepped, GraphsHaveTrueGradientsAndResume) {
  const Dataset data = with_weights(make_graphs({4, 1, 9, 6, 3, 12, 5, 7, 2, 8, 4, 6, 11, 3}));
  TrainOptions options = options_for(data);
  options.recipe.batch_size = 3;
  for (const Pooling pooling :
       {Pooling::mean_and_sum, Pooling::mean, Pooling::sum, Pooling::attention}) {
    options.recipe.pooling = pooling;
    options.recipe.attention = kEveryAttention[(static_cast<std::size_t>(pooling) + 2) % 5];
    expect_true_gradient(data, options);
  }
  expect_resumes(data, options, 4);
}

TEST_P(Stepped, LinksHaveTrueGradientsAndResume) {
  const Dataset data = as_links(with_weights(make_toy({.nodes = 50, .edges = 160})));
  TrainOptions options = options_for(data);
  ASSERT_TRUE(options.recipe.preprocessing.node_vectors);
  expect_true_gradient(data, options);
  expect_resumes(data, options, 2);
  options.recipe.preprocessing.directed = true;
  options.recipe.attention = Attention::dot;
  options.recipe.fanout = {3, 3};
  options.recipe.batch_size = 50;
  options.recipe.epochs = 2;
  expect_true_gradient(data, options);
  expect_resumes(data, options, 4);
}

TEST_P(Stepped, AStepsLinksCarryNoMessageAndItsOtherPairsAreNoLinks) {
  const Dataset data = as_links(make_toy({.nodes = 30, .edges = 150}));
  const Links trained = Links(data, false).only(Split::train);
  for (const std::vector<Index>& fanout :
       {std::vector<Index>(), {kAllNeighbours, kAllNeighbours}}) {
    TrainOptions options = options_for(data);
    options.recipe.fanout = fanout;
    options.recipe.batch_size = 20;
    const Job job(data, options);
    Engine& engine = *job.engine;
    const auto state = engine.upload(std::vector{RunState{.seed = 1}});
    BatchBuilder sizing(engine, nullptr);
    job.supply->feed(sizing, Purpose::train, nullptr);
    const auto memory = engine.allocate<std::byte>(sizing.bytes());
    const auto workspace = engine.allocate<std::byte>(sizing.workspace_bytes());
    BatchBuilder builder(engine, memory.data());
    const BatchView batch = job.supply->feed(builder, Purpose::train, state.data()).batch;
    EdgeList list;
    std::vector<Index> nodes = in_order(data.nodes());
    for (const Operation& op : builder.operations()) {
      engine.enqueue(op, workspace.data());
      if (const auto* visible = std::get_if<ListVisible>(&op)) list = visible->list;
      if (const auto* listed = std::get_if<ListEdges>(&op);
          listed != nullptr && list.offsets == nullptr)
        list = listed->list;
      if (const auto* numbered = std::get_if<NumberNodes>(&op))
        nodes = engine.download(numbered->nodes, engine.download(numbered->rows_after, 1).front());
    }

    const auto link_of = [&](Index one, Index other) {
      return trained.table().find(nodes.at(one), nodes.at(other));
    };
    const auto ends = engine.download(batch.pair_ends, 2 * static_cast<std::size_t>(batch.pairs));
    const auto labels = engine.download(batch.loss.scored.labels, batch.pairs);
    std::set<Index> predicted, carried;
    for (std::size_t pair = 0; pair < labels.size(); ++pair) {
      const Index link = link_of(ends[2 * pair], ends[2 * pair + 1]);
      if (labels[pair] == 1) predicted.insert(link);
      EXPECT_TRUE(labels[pair] < 0 || (link >= 0) == (labels[pair] == 1));
    }
    EXPECT_GE(2 * std::ssize(predicted), batch.pairs - 2);
    const Index edges = engine.download(batch.layers[0].live_edges, 1).front();
    const auto sources = engine.download(list.sources, edges),
               targets = engine.download(list.targets, edges);
    for (Index edge = 0; edge < edges; ++edge)
      carried.insert(link_of(sources[edge], targets[edge]));
    EXPECT_FALSE(carried.contains(-1));
    EXPECT_TRUE(
        std::ranges::none_of(predicted, [&](Index link) { return carried.contains(link); }));
    EXPECT_EQ(edges, 2 * (trained.size() - std::ssize(predicted)));
  }
}

TEST_P(Stepped, HeldOutEdgesChangeNoBitOfTheModel) {
  Dataset data = as_links(with_weights(make_toy({.nodes = 50, .edges = 160})));
  TrainOptions options = options_for(data, 1);
  options.recipe.preprocessing.directed = true;
  options.recipe.preprocessing.hops = 2;
  const Model before = train(data, options).model;
  const auto vectors = [&] {
    return predict(before, data, {.execution = options.execution, .embeddings = true}).embeddings;
  };
  const std::vector<float> first = vectors();
  const Links links(data, true);
  for (Index node = 1; node < data.nodes(); ++node) {
    // A new link, or the reverse of one that is held out, which is marked for training in vain.
    const Index link = links.table().find(0, node);
    if (link >= 0 && links.split[link] == Split::train) continue;
    data.edges.sources.push_back(node);
    data.edges.targets.push_back(0);
    data.edge_split.push_back(link >= 0 ? Split::train : Split::test);
    data.edge_features.values.push_back(1e4);
  }
  EXPECT_TRUE(same_bits(flatten(train(data, options).model), flatten(before)));
  EXPECT_TRUE(same_bits(vectors(), first));
}

TEST_P(Stepped, SuggestionsAreTheBestPairsThatAreNoEdges) {
  for (const int kind : {0, 1, 2}) {
    Dataset data = as_links(make_toy({.nodes = 24, .edges = 60}));
    for (Index node = 0; kind == 2 && node < 24; ++node)
      data.sides.push_back(node < 10 ? Side::source : Side::target);
    for (std::size_t edge = 0; kind == 2 && edge < 60; ++edge) {
      data.edges.sources[edge] %= 10;
      data.edges.targets[edge] = 10 + data.edges.targets[edge] % 14;
    }
    TrainOptions options = options_for(data, 1);
    options.recipe.preprocessing.directed = kind == 1;
    save_model(train(data, options).model, folder / "links");
    const Model model = load_model(folder / "links");
    EXPECT_EQ(model.readout.two_vectors, kind > 0);
    PredictOptions wanted{.execution = options.execution, .top = 12};
    for (Index pair = 0; pair < 24 * 24; ++pair) {
      wanted.pairs.sources.push_back(pair / 24);
      wanted.pairs.targets.push_back(pair % 24);
    }
    const Prediction prediction = predict(model, data, wanted);
    const AdjacencyLists into = to_adjacency_lists(data.edges);
    const auto edge = [&](Index from, Index to) { return std::ranges::count(into[to], from) > 0; };
    for (Index node = 0; node < 24; ++node) {
      const auto logit = [&](Index other) { return prediction.pair_logits[node * 24 + other]; };
      EXPECT_EQ(std::isinf(logit(node)), kind == 2);
      std::vector<Index> best = in_order(24);
      std::erase_if(best, [&](Index other) {
        return other == node || edge(node, other) || (kind != 1 && edge(other, node)) ||
               (kind == 2 && data.sides[other] == data.sides[node]);
      });
      std::ranges::sort(best, std::greater(), logit);
      best.resize(12, -1);
      EXPECT_EQ(rows_of(prediction.top_nodes, 12, {&node, 1}), best) << kind << ' ' << node;
      EXPECT_NEAR(prediction.top_logits[node * std::size_t{12}], logit(best[0]), 1e-5);
    }
  }
}

TEST_P(Stepped, PairsAndSuggestionsStayWithinAGraph) {
  const Dataset data = as_links(make_toy({.nodes = 60, .edges = 150, .graphs = 4}));
  const Coo judged = judged_pairs(data, false, Split::test).pairs;
  for (std::size_t pair = 0; pair < judged.sources.size(); ++pair)
    EXPECT_EQ(judged.sources[pair] % 4, judged.targets[pair] % 4);
  const TrainOptions options = options_for(data, 1);
  const Prediction prediction =
      predict(train(data, options).model, data, {.execution = options.execution, .top = 20});
  const Links links(data, false);
  for (Index node = 0; node < 60; ++node) {
    std::vector<Index> open = in_order(60),
                       suggested = rows_of(prediction.top_nodes, 20, {&node, 1});
    std::erase_if(open, [&](Index other) {
      return other == node || other % 4 != node % 4 || links.table().find(node, other) >= 0;
    });
    open.resize(20, -1);
    EXPECT_TRUE(std::ranges::is_permutation(suggested, open)) << node;
  }
}

TEST_P(Stepped, ASideThatOnlyAHeldOutEdgeTellsChangesNoBit) {
  Dataset data = as_links(make_toy({.nodes = 25, .edges = 60}));
  for (Index node = 0; node < 25; ++node)
    data.sides.push_back(node < 10 ? Side::source : Side::target);
  for (std::size_t edge = 0; edge < 60; ++edge) {
    data.edges.sources[edge] %= 10;
    data.edges.targets[edge] = 10 + data.edges.targets[edge] % 14;
  }
  data.sides[24] = Side::none;
  const Model before = train(data, options_for(data, 1)).model;
  data.sides[24] = Side::target;
  data.edges.sources.push_back(0);
  data.edges.targets.push_back(24);
  data.edge_split.push_back(Split::test);
  EXPECT_TRUE(same_bits(flatten(train(data, options_for(data, 1)).model), flatten(before)));
}

TEST_P(Stepped, WhatCannotApplyIsRefused) {
  const Dataset nodes = make_toy(), graphs = make_graphs({3, 4, 5, 6}), links = as_links(nodes);
  TrainOptions options = options_for(nodes);
  options.recipe.fanout = {5};
  EXPECT_ERROR(train(nodes, options), "needs 2 numbers, not 1");
  options.recipe.fanout = {5, 0};
  EXPECT_ERROR(train(nodes, options), "a fan-out must be at least 1");
  options.recipe.fanout = {5, 5};
  EXPECT_ERROR(train(graphs, options), "no fan-out");
  EXPECT_ERROR(train(links, options), "cannot read the degree");
  EXPECT_ERROR(train(graphs, {}), "only the general recipe");
  const Model model = train(nodes, options_for(nodes, 0)).model;
  EXPECT_ERROR(predict(model, links), "predicts nodes, but the data was read for links");
  EXPECT_ERROR(predict(model, nodes, {.top = 3}), "only a model of links");
  const Model of_links = train(links, options_for(links, 0)).model;
  EXPECT_ERROR(predict(of_links, links, {.pairs = {0, {0}, {40}}}), "40");
}

CUGAT_ON_EACH_DEVICE(Stepped);

TEST(Steps, AFallBackOnSamplingIsAtMostThreeDeepUnlessTheDepthWasChosen) {
  const Dataset sparse = make_toy({.nodes = 3000, .edges = 2000});
  TrainOptions usual{.recipe = general_recipe(sparse)}, chosen = usual;
  ASSERT_EQ(usual.recipe.blocks->depth, 6);
  chosen.recipe.blocks->depth = 4;
  ASSERT_TRUE(fall_back_on_sampling(usual, sparse) && fall_back_on_sampling(chosen, sparse));
  EXPECT_EQ(usual.recipe.fanout, (std::vector{10, 10, 5}));
  EXPECT_EQ(chosen.recipe.fanout, (std::vector{10, 10, 5, 5}));
}

TEST(Steps, GraphsThatArePredictedInPartsGetWhatTheyGetAlone) {
  const Dataset data = make_graphs({70000, 70000, 5, 9});
  TrainOptions options{.recipe = general_recipe(data), .execution = {Device::cpu}};
  options.recipe.blocks = {.depth = 1, .heads = 1, .width = 8};
  options.recipe.epochs = 0;
  const Model model = train(data, options).model;
  const Prediction all = predict(model, data, {.execution = options.execution, .attention = true});
  EXPECT_EQ(all.graph.nodes(), data.nodes());
  EXPECT_EQ(all.attention[0].size(), all.graph.sources.size());
  EXPECT_GT(all.graph.sources.back(), 140004);

  Dataset last = make_graphs({5, 9});
  last.features.values.assign(data.features.values.end() - std::ssize(last.features.values),
                              data.features.values.end());
  last.edges = {14,
                {data.edges.sources.end() - 12, data.edges.sources.end()},
                {data.edges.targets.end() - 12, data.edges.targets.end()}};
  for (Index& node : last.edges.sources) node -= 140000;
  for (Index& node : last.edges.targets) node -= 140000;
  EXPECT_LE(relative_error(predict(model, last, {options.execution}).logits,
                           std::span(all.logits).last(6)),
            1e-5);
}

TEST(LinkMetrics, ALinkThatTiesTakesEachPlaceAlike) {
  // The links rank first; first, second or third; and after all ten unlinked pairs.
  const std::vector<float> scores{9, 5, 0, 5, 5, 1, 1, 1, 1, 1, 1, 1, 1};
  const Metrics metrics = rank_metrics(scores, 3);
  EXPECT_DOUBLE_EQ(*metrics.mrr, (1 + (1 + 1.0 / 2 + 1.0 / 3) / 3 + 1.0 / 11) / 3);
  EXPECT_DOUBLE_EQ(*metrics.roc_auc, (10 + 9) / 30.0);
  EXPECT_EQ(metrics.hits.size(), 1);
  EXPECT_DOUBLE_EQ(metrics.hits.at(10), 2.0 / 3);
}

TEST(LinkBaselines, CountThePathsOverTrainingEdges) {
  for (const bool two_sided : {false, true}) {
    Dataset data = as_links(make_toy({.nodes = 30, .edges = 140}));
    for (Index node = 0; two_sided && node < 30; ++node)
      data.sides.push_back(node < 15 ? Side::source : Side::target);
    for (std::size_t edge = 0; two_sided && edge < 140; ++edge) {
      data.edges.sources[edge] %= 15;
      data.edges.targets[edge] = 15 + data.edges.targets[edge] % 15;
    }
    const Links trained = Links(data, false).only(Split::train);
    const auto linked = [&](Index one, Index other) {
      return trained.table().find(one, other) >= 0;
    };
    const auto rarity = [&](Index node) {
      return 1 / std::log(std::ranges::count_if(in_order(30),
                                                [&](Index other) { return linked(node, other); }));
    };
    const JudgedPairs judged = judged_pairs(data, false, Split::test);
    std::vector<float> counts, weights;
    for (std::size_t pair = 0; pair < judged.pairs.sources.size(); ++pair) {
      double count = 0, weight = 0;
      for (Index path = 0; path < 30 * 30; ++path) {
        const Index first = path / 30, last = path % 30;
        if (!linked(judged.pairs.sources[pair], first) ||
            !linked(last, judged.pairs.targets[pair]) ||
            !(two_sided ? linked(first, last) : first == last))
          continue;
        ++count;
        weight += rarity(first) * (two_sided ? rarity(last) : 1);
      }
      counts.push_back(static_cast<float>(count));
      weights.push_back(static_cast<float>(weight));
    }
    const LinkBaselines found = *link_baselines(data, false);
    EXPECT_EQ(found.common_neighbours.mrr, rank_metrics(counts, judged.links).mrr);
    EXPECT_EQ(found.adamic_adar.mrr, rank_metrics(weights, judged.links).mrr);
  }
}

}  // namespace
}  // namespace cugat::test
