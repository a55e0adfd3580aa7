// Models of links, their figures and their heuristics.
#include <algorithm>
#include <set>

#include "host/model/preprocess/matching.h"
#include "host/tasks/links/evaluation_lists.h"
#include "host/tasks/links/evaluation_pairs.h"
#include "host/tasks/prediction_task.h"
#include "tests/model/stepped.h"

namespace cugat::test {
namespace {

constexpr std::array kEveryDecoder{Decoder::dot, Decoder::walks, Decoder::both};

class LinkModels : public Stepped {
 protected:
  TrainOptions with_decoder(const Dataset& data, Decoder decoder, int epochs = 1) const {
    TrainOptions options = options_for(data);
    task_for(data)->suit_decoder(options.recipe, decoder);
    options.recipe.epochs = epochs;
    options.recipe.hidden_links = 0.4F;
    options.recipe.warm_up = 0;
    return options;
  }
};

/// The held-out edges are the newest.
Dataset with_times(Dataset data) {
  const auto edges = static_cast<Index>(data.edge_split.size());
  for (Index edge = 0; edge < edges; ++edge)
    data.edge_times.push_back(edge - edge % 3 + edges * static_cast<Index>(data.edge_split[edge]));
  return data;
}

TEST_P(LinkModels, TheDotDecoderHasTrueGradientsAndResumes) {
  const Dataset data = as_links(with_weights(make_toy({.nodes = 50, .edges = 160})));
  TrainOptions options = with_decoder(data, Decoder::dot, 3);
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

TEST_P(LinkModels, ARankerResumesWithinAnEpoch) {
  const Dataset data = as_links(make_toy({.nodes = 30, .edges = 90}));
  TrainOptions options = with_decoder(data, Decoder::both, 2);
  options.recipe.warm_up = 1;
  expect_resumes(data, options, 4);
  options.recipe.fanout = {3, 3};
  options.recipe.batch_size = 40;
  expect_resumes(with_times(data), options, 3);
}

TEST_P(LinkModels, AnEpochIsJudgedAsTheTestJudgesItsModel) {
  Dataset data = as_links(make_toy({.nodes = 60, .edges = 200}));
  for (const Dataset& each : {data, with_times(with_sides(data, 15, 45))}) {
    const cugat::Run run = train(each, with_decoder(each, Decoder::both)).runs.front();
    EXPECT_NEAR(run.history[0].val_recall, run.validation->recall.at(20), 1e-6);
    EXPECT_NEAR(run.history[0].val_ndcg, *run.validation->ndcg, 1e-6);
    EXPECT_NEAR(run.history[0].val_roc_auc, *run.validation->roc_auc, 1e-6);
    EXPECT_NEAR(run.history[0].val_loss, run.validation->loss, 1e-5);
  }
}

TEST_P(LinkModels, AStepsLinksCarryNoMessageAndItsOtherPairsAreNoLinks) {
  const Dataset data = as_links(make_toy({.nodes = 30, .edges = 150}));
  const Links trained = Links(data, false).only(Split::train);
  for (const std::vector<Index>& fanout :
       {std::vector<Index>(), {kAllNeighbours, kAllNeighbours}}) {
    TrainOptions options = with_decoder(data, Decoder::dot);
    options.recipe.fanout = fanout;
    options.recipe.batch_size = 20;
    const Job job(data, options);
    Engine& engine = *job.engine;
    const auto state = engine.upload(std::vector{RunState{.seed = 1}});
    BatchBuilder sizing(engine, nullptr);
    job.batches->batch(sizing, {});
    const auto memory = engine.allocate<std::byte>(sizing.bytes());
    const auto workspace = engine.allocate<std::byte>(sizing.workspace_bytes());
    BatchBuilder builder(engine, memory.data());
    const BatchView batch = job.batches->batch(builder, {.state = state.data()});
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

TEST_P(LinkModels, ALaterRepeatOfATrainingLinkChangesNoBit) {
  Dataset data = with_times(as_links(with_weights(make_toy({.nodes = 30, .edges = 90}))));
  TrainOptions options = with_decoder(data, Decoder::both);
  options.recipe.preprocessing.directed = true;
  const TrainResult before = train(data, options);
  add_edge(data.edges, data.edges.targets[0], data.edges.sources[0]);
  data.edge_split.push_back(Split::none);
  data.edge_times.push_back(1e6);
  data.edge_features.values.push_back(1e4);
  const TrainResult after = train(data, options);
  EXPECT_TRUE(same_bits(flatten(after.model), flatten(before.model)));
  EXPECT_EQ(after.runs[0].test->loss, before.runs[0].test->loss);
}

TEST_P(LinkModels, HeldOutEdgesChangeNoBitOfTheModel) {
  Dataset data = as_links(with_weights(make_toy({.nodes = 50, .edges = 160})));
  TrainOptions options = options_for(data, 1);
  options.recipe.preprocessing.directed = true;
  options.recipe.preprocessing.hops = 2;
  const Model before = train(data, options).model;
  const auto vectors = [&] {
    Prediction prediction = predict(
        before, data,
        {.execution = options.execution, .embeddings = true, .pairs = {50, {0, 0, 7}, {1, 2, 0}}});
    extend(prediction.embeddings, prediction.pair_logits);
    return prediction.embeddings;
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

TEST_P(LinkModels, SuggestionsAreTheBestPairsThatAreNoEdges) {
  for (const int trial : {0, 1, 2, 4, 5, 6}) {
    const int kind = trial % 4;
    const Decoder decoder = kEveryDecoder[trial < 4 ? 0 : trial == 4 ? 1 : 2];
    Dataset data = as_links(make_toy({.nodes = 24, .edges = 60}));
    if (kind == 2) data = with_sides(std::move(data), 10, 14);
    TrainOptions options = with_decoder(data, decoder);
    options.recipe.bidirectional = kind == 1;
    save_model(train(data, options).model, folder / "links");
    const Model model = load_model(folder / "links");
    EXPECT_EQ(model.readout.two_vectors, kind > 0);
    PredictOptions wanted{.execution = options.execution, .top = 12};
    if (kind == 2) wanted.top_for = in_order(24);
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
        return other == node || edge(node, other) ||
               ((kind != 1 || decoder != Decoder::dot) && edge(other, node)) ||
               (kind == 2 && data.sides[other] == data.sides[node]);
      });
      std::ranges::sort(best, std::greater(), logit);
      // Nodes with the same neighbours tie, and walks from the two ends round differently.
      std::vector<Index> listed = rows_of(prediction.top_nodes, 12, {&node, 1});
      std::erase(listed, -1);
      ASSERT_EQ(std::set(listed.begin(), listed.end()).size(),
                std::min<std::size_t>(best.size(), 12));
      for (std::size_t rank = 0; rank < listed.size(); ++rank) {
        EXPECT_EQ(std::ranges::count(best, listed[rank]), 1) << trial << ' ' << node;
        EXPECT_NEAR(logit(listed[rank]), logit(best[rank]), 1e-5) << trial << ' ' << node;
        EXPECT_NEAR(prediction.top_logits[node * std::size_t{12} + rank], logit(best[rank]), 1e-5);
      }
    }
  }
}

TEST_P(LinkModels, PairsAndSuggestionsStayWithinAGraph) {
  const Dataset data = as_links(make_toy({.nodes = 60, .edges = 150, .graphs = 4}));
  const Coo held_out = EvaluationPairs(data, Links(data, false), true).seen(Split::test).pairs;
  for (std::size_t pair = 0; pair < held_out.sources.size(); ++pair)
    EXPECT_EQ(held_out.sources[pair] % 4, held_out.targets[pair] % 4);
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

TEST_P(LinkModels, ASideThatOnlyAHeldOutEdgeTellsChangesNoBit) {
  Dataset data = as_links(make_toy({.nodes = 25, .edges = 60}));
  data = with_sides(std::move(data), 10, 14);
  const Model before = train(data, options_for(data, 1)).model;
  data.sides[24] = Side::target;
  data.edges.sources.push_back(0);
  data.edges.targets.push_back(24);
  data.edge_split.push_back(Split::test);
  EXPECT_TRUE(same_bits(flatten(train(data, options_for(data, 1)).model), flatten(before)));
}

CUGAT_ON_EACH_DEVICE(LinkModels);

TEST(LinkMetrics, ALinkThatTiesTakesEachPlaceAlike) {
  // The links rank first; first, second or third; and after all ten unlinked pairs.
  const std::vector<float> scores{9, 5, 0, 5, 5, 1, 1, 1, 1, 1, 1, 1, 1};
  const Metrics metrics = rank_metrics(scores, 3);
  EXPECT_DOUBLE_EQ(*metrics.mrr, (1 + (1 + 1.0 / 2 + 1.0 / 3) / 3 + 1.0 / 11) / 3);
  EXPECT_DOUBLE_EQ(*metrics.roc_auc, (10 + 9) / 30.0);
  EXPECT_EQ(metrics.hits.size(), 1);
  EXPECT_DOUBLE_EQ(metrics.hits.at(10), 2.0 / 3);
}

TEST(LinkMetrics, ListsLeaveOutEarlierLinksAndMissThoseToUnseenNodes) {
  // Node 0 has a training link to 1, a validation link to 2, and test links to 3 and to unseen 5.
  Dataset data{.edges = {6, {0, 0, 0, 0, 2, 3}, {1, 2, 3, 5, 4, 4}}, .level = Level::links};
  data.edge_split = {Split::train, Split::validation, Split::test,
                     Split::test,  Split::train,      Split::train};
  const Links links(data, false);
  const EvaluationLists judged(data, links, Split::test, true);
  ASSERT_EQ(judged.nodes, (std::vector<Index>{0, 3}));
  EXPECT_EQ(judged.barred.nodes, (std::vector<Index>{1, 2, 4}));
  EXPECT_EQ(EvaluationLists(data, links, Split::test, false).nodes, std::vector<Index>{5});
  EXPECT_EQ(EvaluationLists(data, links, Split::validation, true).barred.nodes,
            (std::vector<Index>{1, 4}));

  std::vector<Index> lists(std::size_t{2} * EvaluationLists::kRanks, -1);
  lists[0] = 4, lists[1] = 3, lists[EvaluationLists::kRanks] = 0;
  Metrics metrics;
  judged.judge(lists, metrics);
  EXPECT_DOUBLE_EQ(metrics.recall.at(1), (0 + 1) / 2.0);
  EXPECT_DOUBLE_EQ(metrics.recall.at(20), (0.5 + 1) / 2);
  const double second = 1 / std::log2(3.0);
  EXPECT_NEAR(*metrics.ndcg, (second / (1 + second) + 1) / 2, 1e-6);
}

TEST(LinkBaselines, CountThePathsOverTrainingEdges) {
  for (const bool two_sided : {false, true}) {
    Dataset data = as_links(make_toy({.nodes = 30, .edges = 140}));
    if (two_sided) data = with_sides(std::move(data), 15, 15);
    const Links trained = Links(data, false).only(Split::train);
    const auto linked = [&](Index one, Index other) {
      return trained.table().find(one, other) >= 0;
    };
    const auto rarity = [&](Index node) {
      return 1 / std::log(std::ranges::count_if(in_order(30),
                                                [&](Index other) { return linked(node, other); }));
    };
    const Links links(data, false);
    const LabelledPairs held_out = EvaluationPairs(data, links, true).seen(Split::test);
    std::vector<float> counts, weights;
    for (std::size_t pair = 0; pair < held_out.pairs.sources.size(); ++pair) {
      double count = 0, weight = 0;
      for (Index path = 0; path < 30 * 30; ++path) {
        const Index first = path / 30, last = path % 30;
        if (!linked(held_out.pairs.sources[pair], first) ||
            !linked(last, held_out.pairs.targets[pair]) ||
            !(two_sided ? linked(first, last) : first == last))
          continue;
        ++count;
        weight += rarity(first) * (two_sided ? rarity(last) : 1);
      }
      counts.push_back(static_cast<float>(count));
      weights.push_back(static_cast<float>(weight));
    }
    const std::vector<Baseline> found = task_for(data)->heuristics({});
    EXPECT_EQ(found.at(0).metrics.mrr, rank_metrics(counts, held_out.links).mrr);
    EXPECT_EQ(found.at(1).metrics.mrr, rank_metrics(weights, held_out.links).mrr);
  }
}

}  // namespace
}  // namespace cugat::test
