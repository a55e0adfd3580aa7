// nodes.csv and edges.csv: clean, as people save them, and wrong.
#include <cmath>

#include "kernels/base/runtime/fail.h"
#include "tests/data/support.h"

namespace cugat::test {
namespace {

const std::string kNodes =
    "id,label,split,age,income\n"
    "ann,low,train,34,0.5\n"
    "Zoë,high,val,51,-2\n"
    "2746,,,28,1e3\n"
    "bob,low,test,7,12.25\n";
const std::string kEdges = "source,target\nann,Zoë\n2746,ann\nbob,2746\n";
const std::string kNoEdges = "source,target\n";

using Cases = std::vector<std::pair<std::string, std::string>>;

Files tables(const std::string& nodes, const std::string& edges = kEdges) {
  return {{"nodes.csv", nodes}, {"edges.csv", edges}};
}

/// Nodes 0, 1, 2... with these cells under `header`.
Files labelled(const Strings& cells, const std::string& header = "label") {
  std::string nodes = "id,x," + header + "\n";
  for (std::size_t node = 0; node < cells.size(); ++node) {
    nodes += text(node, ",1,", cells[node], '\n');
  }
  return tables(nodes, kNoEdges);
}

TEST(Tables, ReadsACleanFolder) {
  const Dataset data = load(tables(kNodes));
  EXPECT_EQ(data.ids, (Strings{"ann", "Zoë", "2746", "bob"}));
  EXPECT_EQ(edges_of(data), "ann>Zoë 2746>ann bob>2746");
  EXPECT_EQ(data.feature_names, (Strings{"age", "income"}));
  EXPECT_EQ(data.features.values, (Floats{34, 0.5, 51, -2, 28, 1000, 7, 12.25}));
  EXPECT_EQ(data.task, Task::classes);
  EXPECT_EQ(data.class_names, (Strings{"high", "low"}));
  EXPECT_EQ(data.labels, (Indices{1, 0, -1, 1}));
  EXPECT_EQ(split_of(data), "TV.E");
  EXPECT_EQ(data.notes, Strings{});
}

std::string all_quoted(const std::string& file) {
  const std::string inner = replaced(replaced(file, ",", "\",\""), "\n", "\"\n\"");
  return '"' + inner.substr(0, inner.size() - 1);
}

std::string with_index(const std::string& file, const std::string& name) {
  std::istringstream lines(file);
  std::string result;
  int index = -1;
  for (std::string line; std::getline(lines, line); ++index) {
    result += text(index < 0 ? name : text(index), ',', line, '\n');
  }
  return result;
}

TEST(Tables, GiveTheSameResultHoweverTheyAreSaved) {
  using Text = const std::string&;
  const std::map<std::string, std::string (*)(Text)> ways{
      {"byte-order mark", [](Text file) { return "\xEF\xBB\xBF" + file; }},
      {"CRLF", [](Text file) { return replaced(file, "\n", "\r\n"); }},
      {"CR", [](Text file) { return replaced(file, "\n", "\r"); }},
      {"no last line end", [](Text file) { return file.substr(0, file.size() - 1); }},
      {"tabs", [](Text file) { return replaced(file, ",", "\t"); }},
      {"semicolons", [](Text file) { return replaced(file, ",", ";"); }},
      {"bars", [](Text file) { return replaced(file, ",", "|"); }},
      {"spaces", [](Text file) { return replaced(file, ",", " ,\xC2\xA0 "); }},
      {"quotes", all_quoted},
      {"empty rows", [](Text file) { return '\n' + replaced(file, "\n", "\n\n,,\n \n"); }},
      {"empty last column", [](Text file) { return replaced(file, "\n", ",\n"); }},
      {"title", [](Text file) { return "Export of 3 May, by id\n\n" + file; }},
      {"padded title", [](Text file) { return "Customers,,,,\n,,,,\n" + file; }},
      {"Excel's hint", [](Text file) { return "sep=;\n" + replaced(file, ",", ";"); }},
      {"comments", [](Text file) { return "# from a to b\n" + file + "# the end\n"; }},
      {"NumPy's header", [](Text file) { return "# " + file; }},
      {"header again", [](Text file) { return file + file.substr(0, file.find('\n')); }},
      {"pandas index", [](Text file) { return with_index(file, ""); }},
      {"index read back", [](Text file) { return with_index(file, "Unnamed: 0"); }},
      {"gzip", gzip},
      {"joined gzip", [](Text file) { return gzip(file.substr(0, 9)) + gzip(file.substr(9)); }},
  };
  const Dataset clean = load(tables(kNodes));
  for (const auto& [name, save] : ways) {
    SCOPED_TRACE(name);
    expect_same(load(tables(save(kNodes), save(kEdges))), clean);
  }
}

TEST(Tables, GiveTheSameResultHoweverTheyAreTyped) {
  const Dataset clean = load(tables(kNodes));
  for (const Files& files : {
           tables(replaced(kNodes, "id,label,split", "ID,Label,SPLIT")),
           tables(replaced(replaced(kNodes, "val", "Validation"), "train", "TRAIN")),
           tables(replaced(replaced(kNodes, ",", ";"), ".", ",")),
           tables(replaced(kNodes, ",,,", ",NA,NA,")),
           tables(replaced(kNodes, "id,", ",")),
           tables("age,split,id,income,label\n34,train,ann,.5,low\n51,val,Zoë,-2.0,high\n"
                  "+28,,2746,1E+03,\n7,test,bob,12.25,low\n"),
           tables(kNodes, "Target,weight,Source\nZoë,1,ann\nann,1,2746\n2746,1,bob\n"),
           tables(kNodes, replaced(kEdges, "source,target", "src,dst")),
           tables(kNodes, replaced(kEdges, "source,target", "citing,cited")),
           tables(kNodes, replaced(kEdges, "source,target\n", "")),
           tables(kNodes, replaced(kEdges, "source,target", "Who knows whom")),
           tables(kNodes, replaced(kEdges, "2746", "2746.0")),
           tables(kNodes, replaced(kEdges, "2746", "2.746000000000000000e+03")),
           Files{{"Nodes.TSV", replaced(kNodes, ",", "\t")}, {"edges.csv.gz", gzip(kEdges)}},
       }) {
    SCOPED_TRACE(testing::PrintToString(files));
    expect_same(load(files), clean);
  }
}

TEST(Tables, KeepIdsAsText) {
  const Dataset data = load(tables("id,x\n007,1\n7,2\n\"a,\"\"b\"\"\nc\",3\n#tag,4\nNA,5\n1.10,6\n",
                                   "source,target\n007,7\n#tag,\"a,\"\"b\"\"\nc\"\nNA,1.10\n"));
  EXPECT_EQ(edges_of(data), "007>7 #tag>a,\"b\"\nc NA>1.10");
  EXPECT_EQ(edges_of(load(tables("id,x\n2746.0,1\n1e+05,2\n", "source,target\n2746,100000\n"))),
            "2746>100000");
}

TEST(Tables, ReadLinesAcrossTheReadersBuffers) {
  const Dataset data = load(tables(kNodes, "source,target\r\n" + repeated("ann,bob\r\n", 300'000)));
  EXPECT_EQ(data.edges.sources, Indices(300'000, 0));
  expect_refused(tables(kNodes, "source,target\r\n" + repeated("ann,bob\r\n", 300'000) + "ann,x"),
                 "line 300002: the target 'x'");
}

TEST(Tables, NameTheLineAndCauseOfAWrongNode) {
  for (const auto& [nodes, message] : Cases{
           {kNodes + "ann,low,,1,1\n", "line 6: the id 'ann' is repeated from line 2"},
           {"id,x\n7,1\n7.0,1\n", "line 3: the id '7' is repeated from line 2"},
           {kNodes + ",low,,1,1\n", "line 6: the id is empty"},
           {replaced(kNodes, "51", "old"),
            "line 3: expected a number in the column 'age', but found 'old'"},
           {replaced(kNodes, "51", "-inf"), "line 3: expected a finite number"},
           {replaced(kNodes, "51", "1e39"), "line 3: expected a finite number"},
           {replaced(kNodes, ",51", ""), "line 3: expected 5 cells, as in the header, but found 4"},
           {replaced(kNodes, "51", "5,1"),
            "line 3: expected 5 cells, as in the header, but found 6"},
           {replaced(kNodes, "val", "later"), "line 3: expected train, val, test or nothing"},
           {replaced(kNodes, "high", "\"high"), "line 3: a quote is never closed"},
           {replaced(kNodes, "high", "hi\"gh"), "line 3: a quote is out of place"},
           {replaced(kNodes, "ë", "\xEB"), "line 3 is not UTF-8 text"},
           {std::string("\xFF\xFEi\0d\0", 6), "line 1 is not UTF-8 text"},
           {replaced(kNodes, "income", "age"), "line 1: two columns are named 'age'"},
           {replaced(kNodes, "income", "ID"), "line 1: two columns are named 'id'"},
           {kNodes + "Total,,,120,1010.75\n", "line 6: the row 'Total' holds sums"},
           {"id;x\na;1,250\nb;3\n",
            "line 2: the comma in '1,250' could mark decimals or thousands"},
           {"id;x\na;1,5\nb;2.5\n",
            "line 2: '1,5' needs a decimal comma, but '2.5' on line 3 needs"},
           {"Title\n\nid,x\n\"a\nb\",1\n\nc,x\n", "line 7: expected a number"},
           {"name,label,x\na,edge,1\nb,node,2\nc,edge,3\n",
            "no column is named 'id' (see --id-column)"},
           {"id,x\n", "it has a header but no nodes"},
           {"", "it has no rows"},
           {gzip(kNodes).substr(0, 40), "the gzip data is truncated"},
           {gzip(kNodes).replace(20, 4, "oops"), "the gzip data is damaged"},
       }) {
    expect_refused(tables(nodes), "nodes.csv: " + message);
  }
}

TEST(Tables, NameTheLineAndCauseOfAWrongEdge) {
  for (const auto& [edges, message] : Cases{
           {kEdges + "ann,eve\n", "line 5: the target 'eve' is not in the node table"},
           {kEdges + "ann,e\u0301ve\n",
            "line 5: the target 'e\u0301ve' is not in the node table; letters"},
           {kEdges + "Ann,bob\n", "line 5: the source 'Ann' is not in the node table"},
           {kEdges + "2.7E+03,bob\n", "line 5: the source '2.7E+03' is not in the node table"},
           {kEdges + ",bob\n", "line 5: the source is empty"},
           {kEdges + "ann\n", "line 5: expected 2 cells"},
           {"ann,eve\nann,bob\n", "line 1: the target 'eve'"},
           {"ann,bob\nann,bob,bob\n", "line 2: expected 2 cells, as in the first row"},
           {"one,other,w\nann,bob,1\n", "no column is named 'source' (see --source-column)"},
           {"source,v,w\nann,bob,1\n", "no column is named 'target' (see --target-column)"},
           {"", "it has no rows"},
       }) {
    expect_refused(tables(kNodes, edges), "edges.csv: " + message);
  }
  expect_refused({{"nodes.csv", kNodes}}, "has no edges.csv");
  expect_refused({{"people.csv", kNodes}, {"edges.csv", kEdges}}, "has no nodes.csv");
}

TEST(Tables, SayWhatTheyLeftOutOrAssumed) {
  expect_note(load(tables("Title\n" + kNodes)), "skipped 1 line of title");
  expect_note(load(tables(with_index(kNodes, ""))), "column 1, which has no name");
  expect_note(load(tables(kNodes, "source,target,weight\nann,bob,2\n")), "'weight'");
  expect_note(load(tables(kNodes, "citing,cited\nann,bob\n")), "'citing' as the source");
  expect_note(load(tables(kNodes, kNoEdges)), "no edges");
  expect_note(load(tables(replaced(kNodes, ",,,", ",,test,"))), "left 1 unlabelled node out");
  expect_note(load(labelled({"a", "N/A"})), "'N/A' to mean unlabelled");
  expect_note(load(labelled({"a", "A"})), "differ only in case");
  expect_note(load(labelled({"0", "1", "l"})), "'l' on line 4 is not");
  expect_note(load(labelled({"", ""})), "'label' is empty");
  expect_note(load(labelled({"1", "2"}, "y")), "no column is named 'label'");
}

TEST(Tables, TakeOtherFilesAndColumns) {
  const TemporaryFolder folder;
  LoadOptions options{
      .nodes_file = folder.write(
          "people.csv", "Who,name,kind,part,site,x\na,Ann,u,test,s,1\nb,Bob,v,train,s,2\n"),
      .edges_file = folder.write("calls.csv", "when,callee,caller\nnoon,a,b\n"),
      .id_column = "who",
      .label_columns = {"KIND"},
      .split_column = "part",
      .graph_column = "site",
      .source_column = "caller",
      .target_column = "callee",
      .ignored_columns = {"name"}};
  const Dataset data = load_dataset("", options);
  EXPECT_EQ(edges_of(data), "b>a");
  EXPECT_EQ(data.feature_names, Strings{"x"});
  EXPECT_EQ(data.class_names, (Strings{"u", "v"}));
  EXPECT_EQ(split_of(data), "ET");
  EXPECT_EQ(data.graph_ids, (Indices{0, 0}));

  expect_refused(tables(kNodes), "no column is named 'y' (see --label-column)",
                 {.label_columns = {"y"}});
  expect_refused(tables(kNodes), "'age' is given two roles",
                 {.label_columns = {"age"}, .ignored_columns = {"age"}});
  expect_refused(tables(kNodes), "the data has 1 split", {.split_index = 1});
  expect_error([] { load_dataset("synthetic", {.id_column = "id"}); }, "need a node table");
  expect_error([&] { load_dataset("synthetic", options); }, "are for tables");
}

TEST(Labels, BecomeClasses) {
  struct Case {
    Strings cells, names;
    Indices labels;
  };
  for (const Case& expected : std::vector<Case>{
           {{"3", "0", "", "1.0"}, {"0", "1", "2", "3"}, {3, 0, -1, 1}},
           {{"10", "2", "1"}, {"1", "2", "10"}, {2, 1, 0}},
           {{"0", "-1", "1"}, {"0", "1"}, {0, -1, 1}},
           {{"1", "-1"}, {"-1", "1"}, {1, 0}},
           {{"True", "False", "nan"}, {"False", "True"}, {1, 0, -1}},
       }) {
    const Dataset data = load(labelled(expected.cells));
    EXPECT_EQ(data.class_names, expected.names);
    EXPECT_EQ(data.labels, expected.labels);
  }
  EXPECT_EQ(load(labelled({"0,1", "1,0", ","}, "label_a,label_b")).labels, (Indices{1, 0, -1}));
}

TEST(Labels, BecomeSeveralLabelsOrTargets) {
  const Dataset columns = load(labelled({"1,1", "0,1", "0,0"}, "label_a,label_b"));
  EXPECT_EQ(columns.task, Task::multilabel);
  EXPECT_EQ(columns.class_names, (Strings{"label_a", "label_b"}));
  EXPECT_EQ(columns.targets, (Floats{1, 1, 0, 1, 0, 0}));
  const Dataset lists = load(labelled({"b|a", "['b']", "[]"}), {.task = Task::multilabel});
  EXPECT_EQ(lists.class_names, (Strings{"a", "b"}));
  EXPECT_EQ(lists.targets, columns.targets);

  const Dataset fractions = load(labelled({"2.5", "-1", ""}));
  ASSERT_EQ(fractions.task, Task::regression);
  EXPECT_THAT(fractions.targets, testing::ElementsAre(2.5, -1, testing::IsNan()));
  expect_note(fractions, "regression target");
  EXPECT_EQ(load(labelled({"0", "3"}), {.task = Task::regression}).targets, (Floats{0, 3}));

  expect_refused(labelled({"2.5", "1.5", "l.5"}), "line 4: expected a finite number as the label");
  expect_refused(labelled({"1,1", "0,2"}, "label_a,label_b"), "expected 0 or 1",
                 {.task = Task::multilabel});
}

TEST(EdgeList, IsReadInItsUsualForms) {
  for (const std::string& file : Strings{
           "# Directed graph\n# FromNodeId\tToNodeId\n30\t7\n7\t1000\n",
           "# links from pages to pages\n# Nodes: 3 Edges: 2 x\n30 7\n7 1000\n",
           "% sym\n  30    7\n   7 1000\n",
           "30,7\n7,1000",
           "30 7 0.5\n7 1000 2\n",
           "30 7 {'weight': 1, 'kind': 'a'}\n7 1000 {}\n",
           "3.000000000000000000e+01 7.000000000000000000e+00\n7.0 1000.0\n",
           "Calls made in May\n\n30,7\n7,1000\n",
           "node_1,node_2\n30,7\n7,1000\n",
           gzip("30 7\n7 1000\n"),
       }) {
    SCOPED_TRACE(file);
    const Dataset data = load({{"web.txt", file}}, {}, "web.txt");
    EXPECT_EQ(data.ids, (Strings{"7", "30", "1000"}));
    EXPECT_EQ(edges_of(data), "30>7 7>1000");
  }
}

TEST(EdgeList, GetsOnlyAConstantAsItsFeature) {
  const Dataset data = load({{"edges.txt", "b a\nb c\n"}});
  EXPECT_EQ(data.ids, (Strings{"b", "a", "c"}));
  EXPECT_EQ(data.features.values, (Floats{1, 1, 1}));
  EXPECT_EQ(data.outputs(), 0);
  expect_note(data, "no features");
}

TEST(EdgeList, PointsOutTextAmongNumbers) {
  expect_refused({{"edges.txt", "1 2\n3 nan\n"}}, "line 2: expected a node's id, but found 'nan'");
  expect_note(load({{"edges.txt", "1 2\n3 3.000\n"}}), "'3.000' on line 2 is not");
  expect_note(load({{"edges.txt", "1 2\n3 1.23457E+11\n"}}), "'1.23457E+11' on line 2 is not");
}

TEST(MatrixMarket, CountsFromOneAndMirrorsATriangle) {
  const std::string symmetric = samples("symmetric.mtx").at("symmetric.mtx");
  const Dataset data = load_dataset(sample("symmetric.mtx"));
  EXPECT_EQ(data.nodes(), 4);
  EXPECT_EQ(edges_of(data), "2>1 1>2 3>2 2>3 3>3");
  const Files general{{"edges.mtx", replaced(symmetric, "symmetric", "general")}};
  EXPECT_EQ(edges_of(load(general)), "2>1 3>2 3>3");
  EXPECT_EQ(edges_of(load(with(general, {{"nodes.csv", "id\n4\n3\n2\n1\n"}}))), "2>1 3>2 3>3");
  EXPECT_EQ(edges_of(load(with(general, {{"nodes.csv", "id\n3\n2\n1\n0\n"}}))), "1>0 2>1 2>2");
  EXPECT_EQ(edges_of(load(with(general, {{"nodes.csv", "id\na\nb\nc\nd\n"}}))), "b>a c>b c>c");

  for (const auto& [file, message] : Cases{
           {replaced(symmetric, "2 1 0.5", "2 0 0.5"), "line 4: expected an index from 1 to 4"},
           {replaced(symmetric, "4 4 3", "4 5 3"), "line 3: expected a square matrix"},
           {replaced(symmetric, "4 4 3", "4 4 9"), "claims 9 entries, but there are 3"},
           {replaced(symmetric, "coordinate", "array"), "line 1: expected '%%MatrixMarket"},
       }) {
    expect_refused({{"edges.mtx", file}}, message);
  }
}

TEST(Linqs, PutsTheCitedPaperFirstAndCountsUnknownPapers) {
  const Files files{{"papers.content", "35\t0\t1\tAI\nghani01\t1\t0\tML\n"},
                    {"papers.cites", "35\tghani01\n35\tlost\ngone\t35\n"}};
  for (const char* source : {"", "papers", "papers.content", "papers.cites"}) {
    const Dataset data = load(files, {}, source);
    EXPECT_EQ(edges_of(data), "ghani01>35");
    EXPECT_EQ(data.features.values, (Floats{0, 1, 1, 0}));
    EXPECT_EQ(data.class_names, (Strings{"AI", "ML"}));
    expect_note(data, "left out 2 citations of or by papers that have no row, the first on line 2");
  }
  expect_refused(with(files, {{"papers.cites", "1\t2\n"}}), "papers.cites: none of its citations");
}

}  // namespace
}  // namespace cugat::test
