// The layouts of published data sets, in miniature and as published, and data built in memory.
#include <algorithm>
#include <cmath>
#include <set>

#include "host/io/input_file.h"
#include "kernels/base/runtime/fail.h"
#include "tests/data/support.h"

namespace cugat::test {
namespace {

/// The data set of make_samples.py.
void expect_sample(const Dataset& data) {
  EXPECT_EQ(data.edges, (Coo{6, {0, 0, 1, 3, 5}, {1, 2, 2, 0, 4}}));
  EXPECT_EQ(dense_features_of(data),
            (Floats{1, 0, 0, 2, 0, .5, 3, 0, 0, 4, 0, .5, 5, 0, 0, 6, 0, .5}));
  EXPECT_EQ(data.labels, (Indices{0, 1, 2, 0, 1, 2}));
}

TEST(Planetoid, ReadsPicklesOfEveryBinaryProtocol) {
  const Files files = samples("ind.tiny");
  for (const char* source : {"", "tiny", "ind.tiny", "ind.tiny.graph"}) {
    const Dataset data = load(files, {}, source);
    expect_sample(data);
    EXPECT_EQ(data.name, "tiny");
    EXPECT_EQ(split_of(data), "TTVVEE");
  }
  Files as_pyg_keeps_them;
  for (const auto& [name, bytes] : files) as_pyg_keeps_them["raw/" + name] = bytes;
  expect_sample(load(as_pyg_keeps_them));
}

TEST(Planetoid, NamesTheFileAtFault) {
  Files files = samples("ind.tiny");
  const auto expect = [&](const std::string& part, const std::string& bytes, const char* message) {
    expect_refused(with(files, {{"ind.tiny." + part, bytes}}),
                   text("ind.tiny.", part, ": ", message));
  };
  expect("allx", files["ind.tiny.allx"].substr(0, 200), "the file is truncated");
  expect("x", "<!DOCTYPE html>", "not a pickle");
  expect("tx", files["ind.tiny.graph"], "expected an array");
  expect("ally", files["ind.tiny.y"], "it has 2 rows, but the features have 4");
  expect("test.index", "5\nfour\n", "line 2: expected a node index, but found 'four'");
  expect("test.index", "5\n5\n", "node 5 already has a row");
  expect("test.index", "5\n", "it lists 1 nodes, but tx has 2 rows");
  expect_refused(files, "its labels are classes", {.task = Task::regression});
  files.erase("ind.tiny.ty");
  expect_refused(files, "ind.tiny.ty: cannot read it: No such file");
}

TEST(Npz, ReadsGnnBenchmark) {
  const Dataset sparse = load_dataset(sample("sparse.npz"));
  expect_sample(sparse);
  EXPECT_EQ(sparse.ids, (Strings{"a", "b", "Zoë", "d", "图", "f"}));
  EXPECT_EQ(sparse.class_names, (Strings{"x", "y", "z"}));
  expect_note(sparse, "no split");
  const Dataset dense = load_dataset(sample("dense.npz"));
  expect_sample(dense);
  expect_note(dense, "ignored the array 'node_names'");
}

TEST(Npz, ReadsEachSplitOfHeterophilousGraphs) {
  const Dataset data = load_dataset(sample("masks.npz"));
  expect_sample(data);
  EXPECT_EQ(split_of(data), "TTVVEE");
  EXPECT_EQ(split_of(load_dataset(sample("masks.npz"), {.split_index = 1})), "EVTEVT");
  expect_refused(samples("masks.npz"), "the data has 2 splits", {.split_index = 2});
}

TEST(Npz, NamesTheArrayAtFault) {
  const std::string mask = npy("|b1", "2,", "\1\1");
  const Files arrays{{"node_features.npy", npy("<f4", "2, 1", bytes_of(Floats{1, 2}))},
                     {"node_labels.npy", npy("<i4", "2,", bytes_of(Indices{0, 1}))},
                     {"edges.npy", npy("<i4", "1, 2", bytes_of(Indices{0, 1}))}};
  const auto expect = [&](const Files& changes, const std::string& message) {
    expect_refused({{"data.npz", zip(with(arrays, changes))}}, message);
  };
  EXPECT_EQ(edges_of(load({{"data.npz", zip(arrays)}})), "0>1");
  expect({{"edges.npy", npy("<i4", "1, 2", bytes_of(Indices{0, 2}))}}, "target index 2");
  expect({{"edges.npy", npy("<f4", "1, 2", bytes_of(Floats{0, .5}))}},
         "'edges': expected a 32-bit");
  expect({{"node_labels.npy", npy("|i1", "1,", "\1")}}, "'node_labels': expected 2 rows");
  expect({{"node_features.npy", npy("<f4", "2,", bytes_of(Floats{1, INFINITY}))}},
         "of node '1' is inf");
  expect({{"train_masks.npy", mask}, {"val_masks.npy", mask}}, "'val_masks': node 0 is also in");
  expect_refused({{"data.npz", zip(arrays).substr(0, 300)}}, "data.npz: not an npz file");
  expect_refused(samples("types.npz"), "expected the array 'adj_indptr' or 'node_features'");
}

Files gzipped(const Files& files) {
  Files packed;
  for (const auto& [name, bytes] : files) packed[name + ".gz"] = gzip(bytes);
  return packed;
}

const Files kOgb{{"raw/edge.csv", "0,1\n0,2\n1,2\n3,0\n5,4\n"},
                 {"raw/node-feat.csv", "1,0,0\n2,0,0.5\n3,0,0\n4,0,0.5\n5,0,0\n6,0,0.5\n"},
                 {"raw/node-label.csv", "0\n1\n2\n0\n1\n2\n"},
                 {"raw/num-node-list.csv", "6\n"},
                 {"raw/num-edge-list.csv", "5\n"},
                 {"split/time/train.csv", "5\n1\n"},
                 {"split/time/valid.csv", "0\n"},
                 {"split/time/test.csv", "2\n3\n"}};

TEST(Ogb, ReadsRawFiles) {
  const Dataset data = load(gzipped(kOgb));
  expect_sample(data);
  EXPECT_EQ(split_of(data), "VTEE.T");
  const Dataset two_graphs = load(with(kOgb, {{"raw/edge.csv", "0,1\n0,2\n1,2\n3,0\n1,0\n"},
                                              {"raw/num-node-list.csv", "4\n2\n"},
                                              {"raw/num-edge-list.csv", "4\n1\n"}}));
  expect_sample(two_graphs);
  EXPECT_EQ(two_graphs.graph_ids, (Indices{0, 0, 0, 0, 1, 1}));
}

TEST(Ogb, NamesTheFileAtFault) {
  const auto expect = [](const std::string& name, const std::string& bytes, const char* message) {
    expect_refused(with(kOgb, {{name, bytes}}), text(name, ": ", message));
  };
  expect("raw/edge.csv", "0,1\n0,6\n", "line 2: expected a whole number in [0, 6), but found '6'");
  expect("raw/edge.csv", "0,1\n", "expected 5 edges");
  expect("raw/node-feat.csv", "1\ninf\n", "line 2: expected a finite number");
  expect("raw/node-label.csv", "1\n", "expected 6 rows");
  expect("split/time/test.csv", "2\n5\n", "line 2: node 5 is in the split already");
}

/// Each part has two graphs, of two nodes and one.
Files ppi_files() {
  Files files;
  for (const std::string part : {"train", "valid", "test"}) {
    const auto first = static_cast<Index>(files.size());
    files[part + "_feats.npy"] = npy("<f8", "3, 1", bytes_of<double>({1, 2, 1.0 * first}));
    files[part + "_labels.npy"] = npy("<i8", "3, 2", bytes_of<std::int64_t>({1, 1, 0, 1, 0, 0}));
    files[part + "_graph_id.npy"] =
        npy("<i4", "3,", bytes_of(Indices{first + 1, first + 1, first}));
    files[part + "_graph.json"] = R"({"directed": true, "multigraph": false, "graph": {},
        "nodes": [{"id": 0}, {"id": 1}, {"id": 2}], "links": [{"target": 0, "source": 1}]})";
  }
  return files;
}

