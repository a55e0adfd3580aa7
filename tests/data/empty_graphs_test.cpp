// A graph with no node is left out with a note, whether it is the last or not.
#include "tests/data/support.h"

namespace cugat::test {
namespace {

void expect_one_left_out(const Dataset& data, const Strings& ids, const Indices& labels) {
  ASSERT_EQ(data.items(), 2);
  EXPECT_EQ((Strings{data.item_id(0), data.item_id(1)}), ids);
  EXPECT_EQ(data.labels, labels);
  EXPECT_EQ(data.outputs(), 3);
  expect_note(data, "left out 1 graph with no node");
}

Files tu_labelled(const std::string& indicator, const std::string& labels) {
  return {
      {"T_A.txt", "1, 2\n"}, {"T_graph_indicator.txt", indicator}, {"T_graph_labels.txt", labels}};
}

TEST(EmptyGraphs, InTu) {
  expect_one_left_out(load(tu_labelled("1\n1\n3\n3\n", "0\n1\n2\n")), {"1", "3"}, {0, 2});
  const std::string indicator = "1\n1\n2\n2\n";
  expect_one_left_out(load(tu_labelled(indicator, "0\n1\n2\n\n")), {"1", "2"}, {0, 1});
  const Files targets = with(tu_labelled(indicator, ""), {{"T_graph_attributes.txt", "4\n5\n6"}});
  EXPECT_EQ(load(targets, {.task = Task::regression}).targets, (Floats{4, 5}));
  expect_refused(tu_labelled(indicator, "0\n\n1\n"),
                 "line 2 is empty, and may or may not be a row");
  expect_refused(tu_labelled(indicator, "0\n1\n2\n0\n1\n"), "5 graphs, but there are only 4 nodes");
}

TEST(EmptyGraphs, InOgb) {
  const auto counting = [](const std::string& nodes) {
    return load({{"raw/edge.csv", "0,1\n"},
                 {"raw/num-node-list.csv", nodes},
                 {"raw/num-edge-list.csv", "1\n0\n0\n"},
                 {"raw/graph-label.csv", "0\n1\n2\n"}});
  };
  expect_one_left_out(counting("2\n0\n2\n"), {"0", "2"}, {0, 2});
  expect_one_left_out(counting("2\n2\n0\n"), {"0", "1"}, {0, 1});
}

TEST(EmptyGraphs, InAFolderOfArrays) {
  const Files files{{"edge_index.npy", npy("<i4", "2, 1", bytes_of(Indices{0, 1}))},
                    {"batch.npy", npy("<i4", "4,", bytes_of(Indices{0, 0, 1, 1}))},
                    {"y.npy", npy("<i4", "3,", bytes_of(Indices{0, 1, 2}))}};
  const Dataset data = load(files, {.level = Level::graphs});
  EXPECT_EQ(data.labels, (Indices{0, 1}));
  expect_note(data, "left out 1 graph with no node");
  expect_refused(files, "if the last graphs have no node, give --level graphs");
}

}  // namespace
}  // namespace cugat::test
