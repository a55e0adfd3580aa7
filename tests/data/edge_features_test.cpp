// The edges' other columns, as features.
#include <gtest/gtest.h>

#include <cmath>

#include "kernels/base/runtime/fail.h"
#include "tests/data/support.h"

namespace cugat::test {
namespace {

const LoadOptions kWithEdges{.edge_features = true};
const std::string kFourNodes = "id,label,size\na,x,1\nb,y,2\nc,x,3\nd,y,4\n";
const std::string kPayments =
    "source,target,amount,kind,day\n"
    "a,b,1.5,card,2024-02-29\nb,c,NA,cash,2024-03-01\nc,a,1250,card,\nd,a,2,cash,2024-03-04\n";

Files paying(const std::string& edges, const std::string& nodes = kFourNodes) {
  return {{"nodes.csv", nodes}, {"edges.csv", edges}};
}

/// A row an edge, as in "1.5 0 | nan 1".
std::string edge_values(const Dataset& data) {
  const auto edges = static_cast<Index>(data.edges.sources.size());
  const Floats values = dense_features_of({.edges = {edges}, .features = data.edge_features});
  std::string shown;
  for (std::size_t at = 0; at < values.size(); ++at) {
    shown += text(at == 0 ? "" : at % data.edge_features.columns == 0 ? " | " : " ", values[at]);
  }
  return shown;
}

Dataset list_of(const std::string& lines, const LoadOptions& options = kWithEdges) {
  return load({{"web.txt", lines}}, options, "web.txt");
}

TEST(EdgeFeatures, AreEncodedAsNodeColumnsAre) {
  const Dataset data = load(paying(kPayments), kWithEdges);
  EXPECT_EQ(data.edge_feature_names,
            (Strings{"amount", "kind=card", "kind=cash", "day:days", "day:month", "day:weekday"}));
  EXPECT_EQ(edge_values(data),
            "1.5 1 0 19782 2 4 | nan 0 1 19783 3 5 | 1250 1 0 nan nan nan | 2 0 1 19786 3 1");
  expect_note(data, "took 'amount', 'kind', 'day' as edge features");
  expect_note(data, "in the edges, found 2 missing values");
  EXPECT_EQ(data.feature_names, Strings{"size"});
}

TEST(EdgeFeatures, StayUnreadUnlessAskedFor) {
  const Files stray = paying(replaced(kPayments, "1250", "much"));
  const Dataset data = load(stray, {.ignored_columns = {"kind"}});
  EXPECT_EQ(data.edge_features.columns, 0);
  expect_note(data, "ignored these columns of the edges: 'amount', 'kind', 'day'");
  expect_refused(stray, "edges.csv: line 4: expected a number in the column 'amount'", kWithEdges);
}

TEST(EdgeFeatures, LeaveOutWhatWouldNotGeneralise) {
  const Dataset data = load(
      paying(
          ",Id,Source,Target,Type,Label,fold,train_mask,memo,source_name,churn,to_churn,graph,w\n"
          "0,7,a,b,Directed,1,train,1,rent,Ann,1,0,1,1\n"
          "1,8,b,c,Directed,0,test,0,gift,Bob,0,1,1,2\n"
          "2,9,a,d,Directed,1,train,1,loan,Ann,1,0,2,2\n",
          replaced(kFourNodes, "label", "churn")),
      {.label_columns = {"churn"}, .edge_features = true});
  EXPECT_EQ(data.edge_feature_names, Strings{"w"});
  expect_note(data, "left out 'Label', 'churn', 'to_churn': a label");
  expect_note(data, "left out 'fold', 'train_mask': a split");
  expect_note(data, "left out 'Id', 'source_name', 'graph': ids");
  expect_note(data, "left out 'memo': names or free text");
  expect_note(data, "left out 'Type': the same on every edge");
}

TEST(EdgeFeatures, TakeTheColumnOptions) {
  const Files files = paying("source,target,size,label\na,b,5,1\nb,c,-1,2\nc,d,7,2\n");
  const auto names = [&](LoadOptions options) {
    options.edge_features = true;
    const Dataset data = load(files, options);
    Strings all = data.feature_names;
    for (const std::string& name : data.edge_feature_names) all.push_back("edges." + name);
    return all;
  };
  EXPECT_EQ(names({.ignored_columns = {"Edges.SIZE"}}), Strings{"size"});
  EXPECT_EQ(names({.ignored_columns = {"size"}}).back(), "edges.size");
  EXPECT_EQ(names({.column_kinds = {{"edges.label", ColumnKind::category}}}),
            (Strings{"size", "edges.size", "edges.label=1", "edges.label=2"}));
  EXPECT_EQ(edge_values(load(files, {.missing_marks = Strings{"-1"}, .edge_features = true})),
            "5 | nan | 7");
  expect_refused(files, "'size', and the edges 'size', 'label'", {.ignored_columns = {"edges.x"}});
}

TEST(EdgeFeatures, SettleTheirOwnNotation) {
  const std::string german = "id;size\na;1,5\nb;2,5\n",
                    doubtful = "source;target;w\na;b;1.250\nb;a;2\n";
  EXPECT_EQ(edge_values(load(paying(doubtful, german), kWithEdges)), "1250 | 2");
  EXPECT_EQ(edge_values(load(paying("a b 1.250\nb a 2\n", german), kWithEdges)), "1.25 | 2");
  expect_refused(paying(doubtful), "edges.csv: line 2: the point in '1.250'", kWithEdges);
  const LoadOptions commas{.decimal_mark = DecimalMark::comma, .edge_features = true};
  EXPECT_EQ(edge_values(load(paying(doubtful), commas)), "1250 | 2");
  EXPECT_EQ(edge_values(load(paying("a b 0.5\nb a 2\n", german), commas)), "0.5 | 2");
}

TEST(EdgeFeatures, StayWithTheirEdgesWhenLinesAreLeftOut) {
  const Dataset dropped = load(paying("source,target,w\na,z,1\na,b,2\ny,c,3\nc,d,4\n"),
                               {.unknown_nodes = UnknownNodes::drop, .edge_features = true});
  EXPECT_EQ(edge_values(dropped), "2 | 4");
  std::string counted_first = "61 60 0\n";
  for (int edge = 0; edge < 60; ++edge)
    counted_first += text(60 - edge, ' ', 59 - edge, ' ', edge, ".5\n");
  const Dataset data = list_of(counted_first);
  ASSERT_EQ(data.edges.sources.size(), 60U);
  EXPECT_TRUE(edge_values(data).starts_with("0.5 | 1.5 | "));
}

TEST(EdgeFeatures, ComeFromAnEdgeList) {
  const Dataset weighted = list_of("# A comment\n7 3 0.5\n3 9 2\n9 7 -1\n7 9 4\n");
  EXPECT_EQ(weighted.edge_feature_names, Strings{"weight"});
  EXPECT_EQ(edge_values(weighted), "0.5 | 2 | -1 | 4");
  const Dataset timed = list_of("7 3 0.5 1700000001\n3 9 2 1700000004\n9 7 1 1700000002\n");
  EXPECT_EQ(timed.edge_feature_names, (Strings{"column_3", "column_4"}));
  EXPECT_EQ(edge_values(timed), "0.5 1 | 2 4 | 1 2");
  EXPECT_EQ(timed.edge_feature_offsets, (std::vector<double>{0, 1700000000}));
}

TEST(EdgeFeatures, ComeFromTheDictionariesOfNetworkX) {
  const std::string lines =
      "a b {}\nb c {'weight': 2, 'kind': \"it's: a, b\"}\n"
      "c a {'kind': 'road', 'weight': np.float64(0.5)}\na d {'weight': None, 'kind': 'road'}\n";
  const Dataset data = list_of(lines);
  EXPECT_EQ(data.edge_feature_names, (Strings{"weight", "kind=it's: a, b", "kind=road"}));
  EXPECT_EQ(edge_values(data), "nan 0 0 | 2 1 0 | 0.5 0 1 | nan 0 1");
  EXPECT_EQ(edge_values(list_of("a,b,{'w': 1}\nb,c,{\"w\": 3}\n")), "1 | 3");

  const std::string broken = lines + "d c {'weight' 2}\n";
  expect_error([&] { list_of(broken); }, "line 5: expected a dictionary");
  EXPECT_EQ(list_of(broken, {}).edges.sources.size(), 5U);
}

TEST(EdgeFeatures, ComeFromMatrixMarket) {
  const auto matrix = [](const std::string& kind, const std::string& entries) {
    return list_of(text("%%MatrixMarket matrix coordinate ", kind, "\n3 3 2\n", entries));
  };
  EXPECT_EQ(edge_values(matrix("real symmetric", "2 1 1.250\n3 3 2\n")), "1.25 | 1.25 | 2");
  EXPECT_EQ(edge_values(matrix("integer skew-symmetric", "2 1 4\n3 1 -5\n")), "4 | -4 | -5 | 5");
  EXPECT_EQ(edge_values(matrix("complex hermitian", "2 1 1 2\n3 3 3 0\n")), "1 2 | 1 -2 | 3 0");
  EXPECT_EQ(matrix("pattern general", "2 1\n3 3\n").edge_features.columns, 0);
  expect_error([&] { matrix("real general", "2 1 1\n3 3\n"); },
               "line 4: expected two indices and 1 value");
}

TEST(EdgeFeatures, ComeFromOgbAndNpz) {
  const Files ogb{{"raw/edge.csv", "0,1\n1,2\n"},
                  {"raw/edge-feat.csv.gz", gzip("0.5,1,1.250\nnan,1,3\n")},
                  {"raw/num-node-list.csv", "3\n"},
                  {"raw/num-edge-list.csv", "2\n"}};
  const Dataset data = load(ogb, kWithEdges);
  EXPECT_EQ(data.edge_feature_names, (Strings{"edge_attr_0", "edge_attr_2"}));
  EXPECT_EQ(edge_values(data), "0.5 1.25 | nan 3");
  EXPECT_EQ(load(ogb).edge_features.columns, 0);
  expect_refused(with(ogb, {{"raw/edge-feat.csv.gz", gzip("1\n")}}), "expected 2 rows", kWithEdges);

  Files arrays{{"node_features.npy", npy("<f4", "3, 1", bytes_of(Floats{1, 2, 3}))},
               {"edges.npy", npy("<i4", "2, 2", bytes_of(Indices{0, 1, 1, 2}))},
               {"edge_attr.npy", npy("<f4", "2, 2", bytes_of(Floats{0.1F, 5, std::nanf(""), 6}))},
               {"edge_weight.npy", npy("<i4", "2,", bytes_of(Indices{7, 8}))}};
  const Dataset saved =
      load({{"g.npz", zip(arrays)}}, {.ignored_columns = {"edge_attr_1"}, .edge_features = true});
  EXPECT_EQ(edge_values(saved), "0.1 7 | nan 8");
  EXPECT_EQ(saved.edge_features.values[0], 0.1F);
  arrays["edge_weight.npy"] = npy("<i4", "1,", bytes_of(Indices{7}));
  expect_refused({{"g.npz", zip(arrays)}}, "a row for each of the 2 edges", kWithEdges);
}

TEST(EdgeFeatures, AreReadAgainAsInTraining) {
  const Dataset first = load(paying(kPayments), kWithEdges);
  const LoadOptions replay{.encoding = first.encoding};
  EXPECT_EQ(edge_values(load(paying(kPayments), replay)), edge_values(first));

  const Dataset later = load(paying("KIND,new,target,source,amount\ncheque,1,a,b,3\n"), replay);
  EXPECT_EQ(later.edge_feature_names, (Strings{"amount", "kind=card", "kind=cash"}));
  EXPECT_EQ(edge_values(later), "3 0 0");
  expect_note(later, "the model takes 'day' of each edge, which it is not given");
  expect_note(later, "left out 'new': not an input of the model");
  // A model that is trained on from there still takes the column that was absent.
  EXPECT_EQ(load(paying(kPayments), {.encoding = later.encoding}).edge_features.columns, 6);
  expect_note(load(paying(kPayments), {.ignored_columns = {"kind"}, .encoding = first.encoding}),
              "the model takes 'kind' of each edge");
  EXPECT_EQ(load(paying("source,target,amount\n"), replay).edges.sources.size(), 0U);
}

TEST(EdgeFeatures, HaveLimits) {
  std::string kinds = "source,target,kind\n", keys;
  for (int edge = 0; edge < 1100; ++edge) {
    kinds += text("a,b,k", edge % 40, '\n');
    keys += text("a b {'k", edge, "': 1}\n");
  }
  const Dataset data = load(paying(kinds), kWithEdges);
  EXPECT_EQ(data.edge_features.columns, 33);
  EXPECT_EQ(data.edge_feature_names.back(), "kind:other");
  expect_error([&] { list_of(keys); }, "more columns than the limit of 1000");

  Dataset own = load(paying(kPayments), kWithEdges);
  own.edge_features.values[7] = HUGE_VALF;
  expect_error([&] { validate(own); }, "feature 1 of edge 1 is inf");
  own.edge_features.values.pop_back();
  expect_error([&] { validate(own); }, "expected 24 edge feature values, but there are 23");
}

}  // namespace
}  // namespace cugat::test