TEST(Ppi, ReadsGraphsAndLabels) {
  Files files = ppi_files();
  const Dataset data = load(files);
  EXPECT_EQ(data.name, "ppi");
  EXPECT_EQ(data.task, Task::multilabel);
  EXPECT_EQ(edges_of(data), "1>0 4>3 7>6");
  EXPECT_EQ(data.features.values, (Floats{1, 2, 0, 1, 2, 4, 1, 2, 8}));
  EXPECT_EQ(bytes_of(data.targets), repeated(bytes_of(Floats{1, 1, 0, 1, 0, 0}), 3));
  EXPECT_EQ(data.graph_ids, (Indices{0, 0, 1, 2, 2, 3, 4, 4, 5}));
  EXPECT_EQ(split_of(data), "TTTVVVEEE");

  const auto changed = [&](std::string_view from, std::string_view to) {
    return with(files, {{"valid_graph.json", replaced(files["valid_graph.json"], from, to)}});
  };
  EXPECT_EQ(edges_of(load(changed("true", "false"))), "1>0 4>3 3>4 7>6");
  expect_note(load(changed("\"source\": 1", "\"source\": 2")), "left out 1 edge between");
  expect_refused(changed("\"source\": 1", "\"source\": 3"),
                 "valid_graph.json: link 0: expected a source in [0, 3)");
  expect_refused(changed("}]}", "}"), "valid_graph.json: the JSON is malformed or truncated");
  files["test_labels.npy"] = files["test_feats.npy"];
  expect_refused(files, "test_labels.npy: expected the shape [3, 2], but found [3, 1]");
}

