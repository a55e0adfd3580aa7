// Data whose whole graphs have the labels, and folds.
#include <algorithm>
#include <cmath>

#include "kernels/base/runtime/fail.h"
#include "tests/data/support.h"

namespace cugat::test {
namespace {

/// Water, a lone argon atom, and salt with no bond. The atoms are out of order.
const Files kMolecules{
    {"nodes.csv",
     "id,graph,mass\nna,salt,23\no,water,16\nh1,water,1\nar,argon,40\nh2,water,1\ncl,salt,35\n"},
    {"edges.csv", "source,target\no,h1\no,h2\n"},
    {"graphs.csv",
     "graph,label,split,heat\nwater,wet,train,4\nargon,dry,val,0.5\nsalt,dry,test,\n"}};

const Files kRestarting{
    {"nodes.csv", "graph,id,mass\nm1,0,16\nm1,1,1\nm2,0,12\nm2,1,14\nm3,0,40\n"},
    {"edges.csv", "graph,source,target,order\nm2,1.0,0,3\nm1,0,1,1\n"},
    {"graphs.csv", "graph,label\nm1,a\nm2,b\nm3,a\n"}};

const Files kTu{{"T_A.txt", "1, 2\n2, 1\n4, 5\n"},
                {"T_graph_indicator.txt", "1\n1\n2\n3\n3\n"},
                {"T_graph_labels.txt", "-1\n1\n0\n"},
                {"T_node_labels.txt", "0\n2\n2\n5\n0\n"},
                {"T_node_attributes.txt", " 1.250, 7\n2, 7\n3, 7\n4, 7\n5, 8\n"},
                {"T_edge_labels.txt", "0\n0\n1\n"}};

Files without(Files files, const std::string& name) {
  files.erase(name);
  return files;
}

TEST(GraphTable, SortsTheNodesAndGivesThemTheirGraphsFeatures) {
  const Dataset data = load(kMolecules);
  EXPECT_EQ(data.level, Level::graphs);
  EXPECT_EQ(data.graph_names, (Strings{"water", "argon", "salt"}));
  EXPECT_EQ(data.ids, (Strings{"o", "h1", "h2", "ar", "na", "cl"}));
  EXPECT_EQ(data.graph_ids, (Indices{0, 0, 0, 1, 2, 2}));
  EXPECT_EQ(edges_of(data), "o>h1 o>h2");
  EXPECT_EQ(data.labels, (Indices{1, 0, 0}));
  EXPECT_EQ(split_of(data), "TVE");
  EXPECT_EQ(data.feature_names, (Strings{"mass", "heat"}));
  EXPECT_EQ(bytes_of(data.features.values),
            bytes_of(Floats{16, 4, 1, 4, 1, 4, 40, 0.5, 23, NAN, 35, NAN}));
  EXPECT_EQ(load(kMolecules, {}, "graphs.csv").graph_names, data.graph_names);
  EXPECT_EQ(load(kMolecules, {.ignored_columns = {"heat"}}).features.columns, 1);
  EXPECT_EQ(
      load(kMolecules, {.column_kinds = {{"graphs.heat", ColumnKind::category}}}).feature_names,
      (Strings{"mass", "heat=0.5", "heat=4"}));
}

TEST(GraphTable, ReadsEveryTask) {
  const Dataset several = load(
      with(kMolecules, {{"graphs.csv", "graph,label_a,label_b\nwater,1,\nargon,1,1\nsalt,0,0\n"}}));
  EXPECT_EQ(several.task, Task::multilabel);
  EXPECT_EQ(bytes_of(several.targets), bytes_of(Floats{1, NAN, 1, 1, 0, 0}));
  const Dataset numbers =
      load(with(kMolecules, {{"graphs.csv", "id;logp\nwater;-1,5\nargon;0,75\nsalt;\n"}}),
           {.label_columns = {"logp"}});
  EXPECT_EQ(numbers.task, Task::regression);
  EXPECT_EQ(bytes_of(numbers.targets), bytes_of(Floats{-1.5, 0.75, NAN}));
  EXPECT_EQ(numbers.split[2], Split::none);
}

TEST(GraphTable, IdsMayRestartInEachGraph) {
  const Dataset data = load(kRestarting, {.edge_features = true});
  EXPECT_EQ(edges_of(data), "m2:1>m2:0 m1:0>m1:1");
  EXPECT_EQ(data.edge_feature_names, Strings{"order"});
  expect_refused(with(kRestarting, {{"edges.csv", "source,target\n0,1\n"}}),
                 "the id '0' is repeated from line 2), so the edges need a column named 'graph'");
  expect_refused(with(kRestarting, {{"edges.csv", "graph,source,target\nm3,0,1\n"}}),
                 "line 2: the target 'm3:1' is not in the node table");
  expect_refused(with(kRestarting, {{"nodes.csv", "graph,id\nm1,0\nm2,0\nm2,0\n"}}),
                 "line 4: the id 'm2:0' is repeated from line 3");

  Files renamed;
  for (const auto& [name, bytes] : kRestarting) renamed[name] = replaced(bytes, "graph", "mol");
  const Dataset first = load(renamed, {.graph_column = "mol"});
  expect_same(first, data);
  expect_same(load(renamed, {.encoding = first.encoding}), data);
}

TEST(GraphTable, NeedsNoNodeTable) {
  const Files files = without(kRestarting, "nodes.csv");
  expect_refused(files, "line 4: the graph 'm3' has no node");
  const Dataset data = load(files, {.unknown_nodes = UnknownNodes::drop});
  EXPECT_EQ(data.ids, (Strings{"m1:0", "m1:1", "m2:1", "m2:0"}));
  EXPECT_EQ(data.labels, (Indices{0, 1}));
}

TEST(GraphTable, TheLabelsDecideTheLevel) {
  const Files both =
      with(kRestarting, {{"nodes.csv", "graph,id,label\nm1,0,O\nm1,1,H\nm2,0,H\nm2,1,H\nm3,0,O\n"},
                         {"graphs.csv", "graph,label,size\nm1,a,2\nm2,b,2\nm3,a,1\n"}});
  expect_refused(both, "--level nodes|graphs");
  const Dataset nodes = load(both, {.level = Level::nodes});
  EXPECT_EQ(nodes.class_names, (Strings{"H", "O"}));
  EXPECT_EQ(nodes.feature_names.back(), "size");
  EXPECT_EQ(load(both, {.encoding = nodes.encoding}).feature_names, nodes.feature_names);
  const Dataset graphs = load(both, {.level = Level::graphs});
  EXPECT_EQ(graphs.class_names, (Strings{"a", "b"}));
  EXPECT_EQ(graphs.feature_names[0], "constant");
  EXPECT_EQ(load(both, {.label_columns = {"size"}}).level, Level::graphs);
  const Dataset typed = load(both, {.column_kinds = {{"label", ColumnKind::category}}});
  EXPECT_EQ(typed.feature_names, (Strings{"label=H", "label=O", "size"}));
  expect_same(load(both, {.encoding = typed.encoding}), typed);
}

TEST(GraphTable, LabelsMayBeRepeatedOnTheNodes) {
  const std::string nodes = "id,graph,y,split\na,1,x,train\nb,2,z,test\nc,1,x,train\nd,2,,\n";
  const Dataset data = load(nodes_alone(nodes), {.label_columns = {"y"}, .level = Level::graphs});
  EXPECT_EQ(data.labels, (Indices{0, 1}));
  EXPECT_EQ(split_of(data), "TE");
  expect_same(load(nodes_alone(nodes), {.encoding = data.encoding}), data);
  expect_refused(nodes_alone(nodes + "e,2,x,\n"),
                 "'b' and 'e' are in one graph but have different labels",
                 {.label_columns = {"y"}, .level = Level::graphs});
  expect_error([] { load_dataset("synthetic", {.level = Level::graphs}); },
               "no whole graphs to label");
}

TEST(GraphTable, TheTablesMustAgree) {
  const auto graphs = [](const std::string& table) {
    return with(kMolecules, {{"graphs.csv", table}});
  };
  expect_refused(graphs("graph,label\nwater,a\nSalt,b\n"), "line 3: the graph 'Salt' has no node");
  expect_refused(graphs("graph,label\n1,a\n"), "none of its graphs");
  expect_refused(graphs("graph,label\nwater,a\nwater,b\n"), "line 3: the id 'water' is repeated");
  expect_refused(graphs("name,label\nwater,a\n"),
                 "no column is named 'graph' (see --graph-column)");
  expect_refused(with(kMolecules, nodes_alone("id,mass\no,16\n")), "each node must name its graph");
  const Dataset data = load(graphs("graph,label\nsalt,a\n"));
  EXPECT_EQ(data.labels, (Indices{0, -1, -1}));
  expect_note(data, "no row for 2 graphs");
}

TEST(GraphTable, AModelPredictsForNewGraphs) {
  const Files one = nodes_alone("id,mass\nc,12\n");
  const Dataset plain = load(one, {.encoding = load(kRestarting).encoding});
  EXPECT_EQ(plain.level, Level::graphs);
  EXPECT_EQ(plain.items(), 1);

  const LoadOptions options{.encoding = load(kMolecules).encoding};
  expect_refused(one, "there is no graphs.csv", options);
  const Dataset data =
      load(with(kMolecules, {{"graphs.csv", "heat,graph\n1,salt\n2,argon\n3,water\n"}}), options);
  EXPECT_EQ(data.labels, (Indices{-1, -1, -1}));
  EXPECT_EQ(data.features.values[1], 1);
}

TEST(Tu, ReadsAFolderOrItsZip) {
  const Dataset data = load(kTu, {.edge_features = true});
  EXPECT_EQ(data.name, "T");
  EXPECT_EQ(edges_of(data), "1>2 2>1 4>5");
  EXPECT_EQ(data.class_names, (Strings{"-1", "0", "1"}));
  EXPECT_EQ(data.labels, (Indices{0, 2, 1}));
  EXPECT_EQ(data.feature_names, (Strings{"node_label=0", "node_label=2", "node_label=5",
                                         "node_attribute_0", "node_attribute_1"}));
  EXPECT_EQ(data.features.values[3], 1.25);
  EXPECT_EQ(data.edge_feature_names, (Strings{"edge_type=0", "edge_type=1"}));

  Files members{{"__MACOSX/T/._T_graph_indicator.txt", "x"}};
  for (const auto& [name, bytes] : kTu) members["T//" + name] = bytes;
  expect_same(load({{"any.zip", zip(members)}}, {}, "any.zip"), data);
  expect_same(load({{"any.zip", zip(members)}}), data);
  expect_same(load(kTu, {}, "T_A.txt"), data);
  EXPECT_EQ(load(kTu, {.level = Level::nodes}).labels, (Indices{0, 1, 1, 2, 0}));

  const Files fewer =
      with(without(kTu, "T_graph_labels.txt"),
           {{"T_node_labels.txt", "5\n5\n5\n5\n9\n"}, {"T_edge_labels.txt", "1\n1\n1\n"}});
  const Dataset later = load(fewer, {.encoding = data.encoding});
  EXPECT_EQ(later.feature_names, data.feature_names);
  EXPECT_EQ(later.edge_features.values, (Floats{0, 1, 0, 1, 0, 1}));
  EXPECT_EQ(load(with(fewer, {{"T_graph_attributes.txt", "1\n2\n2\n"}})).targets,
            (Floats{1, 2, 2}));
}

TEST(Tu, NamesTheFileAtFault) {
  const auto expect = [](const std::string& name, const std::string& bytes, const char* message) {
    expect_refused(with(kTu, {{name, bytes}}), text(name, ": ", message));
  };
  expect("T_A.txt", "0, 1\n", "line 1: expected a whole number in [1, 6)");
  expect("T_A.txt", "1, 3\n", "line 1: the edge joins '1' and '3'");
  expect("T_graph_indicator.txt", "2000000000\n", "it numbers a graph 2000000000");
  expect("T_graph_labels.txt", "1\n", "expected 3 rows");
  expect("T_node_labels.txt", "1\nC\n", "line 2: expected a number");
  expect_refused(without(kTu, "T_A.txt"), "has no 'T_A.txt'");
}

TEST(Tu, ReadsThePublishedFiles) {
  REQUIRE_SHARED("data/tu/MUTAG.zip");
  const Dataset mutag = load_dataset(shared_path("data/tu/MUTAG.zip"), {.edge_features = true});
  EXPECT_EQ(mutag.items(), 188);
  EXPECT_EQ(mutag.nodes(), 3371);
  EXPECT_EQ(mutag.edges.sources.size(), 7442);
  EXPECT_EQ(mutag.features.columns, 7);
  EXPECT_EQ(mutag.edge_features.columns, 4);
  EXPECT_EQ(std::ranges::count(mutag.labels, 1), 125);
  const Dataset proteins = load_dataset(shared_path("data/tu/PROTEINS.zip"));
  EXPECT_EQ(proteins.items(), 1113);
  EXPECT_EQ(proteins.features.columns, 4);
}

TEST(Ogb, ReadsGraphProperties) {
  const Files files{{"raw/edge.csv", "0,1\n1,0\n"},
                    {"raw/edge-feat.csv", "0,0.5\n1,1.5\n"},
                    {"raw/node-feat.csv", "5,0\n7,0\n5,1\n5,0\n7,0\n7,1\n"},
                    {"raw/num-node-list.csv", "2\n1\n2\n1\n"},
                    {"raw/num-edge-list.csv", "1\n0\n1\n0\n"},
                    {"raw/graph-label.csv.gz", gzip("1.0,\n,\n1.0,1.0\n0.0,0.0\n")},
                    {"split/scaffold/train.csv", "0\n1\n"},
                    {"split/scaffold/valid.csv", "3\n"},
                    {"split/scaffold/test.csv", "2\n"}};
  const Dataset data = load(files, {.edge_features = true});
  EXPECT_EQ(data.graph_ids, (Indices{0, 0, 1, 2, 2, 3}));
  EXPECT_EQ(edges_of(data), "0>1 4>3");
  EXPECT_EQ(bytes_of(data.targets), bytes_of(Floats{1, NAN, NAN, NAN, 1, 1, 0, 0}));
  EXPECT_EQ(split_of(data), "T.EV");
  EXPECT_EQ(data.feature_names,
            (Strings{"node_feat_0=5", "node_feat_0=7", "node_feat_1=0", "node_feat_1=1"}));
  EXPECT_EQ(data.edge_feature_names, (Strings{"edge_attr_0=0", "edge_attr_0=1", "edge_attr_1"}));
  EXPECT_EQ(load(without(files, "raw/graph-label.csv.gz"), {.encoding = data.encoding}).items(), 4);
}

TEST(Validate, ChecksWholeGraphs) {
  Dataset data = load(kMolecules);
  data.split.resize(6);
  expect_error([&] { validate(data); }, "expected 3 split entries");
  data.graph_ids = {0, 0, 0, 2, 1, 1};
  expect_error([&] { validate(data); }, "without a gap");
}

}  // namespace
}  // namespace cugat::test
