// The splits and folds that are drawn for data that has none.
#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <random>

#include "kernels/base/runtime/fail.h"
#include "tests/data/support.h"

namespace cugat::test {
namespace {

using Parts = std::map<std::string, Split>;

Parts parts_by_id(const Dataset& data) {
  Parts parts;
  for (Index item = 0; item < data.items(); ++item) parts[data.item_id(item)] = data.split[item];
  return parts;
}

std::vector<int> shuffled_numbers(int count, unsigned seed) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::ranges::shuffle(numbers, std::mt19937(seed));
  return numbers;
}

Files labelled_nodes(int count, unsigned order = 0) {
  std::string table = "id,label\n";
  for (const int node : shuffled_numbers(count, order))
    table += text('n', node, ',', node % 3, '\n');
  return nodes_alone(table);
}

/// Paths of three nodes. Those whose numbers agree modulo `kinds` are equal, but for their
/// spelling.
Files labelled_paths(int count, int kinds, unsigned order = 0) {
  std::string graphs = "graph,label\n", nodes = "graph,id,mass\n", edges = "graph,source,target\n";
  for (const int graph : shuffled_numbers(count, order)) {
    graphs += text('g', graph, ',', graph % 2, '\n');
    const std::vector<int> ids = shuffled_numbers(3, graph);
    for (const int at : shuffled_numbers(3, graph + 1))
      nodes += text('g', graph, ',', ids[at], ',', at == 0 ? graph % kinds : -1, '\n');
    edges += text('g', graph, ',', ids[0], ',', ids[1], "\ng", graph, ',', ids[1 + graph % 2], ',',
                  ids[2 - graph % 2], '\n');
    if (graph % 3 == 0) edges += text('g', graph, ',', ids[1], ',', ids[0], '\n');
  }
  return {{"graphs.csv", graphs}, {"nodes.csv", nodes}, {"edges.csv", edges}};
}

double share_in(const Dataset& data, Split part) {
  return static_cast<double>(std::ranges::count(data.split, part)) / data.items();
}

TEST(DrawnSplit, HasItsSharesAndFollowsTheSeed) {
  const Dataset nodes = load(labelled_nodes(4000)), graphs = load(labelled_paths(2000, 2000));
  for (const Split part : {Split::validation, Split::test}) {
    EXPECT_NEAR(share_in(nodes, part), 0.2, 0.02);
    EXPECT_NEAR(share_in(graphs, part), 0.1, 0.02);
  }
  expect_note(nodes, "the data has no split, so made one with seed 0");
  EXPECT_NE(load(labelled_nodes(4000), {.split_seed = 1}).split, nodes.split);
  EXPECT_EQ(split_of(load(column_of({"a", "", "b", "a"}, "label")))[1], '.');
}

TEST(DrawnSplit, FollowsTheIdsWhateverTheOrderAndWhicheverRowsAreAdded) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    const LoadOptions options{.split_index = static_cast<int>(seed % 2),
                              .split_seed = seed,
                              .folds = seed % 2 == 0 ? 0 : 4};
    EXPECT_THAT(parts_by_id(load(labelled_nodes(90, seed), options)),
                testing::IsSubsetOf(parts_by_id(load(labelled_nodes(130, seed + 1), options))));
    EXPECT_THAT(
        parts_by_id(load(labelled_paths(90, 100, seed), options)),
        testing::IsSubsetOf(parts_by_id(load(labelled_paths(130, 100, seed + 1), options))));
  }
}

TEST(DrawnSplit, OfLittleDataHasEveryPartAndAModelKeepsThem) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    const Dataset few = load(labelled_nodes(3), {.split_seed = seed});
    EXPECT_THAT(split_of(few), testing::UnorderedElementsAre('T', 'V', 'E'));
    const Dataset more = load(labelled_nodes(30), {.encoding = few.encoding});
    EXPECT_THAT(parts_by_id(few), testing::IsSubsetOf(parts_by_id(more)));
    EXPECT_FALSE(more.split_is_new);
    EXPECT_EQ(split_of(load(labelled_nodes(1), {.split_seed = seed})), "T");
  }
}

TEST(DrawnSplit, KeepsEqualGraphsTogether) {
  for (const int folds : {0, 5}) {
    const Dataset data = load(labelled_paths(200, 50), {.folds = folds});
    Parts parts = parts_by_id(data);
    for (int graph = 50; graph < 200; ++graph)
      EXPECT_EQ(parts[text('g', graph)], parts[text('g', graph % 50)]);
    EXPECT_GT(share_in(data, Split::test), 0);
    expect_note(data, "found 150 graphs equal to another");

    // A copy keeps its part without the graph that gave it.
    for (int graph = 150; graph < 200; ++graph) {
      const Files alone{{"graphs.csv", text("graph,label\ng", graph, ",1\n")},
                        {"nodes.csv", text("graph,id,mass\ng", graph, ",0,1\n")},
                        {"edges.csv", "source,target\n"}};
      EXPECT_EQ(load(alone, {.encoding = data.encoding}).split[0] == Split::test,
                parts[text('g', graph)] == Split::test);
    }
  }
  expect_refused(labelled_paths(200, 4), "it has 4 different labelled graphs", {.folds = 5});
}