TEST(Synthetic, IsLabelledAsSuchAndRepeats) {
  const Dataset data = load_dataset("synthetic");
  EXPECT_EQ(data.name, "synthetic");
  EXPECT_EQ(split_of(data), repeated("T", 100) + repeated("V", 300) + repeated("E", 600));
  EXPECT_EQ(data.edges.sources.size(), 1996);
  expect_note(data, "generated data");
  expect_same(load_dataset("synthetic"), data);
}

TEST(Source, SaysWhatItCannotFind) {
  expect_error([] { load_dataset("coraa"); }, "the built-in names are cora, citeseer");
  expect_error([] { load_dataset(""); }, "no data");
  expect_refused({{"notes.md", ""}}, "has neither nodes.csv and edges.csv nor");
  expect_refused(with(samples("ind."), samples("masks")), "holds 2 data sets; name one");
}

/// The edges both ways, without loops or repeats.
std::set<std::pair<Index, Index>> simple_edges(const Coo& graph) {
  std::set<std::pair<Index, Index>> edges;
  for (std::size_t edge = 0; edge < graph.sources.size(); ++edge) {
    const Index source = graph.sources[edge], target = graph.targets[edge];
    if (source != target) edges.insert({{source, target}, {target, source}});
  }
  return edges;
}

Indices split_sizes(const Dataset& data) {
  Indices sizes(4);
  for (const Split part : data.split) ++sizes[static_cast<int>(part)];
  return {sizes.begin() + 1, sizes.end()};
}

