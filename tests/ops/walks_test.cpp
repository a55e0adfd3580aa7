// What a ranker of links measures of its graph: counts, walks and the features of pairs.
#include <algorithm>
#include <numeric>

#include "host/model/lists.h"
#include "host/tasks/links/link_graph.h"
#include "kernels/base/graph/node_order.h"
#include "tests/ops/engine_test.h"
#include "tests/ops/link_reference.h"

namespace cugat::test {
namespace {

/// Random links with many ties in time. Node 0 is a hub, and the last node has no link.
Dataset random_links(Index nodes, Index first_target, Index edges) {
  Dataset data{.edges = {nodes}, .level = Level::links};
  std::mt19937 random(nodes);
  const auto below = [&](Index limit) { return static_cast<Index>(random() % limit); };
  for (Index edge = 0; edge < edges; ++edge) {
    data.edges.sources.push_back(
        edge % 4 == 0 ? 0 : below(first_target > 0 ? first_target : nodes - 1));
    data.edges.targets.push_back(first_target + below(nodes - 1 - first_target));
    data.edge_times.push_back(below(edges / 4));
  }
  data.edge_split.assign(edges, Split::train);
  if (first_target == 0) return data;
  data.sides.assign(first_target, Side::source);
  data.sides.resize(nodes - 1, Side::target);
  data.sides.push_back(Side::none);
  return data;
}

class LinkWalks : public EngineTest {
 protected:
  static constexpr Index kQueries = 24, kVectorWidth = 40, kGroup = 5;

  /// A graph in which each node is its own place, after its operations have run.
  struct Walked {
    LinkGraph graph;
    LinkReference reference;
    LinkGraph::Measured measured;
    std::vector<Index> queries;
    Walks walks;
  };

  /// With `hides`, as in a step that predicts a fifth of the links.
  Walked walk(const Dataset& data, const PairLayout& layout, bool hides, bool from_targets) {
    const Links links(data, false);
    const std::vector<Index> order = training_order(links, layout.timed),
                             positions = places_in(order);
    LinkGraph graph(engine(), links, order, layout.timed);
    EXPECT_EQ(graph.node_at, in_order(data.nodes()));
    const Index groups = ceil_div(links.size(), kGroup);
    const BatchRange range{7, 8, 3 * groups / 5, groups / 5};
    std::vector<bool> hidden(groups);
    for (Index at = range.first; hides && at < (layout.timed ? groups : range.first + range.count);
         ++at) {
      hidden[layout.timed ? at : Shuffle(range.order_seed, groups).item_at(at)] = true;
    }
    std::vector<LinkReference::Link> visible;
    std::vector<Index> ends(StepEnds::kKinds * data.nodes() + 1);
    links.for_each([&](Index low, Index high, Index link) {
      if (!hidden[positions[link] / kGroup])
        return visible.push_back({low, high, links.times[link]});
      ++ends[StepEnds::key(low, positions[link] % kGroup == 0, 0) + 1];
      ++ends[StepEnds::key(high, positions[link] % kGroup == 0, 1) + 1];
    });
    std::partial_sum(ends.begin(), ends.end(), ends.begin());

    LinkRows rows = graph.rows();
    StepEnds step;
    if (hides) {
      std::vector<Index> of_entries = rows_of(positions, 1, graph.links_of_entries(links));
      for (Index& position : of_entries) position /= kGroup;
      rows.hidden = {put(of_entries), groups, put(std::vector{range}),
                     layout.timed ? range.count : 0};
      rows.group = kGroup;
      step = {put(ends)};
    }
    const auto [begin, end] = from_targets ? graph.targets : graph.sources;
    std::vector<Index> queries{data.nodes() - 1};
    for (Index at = 0; at + 1 < kQueries; ++at) queries.push_back(begin + at % (end - begin));
    const Index* on_device = put(queries);

    LinkGraph::Measured measured;
    Walks walks;
    const auto plan = [&](std::byte* memory) {
      BatchBuilder builder(engine(), memory);
      measured = graph.measure(builder, rows, step, true);
      walks = graph.take_walks(builder, kQueries, layout.walk_steps);
      graph.walk(builder, measured, on_device, from_targets, walks);
      return builder;
    };
    memory_ = engine().upload(std::vector(plan(nullptr).bytes(), std::byte{0xFF}));
    const BatchBuilder builder = plan(memory_.data());
    for (const Operation& op : builder.operations()) run(op);
    const LinkReference reference(data.nodes(), graph.targets.begin, visible);
    return {std::move(graph), reference, measured, queries, walks};
  }

