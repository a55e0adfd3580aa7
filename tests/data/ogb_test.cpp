// Gaps in OGB's files, its other files, and its other layouts.
#include <cmath>

#include "kernels/base/runtime/fail.h"
#include "tests/data/support.h"

namespace cugat::test {
namespace {

const Files kThreeNodes{{"raw/edge.csv", "0,1\n1,2\n2,0\n"},
                        {"raw/num-node-list.csv", "3\n"},
                        {"raw/num-edge-list.csv", "3\n"}};

Files three_nodes_with(const std::string& stem, const std::string& bytes) {
  return with(kThreeNodes, {{"raw/" + stem + ".csv.gz", gzip(bytes)}});
}

/// With a blank after each.
std::string spelled(const Floats& values) {
  std::string list;
  for (const float value : values) list += std::isnan(value) ? "? " : text(value, ' ');
  return list;
}

TEST(OgbGaps, AmongFeaturesAreMissingValues) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"1.0,2\n,3\n4,5\n", "1 2 ? 3 4 5 "},
      {"1.0,2.0\n3.0,\n4,5", "1 2 3 ? 4 5 "},
      {"1,\n,\nNA,5\n", "1 ? ? ? ? 5 "},
      {"#N/A,2\n\n4,\n", "? 2 ? ? 4 ? "},
      {"\n2\n3\n", "? 2 3 "},
      {"1\r\n\"\"\r\n3\r\n", "1 ? 3 "},
      {"1\n2\n\n", "1 2 ? "},
      {"1\n\n\n\n\n", "1 ? ? "},
      // These have all their rows without the empty ones.
      {"# note\n1\n\n2\n3\n\n", "1 2 3 "},
      {"1;2\n\n;\n3;4\n", "1 2 ? ? 3 4 "},
      {"1 2\n3 4\n5\t6\n", "1 2 3 4 5 6 "},
      {"1,2,\n3,4,\n5,6\n,,\n", "1 2 3 4 5 6 "}};
  for (const auto& [bytes, values] : cases) {
    SCOPED_TRACE(bytes);
    EXPECT_EQ(spelled(load(three_nodes_with("node-feat", bytes)).features.values), values);
    const Dataset edges = load(three_nodes_with("edge-feat", bytes), {.edge_features = true});
    EXPECT_EQ(spelled(edges.edge_features.values), values);
  }
  expect_note(load(three_nodes_with("node-feat", "1\n\n3\n")), "1 missing");
}

TEST(OgbGaps, AmongLabelsAreMissingLabels) {
  const Files graphs{{"raw/edge.csv", ""},
                     {"raw/num-node-list.csv", "1\n1\n1\n"},
                     {"raw/num-edge-list.csv", "0\n0\n0\n"}};
  const std::vector<std::pair<std::string, Indices>> cases{{"\n0\n1\n", {-1, 0, 1}},
                                                           {"0\n\n1\n", {0, -1, 1}},
                                                           {"0\n\"\"\n1\n", {0, -1, 1}},
                                                           {"0\n1\n\n", {0, 1, -1}}};
  for (const auto& [bytes, labels] : cases) {
    EXPECT_EQ(load(three_nodes_with("node-label", bytes)).labels, labels) << bytes;
    EXPECT_EQ(load(with(graphs, {{"raw/graph-label.csv", bytes}})).labels, labels) << bytes;
  }
  EXPECT_EQ(spelled(load(three_nodes_with("node-label", "1,\n,\n1,1\n")).targets), "1 ? ? ? 1 1 ");
  const Dataset atoms =
      load(with(graphs, {{"raw/node-feat.csv", "5\n\n7\n"}}), {.level = Level::graphs});
  EXPECT_EQ(dense_features_of(atoms), (Floats{1, 0, 0, 0, 0, 1}));
}

TEST(OgbGaps, ThatDoNotMakeUpTheCountAreRefused) {
  const auto expect = [](const std::string& bytes, const std::string& message) {
    expect_refused(three_nodes_with("node-feat", bytes), "node-feat.csv.gz: " + message);
  };
  expect("1\n2\n", "expected 3 rows, as in num-node-list, but found 2");
  expect("\n1\n\n2\n", "expected 3 rows, as in num-node-list, but found 4");
  expect("1,2\n3\n4,5\n", "line 2: expected 2 cells, but found 1");
}

TEST(OgbFiles, AreReadOrNamed) {
  const Files files = with(three_nodes_with("edge_weight", "2\n1\n5\n"),
                           {{"raw/edge_year.csv.gz", gzip("2001\n2002\n2003\n")},
                            {"raw/node_species.csv.gz", gzip("9606\n9606\n7227\n")},
                            {"raw/node_year.csv", "1\n2\n3\n"},
                            {"raw/.hidden", ""}});
  const Dataset data = load(files, {.edge_features = true});
  EXPECT_EQ(data.edge_feature_names, Strings{"edge_weight"});
  EXPECT_EQ(data.edge_features.values, (Floats{2, 1, 5}));
  expect_note(data, "of raw/: 'edge_year.csv.gz', 'node_species.csv.gz', 'node_year.csv'");
  expect_note(load(files), "ignored these columns of the edges: 'edge_weight'");
  EXPECT_EQ(load(files, {.encoding = data.encoding}).edge_features.values, (Floats{2, 1, 5}));
  EXPECT_THAT(load(kThreeNodes).notes,
              testing::Not(testing::Contains(testing::HasSubstr("ignored"))));
}

TEST(OgbFiles, ThatAModelDidNotReadStayOut) {
  for (const Files& files : {kThreeNodes, three_nodes_with("edge-feat", "0.5\n1\n2\n")}) {
    const Dataset first = load(files, {.edge_features = true});
    const Dataset later = load(with(files, {{"raw/edge_weight.csv", "2\n1\n5\n"}}),
                               {.encoding = first.encoding, .edge_features = true});
    EXPECT_EQ(later.edge_features.values, first.edge_features.values);
    expect_note(later, "'edge_weight.csv'");
  }
}

TEST(OgbLayouts, ThatAreNotReadAreRefusedByName) {
  const std::string one = npy("<i4", "1,", bytes_of(Indices{1}));
  const Files binary{{"raw/data.npz", zip({{"num_nodes_list.npy", one}})},
                     {"raw/node-label.npz", zip({{"node_label.npy", one}})}};
  for (const char* source : {"", "raw", "raw/data.npz"}) {
    expect_error([&] { load(binary, {}, source); }, "data.npz: it is in OGB's binary layout");
  }
  EXPECT_EQ(load(with(binary, kThreeNodes)).nodes(), 3);
  expect_refused({{"raw/edge_index_dict.npz", ""}}, "OGB's heterogeneous layout");
}

}  // namespace
}  // namespace cugat::test