TEST(Published, Cora) {
  REQUIRE_SHARED("data/planetoid/ind.cora.x");
  const Dataset data = load_dataset(shared_path("data/planetoid/ind.cora"));
  EXPECT_EQ(data.name, "cora");
  EXPECT_EQ(data.nodes(), 2708);
  EXPECT_EQ(data.features.columns, 1433);
  EXPECT_EQ(data.features.values, Floats(49'216, 1));
  Indices class_sizes(data.outputs());
  for (const Index label : data.labels) ++class_sizes.at(label);
  EXPECT_EQ(class_sizes, (Indices{351, 217, 418, 818, 426, 298, 180}));
  EXPECT_EQ(split_of(data),
            repeated("T", 140) + repeated("V", 500) + repeated(".", 1068) + repeated("E", 1000));
  EXPECT_EQ(data.edges.sources.size(), 10'858);
  EXPECT_EQ(simple_edges(data.edges).size(), 10'556);

  // Test rows in the wrong order would keep every count above, but not the published homophily.
  const auto edges = simple_edges(data.edges);
  const auto alike = std::ranges::count_if(
      edges, [&](const auto& edge) { return data.labels[edge.first] == data.labels[edge.second]; });
  EXPECT_NEAR(static_cast<double>(alike) / 10'556, 0.81, 0.005);
}

TEST(Published, Citeseer) {
  REQUIRE_SHARED("data/planetoid/ind.citeseer.x");
  const Dataset data = load_dataset(shared_path("data/planetoid/ind.citeseer"));
  EXPECT_EQ(data.name, "citeseer");
  EXPECT_EQ(data.nodes(), 3327);
  EXPECT_EQ(data.features.columns, 3703);
  EXPECT_EQ(data.features.values.size(), 105'165);
  EXPECT_EQ(data.outputs(), 6);
  EXPECT_EQ(split_sizes(data), (Indices{120, 500, 1000}));
  EXPECT_EQ(simple_edges(data.edges).size(), 9104);
  EXPECT_EQ(std::ranges::count(data.labels, -1), 15);
  expect_note(data, "kept 15 nodes");
}

TEST(Published, HeterophilousGraphs) {
  for (const auto& [name, training] : std::map<std::string, Index>{{"tolokers", 5879},
                                                                   {"minesweeper", 5000},
                                                                   {"chameleon_directed", 1092},
                                                                   {"texas", 87}}) {
    REQUIRE_SHARED("data/npz/" + name + ".npz");
    const Dataset data = load_dataset(shared_path("data/npz/" + name + ".npz"));
    EXPECT_EQ(split_sizes(data)[0], training) << name;
    if (name != "tolokers") continue;
    EXPECT_EQ(data.nodes(), 11'758);
    EXPECT_EQ(data.edges.sources.size(), 519'000);
  }
}

TEST(Published, CoraIsTheSameAsNpzAndAsLinqs) {
  REQUIRE_SHARED("data/npz/cora.npz");
  REQUIRE_SHARED("data/linqs/cora.cites");
  const Dataset npz = load_dataset(shared_path("data/npz/cora.npz"));
  EXPECT_EQ(npz.edges.sources.size(), 5429);
  const Floats features = dense_features_of(npz);
  std::string content;
  const float* next = features.data();
  for (Index node = 0; node < npz.nodes(); ++node) {
    content += npz.ids[node];
    for (Index left = npz.features.columns; left > 0; --left) {
      content += *next++ == 0 ? "\t0" : "\t1";
    }
    content += '\t' + npz.class_names[npz.labels[node]] + '\n';
  }
  const Dataset linqs = load(
      {{"cora.content", content}, {"cora.cites", read_file(shared_path("data/linqs/cora.cites"))}});
  EXPECT_EQ(linqs.ids, npz.ids);
  EXPECT_EQ(linqs.class_names, npz.class_names);
  EXPECT_EQ(linqs.labels, npz.labels);
  EXPECT_TRUE(linqs.features.values == features);
  const auto sorted = [](const Coo& edges) {
    AdjacencyLists lists = to_adjacency_lists(edges);
    for (Indices& sources : lists) std::ranges::sort(sources);
    return lists;
  };
  // The npz has a row for each cited paper, so its edges run against the citations.
  const AdjacencyLists citers = sorted(linqs.edges);
  EXPECT_EQ(citers, sorted({npz.nodes(), npz.edges.targets, npz.edges.sources}));
  EXPECT_EQ(citers.at(std::ranges::find(linqs.ids, "35") - linqs.ids.begin()).size(), 166);
}

TEST(Graph, ConvertsAmongItsFormsWithRowsAsTargets) {
  const Coo coo{4, {2, 0, 1, 0, 0}, {2, 1, 2, 2, 2}};
  const Csr csr{{0, 0, 1, 5, 5}, {0, 2, 1, 0, 0}};
  const AdjacencyLists lists{{}, {0}, {2, 1, 0, 0}, {}};
  EXPECT_EQ(to_csr(coo), csr);
  EXPECT_EQ(to_csr(lists), csr);
  EXPECT_EQ(to_adjacency_lists(coo), lists);
  EXPECT_EQ(to_adjacency_lists(csr), lists);
  EXPECT_EQ(to_coo(csr), (Coo{4, csr.sources, {1, 2, 2, 2, 2}}));
  EXPECT_EQ(to_coo(lists), to_coo(csr));
  EXPECT_EQ(to_coo(to_adjacency_lists(Coo{})), Coo{});
}

TEST(Graph, RefusesBadIndicesAndOffsets) {
  expect_error([] { to_csr(Coo{4, {0}, {4}}); }, "target index 4");
  expect_error([] { to_csr(Coo{4, {0, 1}, {1}}); }, "2 sources but 1 targets");
  expect_error([] { to_csr(AdjacencyLists{{-1}}); }, "source index -1");
  expect_error([] { to_coo(Csr{{0, 2, 1}, {0}}); }, "fall from 2 to 1");
  expect_error([] { to_coo(Csr{{0, 2}, {0}}); }, "end at 2");
  expect_error([] { to_adjacency_lists(Csr{{}, {}}); }, "offsets are empty");
}

TEST(Validate, NamesTheBrokenContract) {
  const auto expect = [](void (*spoil)(Dataset&), const std::string& message) {
    Dataset data = load_dataset(sample("sparse.npz"));
    spoil(data);
    expect_error([&] { validate(data); }, message);
  };
  expect([](Dataset& data) { data.ids.pop_back(); }, "expected 6 ids");
  expect([](Dataset& data) { data.labels[1] = 3; }, "node 'b' has the label 3");
  expect([](Dataset& data) { data.labels[1] = -1; }, "node 'b' has no label");
  expect([](Dataset& data) { data.split.clear(); }, "expected 6 split entries");
  expect([](Dataset& data) { data.task = Task::regression; }, "expected 18 targets");
  expect([](Dataset& data) { data.features.values[2] = INFINITY; }, "feature 2 of node 'b' is inf");
  expect([](Dataset& data) { data.feature_offsets.assign(9, 1); },
         "feature offsets, but there are 9");
  expect([](Dataset& data) { data.target_offsets.assign(data.outputs(), NAN); },
         "among the target offsets");
  expect([](Dataset& data) { data.features.column_indices[2] = 0; }, "columns must rise");
  expect([](Dataset& data) { data.graph_ids = {0, 0, 0, 0, 0, 1}; }, "joins graphs 1 and 0");
}

}  // namespace
}  // namespace cugat::test
