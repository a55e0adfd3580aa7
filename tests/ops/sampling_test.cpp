// The sampler, and the graphs that are planned within a step.
#include <algorithm>
#include <set>

#include "host/model/preprocess/matching.h"
#include "kernels/base/batching/batch_builder.h"
#include "kernels/base/runtime/half.h"
#include "tests/ops/engine_test.h"
#include "tests/support/files.h"

namespace cugat::test {
namespace {

using Indices = std::vector<Index>;

/// Pearson's statistic against equal counts, in standard deviations above its mean.
template <class Key>
double excess_chi_square(const std::map<Key, double>& counts, double cells) {
  double total = 0, squares = 0;
  for (const auto& [key, count] : counts) total += count, squares += count * count;
  return (squares * cells / total - total - (cells - 1)) / std::sqrt(2 * (cells - 1));
}

/// Rows of distinct, rising sources with these lengths.
Csr rows_of_lengths(Indices lengths, Index nodes, bool loops = false) {
  lengths.resize(nodes);
  std::mt19937 random(nodes);
  AdjacencyLists lists(nodes);
  for (Index row = 0; row < nodes; ++row) {
    std::set<Index> sources;
    if (loops) sources.insert(row);
    while (std::ssize(sources) < lengths[row]) sources.insert(static_cast<Index>(random() % nodes));
    lists[row].assign(sources.begin(), sources.end());
  }
  return to_csr(lists);
}

/// A Sample, as the host sees it.
struct Drawn {
  Indices seeds, nodes, offsets, entries, sources, targets, rows;
  bool operator==(const Drawn&) const = default;
};

/// Sizes, lays out and runs what `describe` lists, over memory that holds garbage.
template <class Describe>
auto build_batch(Engine& engine, std::vector<Buffer<std::byte>>& kept, const Describe& describe) {
  const auto garbage = [&](std::size_t bytes) {
    return kept.emplace_back(engine.upload(std::vector(bytes, std::byte{0xFF}))).data();
  };
  BatchBuilder sizing(engine, nullptr);
  describe(sizing);
  BatchBuilder builder(engine, garbage(sizing.bytes()));
  auto result = describe(builder);
  std::byte* workspace = garbage(builder.workspace_bytes());
  for (const Operation& op : builder.operations()) engine.enqueue(op, workspace);
  return result;
}

Drawn draw_sample(Engine& engine, const Csr& graph, const Indices& seeds, const Indices& fanout,
                  std::uint64_t seed, bool loops = false) {
  const auto offsets = engine.upload(graph.row_offsets), sources = engine.upload(graph.sources);
  const auto ids = engine.upload(seeds);
  const auto key = engine.upload(std::vector{seed});
  const SourceGraph source{
      graph.nodes(), graph.row_offsets.back(), offsets.data(), sources.data(), nullptr, loops};
  std::vector<Buffer<std::byte>> kept;
  const Sample sample = build_batch(engine, kept, [&](BatchBuilder& builder) {
    return builder.sample(source, RowLengths(graph.row_offsets), ids.data(),
                          {static_cast<Index>(seeds.size())}, fanout, key.data());
  });
  const auto live = [&](const Extent& extent) {
    const Index count = engine.download(extent.end, 1).front();
    EXPECT_LE(count, extent.capacity);
    return count;
  };
  Indices rows;
  for (const Extent& extent : sample.rows) rows.push_back(live(extent));
  const auto read = [&](const Index* array, Index count) { return engine.download(array, count); };
  const Index edges = live(sample.edges.back());
  return {read(ids.data(), static_cast<Index>(seeds.size())),
          read(sample.nodes, rows.back()),
          read(sample.list.offsets, rows[rows.size() - 2] + 1),
          read(sample.list.entries, edges),
          read(sample.list.sources, edges),
          read(sample.list.targets, edges),
          rows};
}

class Sampling : public EngineTest {
 protected:
  static Csr skewed(bool loops) {
    Indices lengths;
    for (Index row = 0; row < 3000; ++row) lengths.push_back(row % 500 == 0 ? 700 : row % 9);
    return rows_of_lengths(lengths, 3000, loops);
  }
  const Indices seeds{500, 7, 9, 7, 2999, 0, 500, 44};
  std::vector<Buffer<std::byte>> kept;
};

TEST(Shuffle, IsAPermutationWithAnInverse) {
  for (const Index size : {1, 2, 3, 255, 256, 257, 1000, 70001}) {
    const Shuffle shuffle(size * 77ULL, size);
    Indices items;
    for (Index position = 0; position < size; ++position) {
      items.push_back(shuffle.item_at(position));
      ASSERT_EQ(shuffle.position_of(items.back()), position);
    }
    std::ranges::sort(items);
    EXPECT_EQ(items, in_order(size));
  }
  constexpr Index kMost = std::numeric_limits<Index>::max();
  EXPECT_EQ(Shuffle(5, kMost).position_of(Shuffle(5, kMost).item_at(kMost - 1)), kMost - 1);
}

TEST(Shuffle, PutsAnyTwoItemsSideBySideEquallyOften) {
  for (const Index size : {5, 40, 300}) {
    std::map<std::pair<Index, Index>, double> counts;
    const int cells = size * (size - 1);
    for (int epoch = 0; epoch < 4 * cells + 2000; ++epoch) {
      const Shuffle shuffle(split_mix(1, epoch), size);
      ++counts[{shuffle.item_at(2), shuffle.item_at(3)}];
    }
    EXPECT_LT(std::abs(excess_chi_square(counts, cells)), 4) << size;
  }
}

TEST_P(Sampling, EverySetOfNeighboursIsEquallyLikely) {
  constexpr Index kRows = 4000;
  const Csr graph = rows_of_lengths(Indices(kRows, 7), kRows);
  const Drawn drawn = draw_sample(engine(), graph, in_order(kRows), {3}, 11);
  std::map<std::set<Index>, double> counts;
  for (Index row = 0; row < kRows; ++row) {
    std::set<Index> places;
    for (Index at = 3 * row; at < 3 * row + 3; ++at) places.insert(drawn.entries.at(at) - 7 * row);
    ASSERT_EQ(places.size(), 3);
    ++counts[places];
  }
  EXPECT_EQ(counts.size(), 35);
  EXPECT_LT(std::abs(excess_chi_square(counts, 35)), 4);
}

TEST_P(Sampling, AHubsNeighboursAreDrawnEquallyOftenOverSteps) {
  const Csr graph = rows_of_lengths({101}, 300, /*loops=*/true);
  std::map<Index, double> counts;
  for (std::uint64_t step = 0; step < 60; ++step) {
    const Drawn drawn = draw_sample(engine(), graph, {0}, {25}, step, true);
    for (const Index source : drawn.sources) ++counts[drawn.nodes[source]];
  }
  EXPECT_EQ(counts.extract(0).mapped(), 60) << "the loop is always kept";
  // Without replacement, a quarter of the row at a time, the statistic's mean is a quarter lower.
  EXPECT_LT(excess_chi_square(counts, 100), 4 - 25 / std::sqrt(198.0));
  EXPECT_EQ(counts.size(), 100);
}

TEST_P(Sampling, HopsHoldRealEdgesOnceAndNumberNodesAsTheyOccur) {
  for (const bool loops : {false, true}) {
    const Csr graph = skewed(loops);
    const Indices fanout{5, kAllNeighbours, 2};
    const Drawn drawn = draw_sample(engine(), graph, seeds, fanout, 3, loops);
    EXPECT_EQ(drawn.seeds, (Indices{0, 1, 2, 1, 3, 4, 0, 5}));
    EXPECT_EQ(std::set(drawn.nodes.begin(), drawn.nodes.end()).size(), drawn.nodes.size());
    EXPECT_EQ(std::set(drawn.entries.begin(), drawn.entries.end()).size(), drawn.entries.size());
    Index rows = drawn.rows[0];
    for (Index row = 0, hop = 0; row + 1 < std::ssize(drawn.offsets); ++row) {
      while (row >= drawn.rows[hop]) ASSERT_EQ(rows, drawn.rows[++hop]);
      const Index begin = graph.row_offsets[drawn.nodes[row]],
                  end = graph.row_offsets[drawn.nodes[row] + 1];
      ASSERT_EQ(drawn.offsets[row + 1] - drawn.offsets[row],
                hop == 1 ? end - begin : std::min(end - begin, fanout[hop] + loops));
      for (Index edge = drawn.offsets[row]; edge < drawn.offsets[row + 1]; ++edge) {
        ASSERT_TRUE(drawn.entries[edge] >= begin && drawn.entries[edge] < end);
        ASSERT_EQ(drawn.nodes[drawn.sources[edge]], graph.sources[drawn.entries[edge]]);
        ASSERT_EQ(drawn.targets[edge], row);
        ASSERT_LE(drawn.sources[edge], rows);
        rows += drawn.sources[edge] == rows ? 1 : 0;
      }
    }
    EXPECT_EQ(rows, drawn.rows.back());
  }
}

TEST_P(Sampling, EveryBackEndAndScheduleDrawsTheSame) {
  const Csr graph = skewed(false);
  for (const Indices& fanout :
       {Indices{4, 3}, Indices{30, 10, 10}}) {  // A hashed table, and a direct one.
    const Drawn expected = draw_sample(*cpu_engine({.threads = 1}), graph, seeds, fanout, 9);
    for (int variant = 1; variant <= 2; ++variant) {
      const std::shared_ptr<void> schedule = other_schedule(variant);
      use({.threads = variant + 1});
      EXPECT_TRUE(draw_sample(engine(), graph, seeds, fanout, 9) == expected);
    }
    EXPECT_FALSE(draw_sample(engine(), graph, seeds, fanout, 10) == expected);
  }
}

TEST_P(Sampling, AGraphWithNoEdgesGivesItsSeeds) {
  const Drawn drawn = draw_sample(engine(), rows_of_lengths({}, 5), {4, 2}, {3, 3}, 0);
  EXPECT_EQ(drawn.nodes, (Indices{4, 2}));
  EXPECT_EQ(drawn.offsets, (Indices{0, 0, 0}));
}

TEST_P(Sampling, AFanOutThatWouldTakeTooLongIsRefused) {
  const Csr graph = rows_of_lengths({2000}, 4000);
  EXPECT_ERROR(draw_sample(engine(), graph, {0}, {1025}, 0), "from 0 to 1024");
  EXPECT_EQ(draw_sample(engine(), graph, {0}, {2000}, 0).entries.size(), 2000);
}

TEST_P(Sampling, AGraphPlannedOnTheDeviceSumsItsHubsAndLeavesOutWhatIsNotLive) {
  constexpr Index kRows = 40, kLive = 30, kWidth = 8;
  Indices lengths = boundary_degrees(32, 2048), offsets{0}, sources, targets;
  lengths.insert(lengths.begin(), {3, 0, 9000});
  lengths.resize(kRows, 5);
  std::mt19937 random(2);
  for (Index row = 0; row < kRows; ++row) {
    for (Index at = 0; at < lengths[row]; ++at) {
      sources.push_back(static_cast<Index>(random() % 3 == 0 ? 1 : random() % kLive));
      targets.push_back(row);
    }
    offsets.push_back(static_cast<Index>(sources.size()));
  }
  const Index edges = offsets.back();
  const Extent rows{kRows, put<Index>({kLive})};
  const EdgeList list{put(offsets), nullptr, put(sources), put(targets)};
  const Extent live_edges{edges, put<Index>({offsets[kLive]})};
  const LiveGraph planned = build_batch(engine(), kept, [&](BatchBuilder& builder) {
    return builder.plan(list, rows, rows, live_edges, edges, edges);
  });
  const GraphView graph = on_cpu() ? planned.fitted().view : planned.view;
  const auto matrix = [&] {
    return on_cpu() ? zeros(std::size_t{kRows} * kWidth) : nans(std::size_t{kRows} * kWidth);
  };
  float *values = normal(std::size_t{kRows} * kWidth), *weights = normal(edges), *output = matrix(),
        *back = matrix();
  const AggregateForward forward{{1, kWidth}, weights, true, values, {}, output};
  run(OnGraph{graph, forward});
  run(OnGraph{graph, AggregateBackward{forward, values, back}});

  const Numbers x = get(values), w = get(weights);
  Numbers sums(x.size()), transposed(x.size());
  for (Index at = 0; at < offsets[kLive] * kWidth; ++at) {
    const Index edge = at / kWidth, to = targets[edge] * kWidth + at % kWidth,
                from = sources[edge] * kWidth + at % kWidth;
    sums[to] += w[edge] * x[from];
    transposed[from] += w[edge] * x[to];
  }
  expect_array(output, sums, "forward");
  expect_array(back, transposed, "backward");
}

TEST_P(Sampling, GathersCachedHalfAndUnscaledRowsSideBySide) {
  constexpr Index kRows = 6, kWide = 37, kPitch = 56;
  std::vector<float> wide(std::size_t{kRows} * kWide), mean(kWide, 2), factor(kWide, 0.5F);
  std::vector<Float16> narrow(std::size_t{kRows} * 11);
  for (std::size_t at = 0; at < wide.size(); ++at)
    wide[at] = at % 5 == 0 ? NAN : static_cast<float>(at);
  for (std::size_t at = 0; at < narrow.size(); ++at)
    narrow[at] = static_cast<Float16>(static_cast<float>(at) / 4);
  const std::vector<float> cached(kWide, 10);
  const std::array stores{RowStore{kWide, false, put(wide), put(cached),
                                   put<Index>({-1, -1, -1, 0, -1, -1}), put(mean), put(factor)},
                          RowStore{11, true, put(narrow)}};
  const Indices ids{5, 3, 0, 5, -1};
  const Index* device_ids = put(ids);
  const Extent rows{5, put<Index>({4})};
  const float* output = build_batch(engine(), kept, [&](BatchBuilder& builder) {
    return builder.gather(stores, device_ids, rows, kPitch);
  });

  std::vector<float> expected((on_cpu() ? 4 : 5) * std::size_t{kPitch});
  for (Index row = 0; row < 4; ++row) {
    for (Index column = 0; column < kWide; ++column) {
      const float value = ids[row] == 3 ? 10 : wide[ids[row] * kWide + column];
      expected[row * kPitch + column] = std::isnan(value) ? 0 : (value - 2) / 2;
    }
    for (Index column = 0; column < 11; ++column)
      expected[row * kPitch + kWide + column] = static_cast<float>(narrow[ids[row] * 11 + column]);
  }
  EXPECT_EQ(engine().download(output, expected.size()), expected);
}

TEST_P(Sampling, AnEpochDealsEachItemOnceInANewOrder) {
  constexpr Index kItems = 103, kSteps = 10;
  RunState* state = put(std::vector{RunState{.seed = 4}});
  const BatchOrder order{
      state, kItems, kItems, kSteps, true, BatchFor::this_step, put(std::vector<BatchRange>(1))};
  const PickItems op{.order = order,
                     .items = put(in_order(kItems)),
                     .chosen = put(Indices(11)),
                     .labels = put(in_order(kItems)),
                     .chosen_labels = put(Indices(11))};
  std::vector<Indices> epochs(2);
  for (int epoch = 0; epoch < 2; ++epoch) {
    engine().copy_to_device(&state->epoch, &epoch, sizeof epoch);
    for (Index step = 0; step < kSteps; ++step) {
      run(op);
      run(NextStep{state, kSteps});
      const Index count = engine().download(order.range, 1).front().count;
      Indices chosen = engine().download(op.chosen, count);
      epochs[epoch].insert(epochs[epoch].end(), chosen.begin(), chosen.end());
      chosen.resize(11, -1);
      EXPECT_EQ(engine().download(op.chosen_labels, 11), chosen);
      EXPECT_GE(count, 10);
    }
    EXPECT_TRUE(std::ranges::is_permutation(epochs[epoch], in_order(kItems)));
  }
  EXPECT_NE(epochs[0], epochs[1]);
}

CUGAT_ON_EACH_DEVICE(Sampling);

}  // namespace
}  // namespace cugat::test
