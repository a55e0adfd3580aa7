// Edge files that are not simply a source and a target a line, and files of other formats.
#include "kernels/base/runtime/fail.h"
#include "tests/data/support.h"

namespace cugat::test {
namespace {

using namespace std::string_literals;

const std::string kFiveNodes = "id,x\n0,1\n1,1\n2,1\n3,1\n4,1\n";

Files edges_alone(const std::string& edges) { return {{"edges.csv", edges}}; }
Files with_five_nodes(const std::string& edges) {
  return {{"nodes.csv", kFiveNodes}, {"edges.csv", edges}};
}

TEST(EdgeShapes, ThatAreNoListAreRefused) {
  for (const auto& [edges, cause] : std::vector<std::pair<std::string, std::string>>{
           {"0,1,2,3\n1,2,3,0\n", "like an edge_index"},
           {"0,1,2,3\n4,1,2,3\n1,2,3,0\n", "like an edge_index"},
           {",0,1,2,3\n0,4,1,2,3\n1,1,2,3,0\n", "like an edge_index"},
           {"0.0e+00 1.0e+00 2.0e+00\n1.0e+00 2.0e+00 3.0e+00\n", "like an edge_index"},
           {"0,1,0\n0,0,1\n1,0,0\n", "adjacency matrix"},
           {"0 2 0.5\n3 0 1\n1 4 0\n", "adjacency matrix"},
           {"0,1,2\n0,1,0\n0,0,1\n1,0,0\n", "adjacency matrix"},
           {",a,b\na,0,1\nb,1,0\n", "adjacency matrix"},
           {repeated(repeated("0,", 149) + "1\n", 150), "adjacency matrix"},
           {"0,4,2\n1,3,0\n2,4,1\n", "could be row numbers or sources; add a header"},
           {"1 4 2\n2 3 0\n3 4 1\n4 0 1\n", "could be row numbers or sources; add a header"},
       }) {
    SCOPED_TRACE(edges.substr(0, 60));
    expect_refused(edges_alone(edges), cause);
    expect_refused(with_five_nodes(edges), cause);
  }
}

TEST(EdgeShapes, WithWeightsAreStillLists) {
  for (const char* edges : {"0,1,0.5\n1,2,3\n2,0,4\n", "0,1,1\n1,2,1\n2,0,1\n",
                            "source,target,weight\n0,1,2\n1,2,3\n2,0,4\n"}) {
    EXPECT_EQ(edges_of(load(edges_alone(edges))), "0>1 1>2 2>0") << edges;
  }
}

TEST(EdgeHeader, NamesTheDirectionAndTheRowNumbers) {
  for (const char* edges : {
           "\"V1\" \"V2\"\n\"1\" 4 2\n\"2\" 3 0\n",
           "\"from\" \"to\"\n\"1\" 4 2\n\"2\" 3 0\n",
           "\"\",\"u\",\"v\"\n\"1\",4,2\n\"2\",3,0\n",
           ",0,1\n0,4,2\n1,3,0\n",
           ":END_ID,:START_ID\n2,4\n0,3\n",
           ":END_ID(Person),since,:START_ID(Person),:TYPE\n2,1999,4,KNOWS\n0,2001,3,KNOWS\n",
           "target_node,source_node\n2,4\n0,3\n",
           "ToNodeId\tFromNodeId\tstart_time\n2\t4\t1\n0\t3\t1\n",
           "to_airport,from_airport\n2,4\n0,3\n",
           "cited,citing\n2,4\n0,3\n",
       }) {
    SCOPED_TRACE(edges);
    EXPECT_EQ(edges_of(load(edges_alone(edges))), "4>2 3>0");
    EXPECT_EQ(edges_of(load(with_five_nodes(edges))), "4>2 3>0");
  }
  EXPECT_EQ(edges_of(load(edges_alone("target_node,source_node\nb,a\n"))), "a>b");
  expect_refused({{"edges.txt", "a,b,x\n,c,y\nb,c,z\n"}}, "line 2: the source is empty");
  EXPECT_EQ(edges_of(load(edges_alone("u,v,start_time,end_time\n1,2,3,4\n"))), "1>2");
  expect_refused(edges_alone("id,name,start_time,end_time\n1,2,3,4\n"),
                 "no column is named 'source'");
}

TEST(EdgeList, FindsAHeaderAboveTextIdsInAnyFile) {
  std::string chain;
  for (char letter = 'a'; letter < 'm'; ++letter)
    chain += text("x", letter, " x", static_cast<char>(letter + 1), '\n');
  for (const std::string name : {"edges.txt", "edges.csv"}) {
    const auto file = [&](std::string lines) {
      if (name.ends_with("csv")) std::ranges::replace(lines, ' ', ',');
      return Files{{name, lines}};
    };
    for (const std::string header : {"node1 node2", "user_a user_b", "u v"})
      EXPECT_EQ(edges_of(load(file(header + "\nann bob\nbob eve\n"))), "ann>bob bob>eve") << header;
    EXPECT_EQ(load(file("node1 node2\na b\nb c\nc a\n")).nodes(), 3);
    const Dataset proteins =
        load(file("protein1 protein2 combined_score\nTP53 MDM2 999\nMDM2 USP7 800\n"),
             {.edge_features = true});
    EXPECT_EQ(edges_of(proteins), "TP53>MDM2 MDM2>USP7");
    EXPECT_EQ(proteins.edge_feature_names, Strings{"combined_score"});
    EXPECT_EQ(load(file("follower followee\n" + chain), {.two_sided = false}).nodes(), 13);

    EXPECT_EQ(edges_of(load(file("n1 n2\nn3 n4\nn4 n5\n"))), "n1>n2 n3>n4 n4>n5");
    EXPECT_EQ(edges_of(load(file("a b\nc d\nd e\n"))), "a>b c>d d>e");
    expect_refused(file("station road\nstation1 road1\nstation2 road1\n"), "could be a header");
    expect_refused(file("ann tea\nbob rice\nbob soup\n"), "could be a header or an edge");
    expect_refused(file("ann bob\neve dan\n" + chain), "could be a header or an edge");
  }
}

TEST(EdgeList, OfTwoKindsOfIdIsNeverMerged) {
  const std::string rows = "\n1,1\n1,2\n2,1\n2,3\n3,2\n3,3\n";
  for (const std::string header : {"user_id,post_id", "order_id,product_id", "uid,iid", "u,i",
                                   "follower,followee", ":START_ID(Person),:END_ID(Film)"}) {
    SCOPED_TRACE(header);
    const Files files = edges_alone(header + rows);
    expect_refused(files, "name different things, yet both hold the id '1'",
                   {.level = Level::links});
    expect_refused(files, "--task links --two-sided, and if one, --no-two-sided");
    EXPECT_EQ(load(files, {.level = Level::links, .two_sided = true}).nodes(), 6);
    const Dataset one_kind = load(files, {.two_sided = false});
    EXPECT_EQ(one_kind.nodes(), 3);
    EXPECT_EQ(load(files, {.encoding = one_kind.encoding}).nodes(), 3);
  }
  for (const std::string header :
       {"from_user,to_user", "gene1,gene2", "id_a,id_b", "i,j", "node,node.1"})
    EXPECT_EQ(load(edges_alone(header + rows), {.level = Level::links}).nodes(), 3) << header;

  const Files films{{"nodes.csv", "filmId,year\n1,1995\n2,1996\n3,1997\n"},
                    {"edges.csv", "fanId,filmId" + rows}};
  expect_refused(films, "give them different ids",
                 {.id_column = "filmId",
                  .source_column = "fanId",
                  .target_column = "filmId",
                  .unknown_nodes = UnknownNodes::add,
                  .level = Level::links});
  EXPECT_EQ(edges_of(load({{"nodes.csv", "id\nann\nbob\n"},
                           {"edges.csv", "payer,payee\nann,bob\nbob,ann\n"}})),
            "ann>bob bob>ann");
}

TEST(EdgeList, IsNoTableOfTriplesOrOfRecords) {
  for (const char* triples : {"1 likes 2\n2 likes 3\n", "/m/1 /film/x /m/2\n/m/2 /film/y /m/1\n",
                              "ann eats rice\nbob eats soup\n"})
    expect_refused({{"edges.txt", triples}}, "could be triples");
  expect_refused(with_five_nodes("1,likes,2\n2,hates,3\n"), "could be triples",
                 {.unknown_nodes = UnknownNodes::add});
  const Dataset named =
      load({{"edges.txt", "source\trelation\ttarget\na\tlikes\tb\nb\tlikes\tc\nc\thates\ta\n"}},
           {.edge_features = true});
  EXPECT_EQ(edges_of(named), "a>b b>c c>a");
  EXPECT_EQ(named.edge_feature_names, (Strings{"relation=hates", "relation=likes"}));
  EXPECT_EQ(edges_of(load({{"edges.txt", "a b friend\nb c friend\nc a foe\n"}})), "a>b b>c c>a");

  for (const char* records : {"label,smiles\n0,CCO\n1,CCN\n1,CCO\n", "smiles,label\nCCO,0\nCCN,1\n",
                              "smiles,logp\nCCO,0.3\nCCN,0.3\n", "id,name\n1,ann\n2,bob\n"})
    expect_refused(edges_alone(records), "it is not an edge list", {.level = Level::links});
}

TEST(EdgeList, DoubtsAFirstLineThatMayBeNoEdge) {
  const std::string counted_first = "5 3\n0 1\n1 2\n3 4\n";
  expect_note(load(edges_alone(counted_first)), "delete it if it counts the nodes and the edges");
  const Dataset with_table = load(with_five_nodes(counted_first));
  EXPECT_EQ(edges_of(with_table), "0>1 1>2 3>4");
  expect_note(with_table, "left out line 1");
  expect_refused(with_five_nodes("5 4\n0 1\n"), "line 1: 5 4 is neither an edge");

  std::string ring = "60 60\n";
  for (int node = 0; node < 60; ++node) ring += text(node, ' ', (node + 1) % 60, '\n');
  const Dataset long_list = load(edges_alone(ring));
  EXPECT_EQ(long_list.nodes(), 60);
  EXPECT_THAT(edges_of(long_list), testing::StartsWith("0>1 1>2 "));

  expect_note(load(edges_alone("0,1\n7,8\n8,9\n")), "the header that pandas writes");
  EXPECT_EQ(edges_of(load({{"nodes.csv", "id\n7\n8\n9\n"}, {"edges.csv", "0,1\n7,8\n8,9\n"}})),
            "7>8 8>9");
  EXPECT_THAT(load(edges_alone("0,1\n1,2\n")).notes,
              testing::Each(testing::Not(testing::HasSubstr("line 1"))));
}

TEST(EdgeList, TakesIdsWithSpacesAndNetworkXsData) {
  for (const char* name : {"edges.txt", "edges.tsv"}) {
    EXPECT_EQ(load({{name, "New York\tLos Angeles\n"}}).ids, (Strings{"New York", "Los Angeles"}));
    expect_refused({{name, "New York\tRome\nRome\tOslo\nLos Angeles\n"}},
                   "line 3: expected a source and a target");
  }
  for (const char* edges :
       {"a,b,{}\nb,c,{'weight': 2}\n", "a;b;{'x': 1, 'y': \"O'Neil\"}\nb;c;{}\n",
        "a b {'x': 1, 'y': 2}\nb c {}\n"}) {
    EXPECT_EQ(edges_of(load(edges_alone(edges))), "a>b b>c") << edges;
  }
}

TEST(EdgeList, KeepsWholeIdsApartByTheirSpelling) {
  const Dataset data = load({{"edges.txt", "7 007\n4294967303 0\n00 7\n007 4294967303\n"}});
  EXPECT_EQ(data.nodes(), 5);
  EXPECT_EQ(edges_of(data), "7>007 4294967303>0 00>7 007>4294967303");
}

TEST(UnknownNodes, AreRefusedDroppedOrAdded) {
  const Files files{{"nodes.csv", "id,x,kind,label,split,graph\na,1,u,p,train,g\nb,2,v,q,test,h\n"},
                    {"edges.csv", "source,target\na,a\nb,7.0\n7,c\na,\n"}};
  expect_refused(files,
                 "line 3: the target '7.0' is not in the node table; --unknown-nodes drop|add");

  const Dataset dropped = load(files, {.unknown_nodes = UnknownNodes::drop});
  EXPECT_EQ(edges_of(dropped), "a>a");
  expect_note(dropped, "left out 3 edges from or to nodes that have no row, the first on line 3");

  const Dataset added = load(files, {.unknown_nodes = UnknownNodes::add});
  EXPECT_EQ(edges_of(added), "a>a b>7 7>c");
  EXPECT_THAT(added.features.values, testing::ElementsAre(1, 1, 0, 2, 0, 1, testing::IsNan(), 0, 0,
                                                          testing::IsNan(), 0, 0));
  EXPECT_EQ(added.labels, (Indices{0, 1, -1, -1}));
  EXPECT_EQ(split_of(added), "TE..");
  EXPECT_EQ(added.graph_ids, (Indices{0, 1, 1, 1}));
  expect_note(added, "added 2 nodes with no row");

  expect_refused(with(files, {{"edges.csv", "source,target\nx,y\n"}}), "none of its edges",
                 {.unknown_nodes = UnknownNodes::drop});
  expect_refused(with(files, {{"edges.csv", "source,target\nx,y\n"}}), "which graph it is in",
                 {.unknown_nodes = UnknownNodes::add});
}

TEST(UnknownNodes, ExtendSparseFeaturesAndTargets) {
  std::string nodes = "id,x,kind,label\n";
  for (int node = 0; node < 20; ++node) nodes += text(node, ",1,k", node / 2, ',', node, ".5\n");
  const Dataset data = load({{"nodes.csv", nodes}, {"edges.csv", "source,target\n0,20\n"}},
                            {.unknown_nodes = UnknownNodes::add});
  ASSERT_TRUE(data.features.sparse());
  EXPECT_EQ(data.features.row_offsets.at(21), 41);
  EXPECT_EQ(data.features.column_indices.back(), 0);
  EXPECT_THAT(data.features.values.back(), testing::IsNan());
  EXPECT_THAT(data.targets.at(20), testing::IsNan());
}

TEST(OtherFormats, AreRefusedByName) {
  struct Case {
    std::string extension, bytes, name;
  };
  for (const Case& file : std::vector<Case>{
           {"xlsx", zip({{"[Content_Types].xml", ""}, {"xl/workbook.xml", ""}}), "xlsx"},
           {"zip", zip({{"edges.csv", "1,2\n"}}), "a zip archive"},
           {"parquet", "PAR1\x15\0\x15PAR1"s,
            "Parquet file, which cugat does not read; pass it to cugat.fit"},
           {"csv.bz2", "BZh91AY&SY\xFF", "bz2"},
           {"csv.xz", "\3757zXZ\0"s, "xz"},
           {"graphml", "<?xml version='1.0'?>\n<graphml>\n", "GraphML"},
           {"gexf", "<?xml version='1.0'?>\n<gexf version='1.2'>\n", "GEXF"},
           {"gml", "graph [\n  node [\n", "GML"},
           {"gml", "Creator \"Mark\"\ngraph\n[\n", "GML"},
           {"graphml.gz", gzip("<graphml>"), "GraphML"},
           {"net", "*Vertices 3\n1 \"a\"\n", "Pajek"},
           {"json", "{\"nodes\": [], \"links\": []}", "JSON"},
       }) {
    SCOPED_TRACE(file.extension);
    const std::string name = "web." + file.extension;
    expect_error([&] { load({{name, file.bytes}}, {}, name); }, file.name);
    expect_refused({{name, file.bytes}}, file.name);
    expect_refused({{"nodes." + file.extension, file.bytes}, {"edges.csv", "1,2\n"}}, file.name);
    expect_refused({{"nodes.csv", file.bytes}, {"edges.csv", "1,2\n"}}, file.name);
  }
  EXPECT_EQ(edges_of(load({{"edges.txt", "PAR1 graph\n"}})), "PAR1>graph");
}

// Past the first lines, simple rows take a shorter way than the others.
TEST(LongEdgeTables, MixSimpleRowsWithOthers) {
  const Strings forms{
      "S,T\n",   "S,T\r\n", "S,T\r", "\"S\", T\n", "S,T,\n", "\nS,T\n", "source,target\nS,T\n",
      "#\nS,T\n"};
  for (const std::string prefix : {"", "node-", "\u00e9"}) {
    std::string table = "source,target\n", expected;
    for (int row = 0; row < 30'000; ++row) {
      const std::string source = prefix + std::to_string(row * 7919 % 5003),
                        target = prefix + std::to_string(row % 4999);
      table += replaced(replaced(forms[row % 50 == 0 ? row / 50 % forms.size() : 0], "S", source),
                        "T", target);
      expected.append(row == 0 ? "" : " ").append(source).append(">").append(target);
    }
    EXPECT_TRUE(edges_of(load(edges_alone(table))) == expected) << prefix;
  }
}

TEST(LongEdgeTables, NameTheFirstLineAtFault) {
  const std::string rows = repeated("0\t1\r\n", 60'000), after = repeated("0 1\n", 9);
  expect_refused(with_five_nodes(rows + "0 9\n\"\n" + after), "line 60001: the target '9'");
  expect_refused(with_five_nodes(rows + "0 1 2\n" + after), "line 60001: expected 2 cells");
  expect_refused(with_five_nodes(rows + "0 \xff\n" + after), "line 60001 is not UTF-8");
}

}  // namespace
}  // namespace cugat::test
