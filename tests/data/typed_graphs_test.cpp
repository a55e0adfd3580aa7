// Graphs with types of edge: OGB's heterogeneous layout, and triples.
#include "tests/data/database_support.h"

namespace cugat::test {
namespace {

using testing::ElementsAre;

Files mag_files() {
  Files files;
  for (const auto& [name, rows] :
       Files{{"raw/triplet-type-list", "author,writes,paper\npaper,cites,paper\n"},
             {"raw/num-node-dict", "author,paper\n3,4\n"},
             {"raw/relations/author___writes___paper/edge", "0,0\n0,2\n1,3\n"},
             {"raw/relations/author___writes___paper/num-edge-list", "3\n"},
             {"raw/relations/author___writes___paper/edge_reltype", "0\n0\n0\n"},
             {"raw/relations/paper___cites___paper/edge", "2,0\n3,1\n"},
             {"raw/node-feat/paper/node-feat", "0.5,1.5\n0.25,2.5\n0.75,-1\n2,4\n"},
             {"raw/node-feat/paper/node_year", "2015\n2017\n2018\n2019\n"},
             {"raw/node-label/paper/node-label", "0\n1\n1\n0\n"},
             {"split/time/paper/train", "0\n1\n"},
             {"split/time/paper/valid", "2\n"},
             {"split/time/paper/test", "3\n"}})
    files[name + ".csv.gz"] = gzip(rows);
  return files;
}

TEST(TypedOgb, TypesAreTablesAndUndatedEdgesStayRelations) {
  const Dataset data = load_tables(mag_files());
  EXPECT_THAT(table_names(data), ElementsAre("author", "paper"));
  EXPECT_THAT(pairs_of(data, "author___writes___paper"), ElementsAre("0>0", "0>2", "1>3"));
  EXPECT_THAT(pairs_of(data, "paper___cites___paper"), ElementsAre("2>0", "3>1"));
  EXPECT_EQ(table_named(data, "author").rows, 3);
  EXPECT_TRUE(table_named(data, "author").times.empty());
  EXPECT_THAT(data.database->item_times, ElementsAre(2015, 2017, 2018, 2019));
  EXPECT_EQ(features_in(data, "paper", "3"), "feat_0 2, feat_1 4");
  EXPECT_EQ(data.labels, (Indices{0, 1, 1, 0}));
  EXPECT_EQ(split_of(data), "TTVE");
  EXPECT_EQ(visible_before(load_tables(mag_files(), {.encoding = data.encoding})),
            visible_before(data));
}

TEST(TypedOgb, ASchemaTurnsTheYearsIntoAFeature) {
  const Dataset data = load_tables(mag_files(), {.schema = "tables: {paper: {time_col: null}}"});
  EXPECT_TRUE(data.database->item_times.empty());
  EXPECT_THAT(table_named(data, "paper").feature_names, ElementsAre("feat_0", "feat_1", "year"));
}

TEST(TypedOgb, AnIndexChoosesAmongItsSplits) {
  const Files files = with(mag_files(), {{"split/venue/paper/train.csv", "2\n3\n"},
                                         {"split/venue/paper/valid.csv", "0\n"},
                                         {"split/venue/paper/test.csv", "1\n"}});
  EXPECT_EQ(split_of(load_tables(files)), "TTVE");
  EXPECT_EQ(split_of(load_tables(files, {.split_index = 1})), "VETT");
}

TEST(TypedOgb, FilesThatDisagreeAreRefused) {
  const auto expect_flaw = [](const std::string& file, const char* rows, const char* fragment) {
    expect_refused(with(mag_files(), {{"raw/" + file + ".csv.gz", gzip(rows)}}), fragment);
  };
  expect_flaw("relations/paper___cites___paper/edge", "2,0\n3,4\n", "edge.csv.gz: line 2");
  expect_flaw("relations/author___writes___paper/edge", "0,0\n", "num-edge-list");
  expect_flaw("node-feat/paper/node_year", "2015\n", "num-node-dict");
  expect_flaw("triplet-type-list", "author,in,venue\n", "lacks the type 'venue'");
  expect_flaw("triplet-type-list", "author,../in,paper\n", "cannot be the name of a type");
  expect_flaw("num-node-dict", "author,paper\n3,4\n3,4\n", "several graphs");
  expect_flaw("num-node-dict", "author,paper\n2000000000,4\n", "the type 'author'");
}

const std::string kTriples = "a\tlikes\tb\nb\tlikes\tc\nc\thates\ta\nd\thates\tb\n";
const std::string kLabelledNodes =
    "id,age,label,split\na,31,x,train\nb,12,y,train\nc,53,x,val\nd,24,y,test\n";

TEST(Triples, AreLinksWhoseRelationIsAnEdgeFeature) {
  const LoadOptions links{.edge_features = true, .level = Level::links};
  for (const std::string& header :
       Strings{"", "head\trelation\ttail\n", "Subject\tRelation\tObject\n"}) {
    const Dataset data = load({{"edges.txt", header + kTriples}}, links);
    EXPECT_EQ(edges_of(data), "a>b b>c c>a d>b");
    EXPECT_THAT(data.edge_feature_names, testing::Contains(testing::EndsWith("elation=hates")));
    expect_note(data, "with its relation as an edge feature");
  }
  const Dataset first = load({{"edges.txt", kTriples}}, links);
  EXPECT_EQ(edges_of(load({{"edges.txt", "a likes z\n"}}, {.encoding = first.encoding})), "a>z");
  const Dataset coded =
      load({{"edges.csv", "head,tail,relation\n0,1,4\n1,2,4\n2,0,9\n"}}, {.edge_features = true});
  EXPECT_THAT(coded.edge_feature_names, ElementsAre("relation=4", "relation=9"));
}

TEST(Triples, BetweenLabelledNodesAreRelationsOfOneTable) {
  const Files files{{"nodes.csv", kLabelledNodes}, {"edges.txt", kTriples}};
  const Dataset data = load_tables(files);
  EXPECT_THAT(relations_of(data), ElementsAre("hates>nodes", "likes>nodes"));
  EXPECT_THAT(pairs_of(data, "hates"), ElementsAre("c>a", "d>b"));
  EXPECT_EQ(features_in(data, "nodes", "c"), "age 53");
  EXPECT_EQ(split_of(data), "TTVE");
  for (Index item = 0; item < 4; ++item)
    EXPECT_EQ(data.database->tables[0].id(data.database->item_rows[item]), data.id(item));

  const LoadOptions model{.encoding = data.encoding};
  const Dataset later = load_tables(with(files, {{"edges.txt", "a likes d\nb owes c\n"}}), model);
  EXPECT_EQ(relations_of(later), relations_of(data));
  expect_note(later, "left out 1 triple whose relation the model lacks");
  const Files plain = with(files, {{"edges.txt", "source\trelation\ttarget\n" + kTriples}});
  EXPECT_EQ(load(plain).database, nullptr);
  expect_refused(plain, "the model was trained on triples", model);

  std::string many = "head,relation,tail\n";
  for (int relation = 0; relation <= 256; ++relation)
    many += "a,r" + std::to_string(relation) + ",b\n";
  expect_refused(with(files, {{"edges.txt", many}}), "more relations than the limit of 256");
}

}  // namespace
}  // namespace cugat::test