  /// The features of each query with each of `others`, and what they should be.
  std::pair<Numbers, Numbers> describe(const Walked& walked, const PairLayout& layout,
                                       bool from_targets, const std::vector<Index>& others,
                                       const float* vectors) {
    const auto pairs = static_cast<Index>(kQueries * others.size());
    const Index pitch = round_up(layout.count(), kWidthMultiple);
    const Index* queries = put(walked.queries);
    std::vector<Index> other_rows = others;
    for (Index& row : other_rows) row = std::max(row, 0);
    const DescribePairs op{.layout = layout,
                           .pairs = {pairs, kQueries, queries, nullptr, put(others), true},
                           .queries_are_targets = from_targets,
                           .rows = walked.measured.rows,
                           .measures = walked.measured.measures,
                           .walks = walked.walks,
                           .width = layout.cosine ? kVectorWidth : 0,
                           .query_vectors = {vectors, kVectorWidth, queries},
                           .other_vectors = {vectors, kVectorWidth, put(other_rows)},
                           .pitch = pitch,
                           .features = nans(std::size_t{1} * pairs * pitch)};
    run(op);

    const Numbers values = get(vectors);
    std::map<Index, LinkReference::Powers> walks;
    Numbers expected;
    for (Index pair = 0; pair < pairs; ++pair) {
      Index source = walked.queries[pair % kQueries], target = others[pair / kQueries];
      if (target >= 0) {
        if (from_targets) std::swap(source, target);
        if (!walks.contains(source))
          walks[source] = walked.reference.walks(source, layout.walk_steps);
        const double* own = &values[std::size_t{kVectorWidth} * source];
        const double cosine = std::inner_product(own, own + kVectorWidth,
                                                 &values[std::size_t{kVectorWidth} * target], 0.0);
        extend(expected, walked.reference.features(layout, source, target, walks[source], cosine));
      }
      expected.resize((pair + std::size_t{1}) * pitch);
    }
    return {get(op.features), expected};
  }

  /// Calls check(walked, layout, from_targets) for each kind of graph.
  void for_each_graph(const std::function<void(const Walked&, const PairLayout&, bool)>& check) {
    for (int kind = 0; kind < 8; ++kind) {
      const bool two_sided = kind % 2 == 1, timed = kind / 2 % 2 == 1, hides = kind < 4;
      const bool from_targets = kind == 3 || kind == 5 || kind == 6;
      SCOPED_TRACE(text("kind ", kind));
      const PairLayout layout{two_sided ? 9 : 8, two_sided, timed, !two_sided && kind != 6,
                              kind != 0};
      check(walk(random_links(70, two_sided ? 27 : 0, 260), layout, hides, from_targets), layout,
            from_targets);
    }
  }

  template <class T>
  Numbers floats_of(const T* array, std::size_t count) const {
    const auto floats =
        engine().download(reinterpret_cast<const float*>(array), count * sizeof(T) / sizeof(float));
    return {floats.begin(), floats.end()};
  }

  void TearDown() override {
    memory_ = {};
    EngineTest::TearDown();
  }