TEST(DrawnSplit, KeepsTheMeasurementsOfOneGraphTogether) {
  const auto measured = [](int kinds) {
    Files files = labelled_paths(200, kinds);
    std::string& table = files["graphs.csv"] = "graph,label,batch\n";
    for (int graph = 0; graph < 200; ++graph) table += text('g', graph, ",1,", graph, ".5\n");
    return load(files);
  };
  expect_note(measured(50), "found 150 graphs equal to another");
  EXPECT_NEAR(share_in(measured(1), Split::test), 0.1, 0.05);
}

TEST(DrawnSplit, IsNewToAModelOnceTheRowsAreNumberedAgain) {
  const auto numbered = [](int rows, unsigned order, int change = 0) {
    std::string table = "id,label,size\n";
    for (int id = 0; const int row : shuffled_numbers(100, order)) {
      if (id < rows) table += text(id++, ',', row % 2, ',', row + change, ".5\n");
    }
    return nodes_alone(table);
  };
  const LoadOptions options{.encoding = load(numbered(100, 0)).encoding};
  EXPECT_TRUE(load(numbered(100, 1), options).split_is_new);
  EXPECT_FALSE(load(numbered(60, 0), options).split_is_new);
  EXPECT_FALSE(load(numbered(100, 1, 1000), options).split_is_new);
}

TEST(DrawnSplit, KeepsTheLabelledNodesOfAGraphTogether) {
  std::string table = "id,label,graph,mass\n";
  for (int node = 0; node < 20; ++node)
    table += text(node, ',', node % 2, ",g", node % 10, ',', node, '\n');
  const Dataset data = load(nodes_alone(table));
  EXPECT_EQ(data.graph_ids[13], 3);
  EXPECT_EQ(split_of(data).substr(0, 10), split_of(data).substr(10));
  EXPECT_THAT(split_of(data), testing::IsSupersetOf({'T', 'V', 'E'}));
  expect_note(data, "of whole graphs with seed 0");
  expect_refused({{"nodes.csv", table}, {"edges.csv", "source,target\n0,10\n0,1\n"}},
                 "edges.csv: line 3: the edge joins '0' and '1', which are in different graphs");
}

TEST(Folds, TestEachOnce) {
  for (const int count : {5, 200}) {
    const Files files = labelled_paths(count, count);
    Indices tested(count);
    for (int fold = 0; fold < 5; ++fold) {
      const Dataset data = load(files, {.split_index = fold, .folds = 5});
      EXPECT_EQ(data.splits, 5);
      EXPECT_THAT(split_of(data), testing::IsSupersetOf({'T', 'V', 'E'}));
      for (Index graph = 0; graph < count; ++graph)
        tested[graph] += data.split[graph] == Split::test ? 1 : 0;
      EXPECT_EQ(split_of(load(files, {.encoding = data.encoding})), split_of(data));
      EXPECT_EQ(load(labelled_paths(2, 2), {.encoding = data.encoding}).items(), 2);
    }
    EXPECT_EQ(tested, Indices(count, 1));
  }
  const Dataset nodes = load_dataset("synthetic", {.split_index = 3, .folds = 4});
  EXPECT_NEAR(share_in(nodes, Split::test), 0.25, 0.04);
  EXPECT_NEAR(share_in(nodes, Split::validation), 0.15, 0.04);
  const Files files = labelled_paths(20, 20);
  expect_refused(files, "has 5 splits", {.split_index = 5, .folds = 5});
  expect_refused(files, "at least 2", {.folds = 1});
  expect_refused(files, "it has 20 labelled graphs", {.folds = 21});
}

TEST(Folds, ThatAModelRemembersGiveWayToTheSplitOfTheFile) {
  const std::string encoding = load(labelled_nodes(30), {.split_index = 2, .folds = 3}).encoding;
  const Files own = nodes_alone("id,label,split\nn0,0,test\nn1,1,test\nn2,2,val\nn3,0,train\n");
  EXPECT_EQ(split_of(load(own, {.encoding = encoding})), "EEVT");
  EXPECT_FALSE(load(own, {.encoding = encoding}).split_is_new);
  EXPECT_TRUE(load(labelled_nodes(30), {.split_index = 1, .encoding = encoding}).split_is_new);
  EXPECT_TRUE(load(labelled_nodes(30), {.encoding = load(own).encoding}).split_is_new);
}

}  // namespace
}  // namespace cugat::test
