// Data as links to predict, and files of pairs to score.
#include <algorithm>
#include <set>

#include "host/data/tables/pairs.h"
#include "kernels/base/runtime/fail.h"
#include "tests/data/support.h"

namespace cugat::test {
namespace {

const LoadOptions kLinks{.level = Level::links};
const std::string kRatings = "userId,movieId,rating\n1,1,4\n1,2,3\n2,1,5\n3,2,1\n";

Files link_table(const std::string& edges) { return {{"edges.csv", edges}}; }

std::string parts_of(const Dataset& data) { return split_of({.split = data.edge_split}); }

std::set<std::string> pairs_in(const Dataset& data, Split part) {
  std::set<std::string> pairs;
  for (std::size_t edge = 0; edge < data.edge_split.size(); ++edge) {
    const std::string one = data.id(data.edges.sources[edge]),
                      two = data.id(data.edges.targets[edge]);
    if (data.edge_split[edge] == part)
      pairs.insert(text(std::min(one, two), ' ', std::max(one, two)));
  }
  return pairs;
}

std::size_t nodes_with_training_edges(const Dataset& data) {
  std::set<Index> nodes;
  for (std::size_t edge = 0; edge < data.edge_split.size(); ++edge) {
    if (data.edge_split[edge] == Split::train)
      nodes.insert({data.edges.sources[edge], data.edges.targets[edge]});
  }
  return nodes.size();
}

std::string more_links() {
  std::string lines;
  for (int at = 0; at < 100; ++at) lines += text('n', at, ",n", at + 7, '\n');
  return lines;
}

std::string pairs_read(const std::string& file, const Dataset& data) {
  const TemporaryFolder folder;
  return edges_of({.edges = read_pairs(folder.write("pairs.csv", file), data), .ids = data.ids});
}

TEST(Links, HoldOutPairsWhateverTheirOrder) {
  std::string once, twice = "n0,n0\n";
  for (int at = 0; at < 200; ++at) {
    once += text('n', at, ",n", at + 1, '\n');
    twice += text('n', 200 - at, ",n", 199 - at, "\nn", 199 - at, ",n", 200 - at, '\n');
  }
  const Dataset data = load(link_table("source,target\n" + once), kLinks);
  const Dataset mixed = load(link_table("source,target\n" + twice), kLinks);
  // Of 20 and 10, less those that a node cannot spare.
  EXPECT_EQ(pairs_in(data, Split::test).size(), 16);
  EXPECT_EQ(pairs_in(data, Split::validation).size(), 7);
  EXPECT_EQ(nodes_with_training_edges(data), data.nodes());
  EXPECT_FALSE(
      load(link_table("source,target\n" + twice), {.encoding = data.encoding}).split_is_new);
  EXPECT_TRUE(load(link_table("source,target\n" + once + more_links()), {.encoding = data.encoding})
                  .split_is_new);
  for (const Split part : {Split::train, Split::validation, Split::test}) {
    EXPECT_EQ(pairs_in(mixed, part), pairs_in(data, part));
  }
  EXPECT_EQ(mixed.edge_split[0], Split::none);
  EXPECT_EQ(data.feature_names, Strings{"constant"});
  EXPECT_EQ(data.features.values, Floats(201, 1));
  EXPECT_TRUE(data.sides.empty());

  const Dataset other =
      load(link_table("source,target\n" + once), {.split_seed = 1, .level = Level::links});
  EXPECT_NE(other.edge_split, data.edge_split);
  EXPECT_EQ(load(link_table("source,target\n" + once), {.encoding = other.encoding}).edge_split,
            other.edge_split);
}

TEST(Links, HaveNoLabels) {
  const Files files{{"nodes.csv", "id,label,split,age\na,None,train,1\nb,x,test,2\n"},
                    {"edges.csv", "source,target\na,b\n"}};
  const Dataset data = load(files, kLinks);
  EXPECT_EQ(data.feature_names, Strings{"age"});
  EXPECT_TRUE(data.class_names.empty() && data.labels.empty() && data.split.empty());
  EXPECT_EQ(
      load(files, {.encoding = data.encoding, .missing_marks = Strings{}, .level = Level::nodes})
          .outputs(),
      2);
  expect_refused(files, "--folds", {.level = Level::links, .folds = 3});

  REQUIRE_SHARED("data/planetoid/ind.cora.x");
  const Dataset cora = load_dataset("cora", kLinks);
  EXPECT_EQ(pairs_in(cora, Split::test).size(), 477);
  EXPECT_EQ(pairs_in(cora, Split::validation).size(), 233);
  EXPECT_EQ(nodes_with_training_edges(cora), cora.nodes());
  EXPECT_EQ(cora.outputs(), 0);
}

TEST(Links, FollowASplitColumn) {
  const std::string edges =
      "source,target,split,w\na,b,train,1\nb,a,test,2\nb,c,val,3\nc,c,test,4\nc,d,,5\nd,a,train,"
      "6\n";
  const Dataset data = load(link_table(edges), {.edge_features = true, .level = Level::links});
  EXPECT_EQ(parts_of(data), "EEV.TT");
  EXPECT_EQ(data.edge_feature_names, Strings{"w"});
  expect_note(data, "moved 1 edge to the held-out part");
  const Files renamed = link_table(replaced(edges, "split", "part"));
  EXPECT_EQ(parts_of(load(renamed, kLinks)), "EEV.TT");
  EXPECT_EQ(parts_of(load(renamed, {.split_column = "part", .level = Level::links})), "EEV.TT");
  expect_refused(renamed, "no column is named 'fold'",
                 {.split_column = "fold", .level = Level::links});
  expect_refused(link_table(replaced(edges, "val", "later")), "line 4: expected train, val, test",
                 kLinks);
  expect_note(load(link_table(edges), {.ignored_columns = {"split"}, .level = Level::links}),
              "made one with seed 0");
}

TEST(Links, AreTheRowsThatTheirLabelMarks) {
  const std::string rows = "\na,b,1\nb,c,1\nc,d,1\na,c,0\nb,d,0\n";
  const auto expect_three = [](const Dataset& data) {
    EXPECT_EQ(edges_of(data), "a>b b>c c>d");
    EXPECT_EQ(edges_of({.edges = data.unlinked, .ids = data.ids}), "a>c b>d");
    EXPECT_EQ(data.edge_features.columns, 0);
  };
  const LoadOptions usual{.edge_features = true, .level = Level::links};
  expect_three(load(link_table("source,target,label" + rows), usual));
  expect_three(load(
      link_table("source,target,Label\na,b,True\nb,c,1.0\nc,d,yes\na,c,False\nb,d,0.0\na,d,\n"),
      usual));

  const Files other = link_table("source,target,is_link" + rows);
  expect_refused(other, "and give --label-column is_link", usual);
  expect_refused(link_table(rows.substr(1)), "'weight' could say which rows are links", kLinks);
  expect_refused(link_table("source,target,label\na,b,1\nb,c,-1\n"), "could say which rows", usual);
  expect_refused(link_table("source,target,y\na,b,1\nb,c,-1\n"), "could say which rows", usual);
  expect_refused(link_table("source,target,label\na,b,pos\nb,c,neg\n"), "write 1 for a link",
                 usual);
  expect_refused(link_table("source,target,label" + rows + "a,d,about 1\n"),
                 "line 7: expected 1 for a link", usual);
  const Dataset told =
      load(other, {.label_columns = {"is_link"}, .edge_features = true, .level = Level::links});
  expect_three(told);
  expect_three(load(other, {.encoding = told.encoding}));
  expect_three(load(with(other, {{"nodes.csv", "id\na\nb\nc\nd\n"}}),
                    {.label_columns = {"is_link"}, .level = Level::links}));
  const Dataset all = load(other, {.ignored_columns = {"is_link"}, .level = Level::links});
  EXPECT_EQ(all.edges.sources.size(), 5);
  EXPECT_EQ(load(other, {.encoding = all.encoding}).edges.sources.size(), 5);
}

TEST(Links, EncodeColumnsByTheTrainingEdges) {
  const Dataset data =
      load(link_table("source,target,split,kind,flag\na,b,train,x,2\nb,c,train,y,2\nc,d,train,x,2\n"
                      "d,e,test,secret,1\n"),
           {.edge_features = true, .level = Level::links});
  EXPECT_EQ(data.edge_feature_names, (Strings{"kind=x", "kind=y"}));
  EXPECT_EQ(data.edge_features.values, (Floats{1, 0, 0, 1, 1, 0, 0, 0}));
  EXPECT_THAT(data.encoding, testing::Not(testing::HasSubstr("secret")));
}

TEST(Sides, AreNamedOrStated) {
  const Dataset data = load(link_table(kRatings), kLinks);
  EXPECT_EQ(edges_of(data), "user:1>movie:1 user:1>movie:2 user:2>movie:1 user:3>movie:2");
  EXPECT_EQ(data.sides,
            (std::vector{Side::source, Side::source, Side::source, Side::target, Side::target}));
  EXPECT_EQ(edges_of(load(link_table("item,user\n7,8\n"), {.encoding = data.encoding})),
            "user:8>movie:7");
  EXPECT_EQ(edges_of(load(link_table("Customer ID;Product ID\nann;tea\n"), kLinks)), "ann>tea");
  EXPECT_EQ(load(link_table(kRatings), {.level = Level::links, .two_sided = false}).nodes(), 3);

  const LoadOptions stated{.level = Level::links, .two_sided = true};
  EXPECT_EQ(edges_of(load(link_table("source,target\n1,1\n"), stated)), "source:1>target:1");
  const Files with_rows{{"nodes.csv", "id\n1\n2\n3\n"}, {"edges.csv", kRatings}};
  expect_refused(with_rows, "'1' is both a source and a target", stated);
  expect_refused(with_rows, "name different things", kLinks);
  expect_refused(with_rows, "--two-sided is for", {.two_sided = true});
}

TEST(Sides, AreInferredFromEnoughEdges) {
  const auto sides = [](int edges) {
    std::string list = "source,target\n";
    for (int at = 0; at < edges; ++at) list += text('u', at % 7, ",i", at % 10, '\n');
    return load(link_table(list), kLinks).sides.size();
  };
  EXPECT_EQ(sides(12), 0);
  EXPECT_EQ(sides(40), 17);
}

TEST(Pairs, AreReadAsUsersSaveThem) {
  const Dataset data = load(link_table("source,target\nann,bob\nbob,7\n"), kLinks);
  for (const char* file :
       {"ann,7\nbob,ann\n", "ann 7.0\nbob ann", "a,b\r\nann,7\r\n\r\nbob,ann\r\n",
        "note;target;source\nx;7;ann\ny;ann;bob\n", ",a,b\n0,ann,7\n1,bob,ann\n",
        "ann,7,x\nbob,ann,y\n", "node,rank,neighbour\nann,1,7\nbob,1,ann\n",
        "To score\nann\t7\nbob\tann\n"}) {
    EXPECT_EQ(pairs_read(file, data), "ann>7 bob>ann") << file;
  }
  const auto expect = [&](const char* file, const char* message) {
    expect_error([&] { pairs_read(file, data); }, text("pairs.csv: ", message));
  };
  expect("source,target\nann,bob\nann,eve\n", "line 3: the target 'eve' is not a node");
  expect("eve,ann\n", "line 1: the source 'eve' is not a node");
  expect("eve,max\n", "line 1: the source 'eve' is not a node");
  expect("ANN,EVE\nann,bob\n", "line 1: the source 'ANN' is not a node");
  expect("ann2,eve\nann,bob\n", "line 1: the source 'ann2' is not a node");
  expect("ann,bob\nann\n", "line 2: expected a source and a target");
  expect("source,target\n", "it has no pairs");
  expect("", "it has no pairs");

  const Dataset ratings = load(link_table(kRatings), kLinks);
  for (const char* file : {"3,1\n", "movieId,userId\n1,3\n", "user:3,movie:1\n", "a,b\n3,1\n",
                           "a,b\nuser:3,movie:1\n"}) {
    EXPECT_EQ(pairs_read(file, ratings), "user:3>movie:1") << file;
  }
}

TEST(Pairs, NeedKnownNamesAmongMoreThanTwoColumns) {
  const Dataset data = load(link_table("source,target\n1,2\n2,3\n"), kLinks);
  EXPECT_EQ(pairs_read("node,rank,neighbour,score\n1,1,3,0.5\n", data), "1>3");
  for (const char* file : {"id,node1,node2\n1,2,3\n", "label,a,b\n1,2,3\n"}) {
    expect_error([&] { pairs_read(file, data); }, "name them source and target");
  }
  EXPECT_EQ(pairs_read("node,rank,neighbour,side\n1,1,2,source\n1,1,2,target\n",
                       load(link_table(kRatings), kLinks)),
            "user:1>movie:2 movie:1>user:2");
}

TEST(Pairs, MayHaveTheEscapeForSpreadsheets) {
  const Dataset data = load(link_table("source,target\n@a,=b\n'@c,@c\n"), kLinks);
  EXPECT_EQ(pairs_read("source,target\n'@a,'=b\n'@c,@c\n", data), "@a>=b '@c>@c");
}

TEST(Links, AreSuggestedForATableOfTwoSides) {
  expect_refused(link_table(kRatings), "from 'userId' to 'movieId', train with --task links");
}

}  // namespace
}  // namespace cugat::test