 private:
  Buffer<std::byte> memory_;
};
CUGAT_ON_EACH_DEVICE(LinkWalks);

TEST_P(LinkWalks, CountsSpectrumAndWalksAreThoseOfTheVisibleLinks) {
  for_each_graph([&](const Walked& walked, const PairLayout& layout, bool from_targets) {
    const LinkReference& reference = walked.reference;
    const LinkGraph& graph = walked.graph;
    Numbers counts, entries;
    double ends = 0;
    for (Index node = 0; node < graph.places(); ++node) {
      const double degree = reference.degree(node);
      ends += degree;
      counts.insert(counts.end(), {degree, 1 / std::log(std::max(degree, 2.0))});
      for (const double recent : reference.recent[node])
        counts.push_back(layout.timed ? recent : 0);
      for (Index entry = graph.offsets[node]; entry < graph.offsets[node + 1]; ++entry)
        entries.push_back(reference.entry(node, graph.neighbours[entry]));
    }
    const GraphMeasures& measures = walked.measured.measures;
    EXPECT_LE(relative_error(floats_of(measures.nodes, graph.places()), counts), 1e-6);
    const Numbers spectrum = floats_of(measures.spectrum, 1);
    for (int at = 0;
         const double wanted : {ends, reference.shift, reference.radius, reference.norm})
      EXPECT_NEAR(spectrum[at++] / wanted, 1, 1e-6);
    EXPECT_LE(relative_error(floats_of(walked.measured.weights, entries.size()), entries), 1e-6);

    std::vector<LinkReference::Powers> powers;
    powers.reserve(walked.queries.size());
    for (const Index query : walked.queries)
      powers.push_back(reference.walks(query, layout.walk_steps));
    for (Index step = 1; step <= layout.walk_steps; ++step) {
      const auto [begin, end] = (step % 2 == 1) == from_targets ? graph.sources : graph.targets;
      Numbers expected;
      for (Index node = begin; node < end; ++node) {
        for (const LinkReference::Powers& own : powers) expected.push_back(own[step][node]);
      }
      EXPECT_LE(relative_error(floats_of(walked.walks.row(step, begin), expected.size()), expected),
                1e-5)
          << step << " steps";
    }
  });
}

TEST_P(LinkWalks, PairsHaveTheFeaturesOfTheManual) {
  for_each_graph([&](const Walked& walked, const PairLayout& layout, bool from_targets) {
    const auto [begin, end] = from_targets ? walked.graph.sources : walked.graph.targets;
    std::vector<Index> others{-1, walked.graph.places() - 1};
    for (Index place = begin; place < end; place += 3) others.push_back(place);
    const auto [actual, expected] =
        describe(walked, layout, from_targets, others, normal(std::size_t{kVectorWidth} * 70));
    EXPECT_LE(relative_error(actual, expected), 1e-5);
  });
}

TEST_P(LinkWalks, BlendedScoresAreSumsOfWalksAndPopularity) {
  const Walked walked = walk(random_links(70, 27, 260), {5, true, true}, false, false);
  const LinkReference& reference = walked.reference;
  for (const bool recent : {false, true}) {
    const BlendWalks op{.walks = walked.walks,
                        .measures = walked.measured.measures,
                        .factors = {0, 0, 0, 2, 0, -3},
                        .popularity = 0.01F,
                        .recent = recent,
                        .first = 30,
                        .candidates = 33,
                        .scores = nans(std::size_t{33} * kQueries)};
    run(op);
    Numbers expected(std::size_t{33} * kQueries);
    for (Index query = 0; query < kQueries; ++query) {
      const LinkReference::Powers powers = reference.walks(walked.queries[query], 5);
      for (Index node = 30; node < 63; ++node) {
        const auto [first, second, third] = reference.recent[node];
        expected[(node - 30) * kQueries + query] =
            (2 * powers[3][node] - 3 * powers[5][node]) *
                std::pow(reference.degree(node) + reference.shift, 0.25) +
            0.01 * (recent ? first + second + third / 4 : reference.degree(node));
      }
    }
    expect_array(op.scores, expected, "scores");
  }
}

TEST_P(LinkWalks, TwoHubsEstimateWhatTheyShareFromEvenlySpacedNeighbours) {
  // Hub 0 has 1,024 neighbours, of which every other is looked up. Hub 1 has more, and shares the
  // last 600 of those, so the estimate of the count is exact. Hub 2 shares only some that are
  // passed over.
  constexpr Index kLeaves = 2200;
  Dataset data{.edges = {kLeaves + 4}, .level = Level::links};
  for (Index leaf = 0; leaf < kLeaves; ++leaf) {
    for (Index hub = 0; const bool joined : {leaf < 1024, leaf >= 424 && leaf < 1500,
                                             leaf > 1100 || (leaf < 100 && leaf % 2 == 1)}) {
      if (joined) data.edges.sources.push_back(hub), data.edges.targets.push_back(3 + leaf);
      ++hub;
    }
  }
  data.edge_split.assign(data.edges.sources.size(), Split::train);
  data.edge_times.assign(data.edges.sources.size(), 0);
  const PairLayout layout{.symmetric = true};
  Walked walked = walk(data, layout, false, false);
  const float* vectors = zeros(std::size_t{kVectorWidth} * data.nodes());
  for (const auto& [query, other] : {std::pair(0, 1), {1, 0}}) {
    walked.queries.assign(kQueries, query);
    const auto [actual, expected] = describe(walked, layout, false, {other, 500}, vectors);
    EXPECT_LE(relative_error(actual, expected), 1e-5);
  }
  walked.queries.assign(kQueries, 2);
  const auto [actual, expected] = describe(walked, layout, false, {0}, vectors);
  EXPECT_DOUBLE_EQ(expected[2], std::asinh(50.0) / 2);
  EXPECT_EQ(actual[2], 0);
}

TEST_P(LinkWalks, FeaturesRepeat) {
  const Dataset data = random_links(600, 0, 2400);
  const PairLayout layout{3, false, false, true, true};
  const float* vectors = normal(std::size_t{kVectorWidth} * data.nodes());
  expect_repeatable([&] {
    return describe(walk(data, layout, true, false), layout, false, in_order(30), vectors).first;
  });
}

TEST(RidgeFilter, IsChebyshevsIteration) {
  for (int turns = 1; turns <= kMaxOddWalks; ++turns) {
    const RidgeFilter filter = ridge_filter();
    const std::span<const float> weights(filter.weights[turns - 1], turns);
    EXPECT_LE(relative_error(weights, ridge_coefficients(turns)), 1e-7);
    for (const double t : {0.0, 0.13, 0.5, 0.9, 1.0}) {
      double sum = 0;
      for (int power = 0; power < turns; ++power) sum += weights[power] * std::pow(t, power);
      const double ratio =
          std::cos(turns * std::acos(1 - 2 * t)) / std::cosh(turns * std::acosh(1.2));
      EXPECT_NEAR(sum, 1.1 * (1 - ratio) / (t + 0.1), 1e-5);
    }
  }
}

}  // namespace
}  // namespace cugat::test
