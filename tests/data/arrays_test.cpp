// Folders of arrays, converted or saved by hand, and progress.
#include <sys/resource.h>

#include <cmath>
#include <csignal>

#include "host/data/formats/converted.h"
#include "host/io/input_file.h"
#include "kernels/base/runtime/fail.h"
#include "tests/data/support.h"

namespace cugat::test {
namespace {

using Longs = std::vector<std::int64_t>;

const Files kSavedArrays{{"edge_index.npy", npy("<i8", "2, 3", bytes_of(Longs{0, 1, 3, 1, 0, 2}))},
                         {"x.npy", npy("<f8", "4, 1", bytes_of(std::vector<double>{1, 2, 3, 4}))},
                         {"y.npy", npy("<i8", "4,", bytes_of(Longs{0, 1, 1, 0}))}};

Files shops() {
  std::string nodes = "id,label,town,born\n", edges = "source,target,kind,amount\n";
  for (int at = 0; at < 60; ++at) {
    nodes += text("n\u00e9", at, ',', at % 7 + 0.5, ",t", at % 12, ',', 1'700'000'001 + at, '\n');
    edges += text("n\u00e9", at, ",n\u00e9", (at + 1) % 60, ",k", at % 18, ',', at, '\n');
  }
  return {{"nodes.csv", nodes}, {"edges.csv", edges}};
}

Dataset reopened(const Dataset& data, const LoadOptions& options = {.edge_features = true}) {
  const TemporaryFolder folder;
  write_converted(data, folder / "converted");
  return load_dataset(folder / "converted", options);
}

void expect_identical(const Dataset& actual, const Dataset& expected) {
  expect_same(actual, expected);
  EXPECT_EQ(actual.feature_names, expected.feature_names);
  EXPECT_EQ(actual.feature_offsets, expected.feature_offsets);
  EXPECT_EQ(actual.target_offsets, expected.target_offsets);
  EXPECT_EQ(actual.edge_features.values, expected.edge_features.values);
  EXPECT_EQ(actual.edge_features.column_indices, expected.edge_features.column_indices);
  EXPECT_EQ(actual.edge_feature_names, expected.edge_feature_names);
  EXPECT_EQ(actual.level, expected.level);
  EXPECT_EQ(actual.graph_names, expected.graph_names);
  EXPECT_EQ(actual.edge_split, expected.edge_split);
  EXPECT_EQ(actual.sides, expected.sides);
  EXPECT_EQ(actual.encoding, expected.encoding);
}

TEST(Converted, KeepsEverything) {
  const Files molecules{{"nodes.csv", "id,graph,mass\na,m,1\nb,n,2\nc,m,3\n"},
                        {"edges.csv", "source,target\na,c\nc,a\n"},
                        {"graphs.csv", "graph,label\nm,1700000001.5\nn,1700000003.5\n"}};
  const Files ratings{{"edges.csv", "user,item,stars\n1,1,4\n1,2,3\n2,1,5\n3,2,1\n"}};
  for (const Dataset& data :
       {load(shops(), {.split_seed = 4, .edge_features = true}),
        load(shops(), {.split_index = 2, .edge_features = true, .folds = 3}),
        load(shops(), {.edge_features = true, .level = Level::links}), load(molecules),
        load(ratings, {.edge_features = true, .level = Level::links}), load(nodes_alone("id\na\n")),
        load_dataset("synthetic")}) {
    const Dataset again = reopened(data);
    EXPECT_EQ(again.name, data.name);
    expect_identical(again, data);
    expect_identical(reopened(data, {.encoding = data.encoding}), data);
  }
}

TEST(Converted, SplitsAsTheOriginalDoes) {
  const Dataset data = load(shops(), {.edge_features = true});
  for (const LoadOptions& options :
       {LoadOptions{.split_seed = 9}, LoadOptions{.split_index = 1, .folds = 4},
        LoadOptions{.level = Level::links}}) {
    const Dataset original = load(shops(), options), converted = reopened(data, options);
    expect_same(converted, original);
    EXPECT_EQ(converted.edge_split, original.edge_split);
    EXPECT_EQ(converted.splits, original.splits);
    expect_same(load(shops(), {.encoding = converted.encoding}), original);
  }

  const Files ratings{{"edges.csv", "user,item\n1,1\n1,2\n2,1\n3,2\n"}};
  const TemporaryFolder folder;
  const Dataset any_task = load_to_convert(folder.write("edges.csv", ratings.at("edges.csv")), {});
  expect_identical(reopened(any_task, {.level = Level::links}),
                   load(ratings, {.level = Level::links}));

  const Files rare{
      {"edges.csv",
       "source,target,split,kind\na,b,train,x\nb,c,train,y\nc,d,train,x\nd,e,test,z\n"}};
  const Dataset links = load(rare, {.edge_features = true, .level = Level::links});
  EXPECT_EQ(reopened(load(rare, {.edge_features = true}), {.encoding = links.encoding})
                .edge_features.values,
            links.edge_features.values);
}

TEST(Converted, RefusesOptionsThatCannotApply) {
  const Dataset data = load(shops());
  expect_error([&] { reopened(data, {.ignored_columns = {"town"}}); },
               "--ignore-column is for tables");
  expect_error([&] { reopened(data, {.task = Task::classes}); }, "cannot serve another task");
  expect_error([&] { reopened(load(shops(), {.level = Level::links}), {.level = Level::nodes}); },
               "holds links");

  const Dataset second =
      load(nodes_alone("id,label,train_mask_0,train_mask_1,train_mask_2\na,x,1,0,1\nb,y,0,1,1\n"),
           {.split_index = 1});
  EXPECT_EQ(reopened(second, {.split_index = 1}).encoding, second.encoding);
  expect_error([&] { reopened(second, {.split_index = 2}); }, "holds only split 1");
}

TEST(Converted, ReplacesOnlyItsOwnFolder) {
  const TemporaryFolder parent;
  const std::filesystem::path folder = parent / "out/";
  const Dataset small = load(nodes_alone("id,x\na,1\n")), large = load_dataset("synthetic");
  write_converted(large, folder);
  write_converted(small, folder);
  EXPECT_FALSE(std::filesystem::exists(folder / "labels.npy"));

  // A limit on the size of a file stands for a full disk.
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{20'000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  std::string message;
  try {
    write_converted(large, folder);
  } catch (const Error& error) {
    message = error.what();
  }
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_THAT(message, testing::HasSubstr("cannot write"));
  expect_same(load_dataset(folder), small);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(parent.path()), {}), 1);

  const std::filesystem::path mine = parent.write("out/model.txt", "mine");
  expect_error([&] { write_converted(small, folder); },
               "it holds 'model.txt', which cugat did not write");
  expect_error([&] { check_convertible(mine); }, "it is a file");
  expect_error([&] { check_convertible(parent / "no/such"); }, "No such file");
  expect_error([&] { check_convertible(parent.write("own/cugat.json", "{}").parent_path()); },
               "did not write");
  std::filesystem::remove(folder / "features.npy");
  expect_error([&] { load_dataset(folder); }, "lacks 'features.npy'");
}

TEST(Converted, MapsItsFeatures) {
  Dataset data = load(nodes_alone("id,x,y\na,1,2\nb,,4\n"));
  data.encoding.clear();
  const Dataset mapped = reopened(data, {.map_features = true});
  EXPECT_TRUE(mapped.features.values.empty());
  const std::span<const float> cells = mapped.features.cells();
  EXPECT_EQ(bytes_of(Floats(cells.begin(), cells.end())), bytes_of(data.features.values));
  expect_note(mapped, "found 1 missing value");
  validate(mapped);
  EXPECT_EQ(bytes_of(reopened(mapped).features.values), bytes_of(data.features.values));

  const TemporaryFolder folder;
  write_converted(data, folder.path());
  folder.write("features.npy", replaced(read_file(folder / "features.npy"), bytes_of(Floats{4}),
                                        bytes_of(Floats{INFINITY})));
  expect_error([&] { load_dataset(folder.path(), {.map_features = true}); },
               "feature 1 of row 1 is inf");
  expect_note(load(kSavedArrays, {.map_features = true}), "copied the features");
}

TEST(SavedArrays, NeedNoManifest) {
  const Dataset data = load(kSavedArrays);
  EXPECT_EQ(edges_of(data), "0>1 1>0 3>2");
  EXPECT_EQ(data.labels, (Indices{0, 1, 1, 0}));
  const std::string by_rows = bytes_of(Indices{0, 1, 1, 0, 3, 2});
  expect_same(load(with(kSavedArrays, {{"edge_index.npy", npy("<i4", "3, 2", by_rows)}})), data);
  expect_same(load(with(kSavedArrays, {{"edge_index.npy",
                                        replaced(npy("<i4", "2, 3", by_rows), "False", "True ")}})),
              data);
  EXPECT_EQ(load({{"edges.npy", npy("<i4", "3, 2", by_rows)}}).nodes(), 4);

  const Dataset full =
      load(with(kSavedArrays, {{"ids.npy", npy("|S1", "4,", "abcd")},
                               {"train_mask.npy", npy("|b1", "4,", {1, 1, 0, 0})},
                               {"test_mask.npy", npy("|b1", "4,", {0, 0, 0, 1})},
                               {"edge_attr.npy", npy("|u1", "3,", {7, 8, 9})},
                               {"other.npy", ""},
                               {"cugat.json", R"({"class_names": ["no", "yes"]})"}}),
           {.edge_features = true});
  EXPECT_EQ(edges_of(full), "a>b b>a d>c");
  EXPECT_EQ(split_of(full), "TT.E");
  EXPECT_EQ(full.class_names, (Strings{"no", "yes"}));
  EXPECT_EQ(full.edge_features.values, (Floats{7, 8, 9}));
  expect_note(full, "ignored these arrays: 'other'");

  const Dataset graphs =
      load(with(kSavedArrays, {{"batch.npy", npy("|u1", "4,", {1, 1, 0, 0})},
                               {"y.npy", npy("<f4", "2,", bytes_of(Floats{0.5, 2}))},
                               {"split.npy", npy("|S5", "2,", {"traintest", 10})}}));
  EXPECT_EQ(graphs.ids, (Strings{"2", "3", "0", "1"}));
  EXPECT_EQ(graphs.targets, (Floats{0.5, 2}));
  EXPECT_EQ(split_of(graphs), "TE");
  EXPECT_EQ(load(with(kSavedArrays, {{"edge_split.npy", npy("|u1", "3,", {1, 3, 1})}}),
                 {.level = Level::links})
                .edge_split,
            (std::vector{Split::test, Split::test, Split::train}));
}

TEST(SavedArrays, NameTheFileAtFault) {
  const auto expect = [](const std::string& name, const std::string& bytes, const char* message) {
    expect_refused(with(kSavedArrays, {{name, bytes}}), message);
  };
  expect("edge_index.npy", npy("<i8", "2, 1", bytes_of(Longs{0, 4})),
         "target index 4, outside the range [0, 4)");
  expect("edge_index.npy", npy("<i8", "2, 1", bytes_of(Longs{0, 1LL << 32})),
         "expected a 32-bit integer");
  expect("edge_index.npy", npy("<i4", "2, 2000000000", ""),
         "edge_index.npy: the shape [2, 2000000000] needs");
  expect("edge_index.npy", npy("|u1", "3,", "abc"), "expected the shape [2, E] or [E, 2]");
  expect("y.npy", npy("|u1", "3,", "abc"),
         "y.npy: expected a row for each of the 4 nodes, but found 3");
  expect("ids.npy", npy("|S1", "4,", "abca"), "row 3: the id 'a' is repeated from row 0");
  expect("split.npy", npy("|u1", "4,", {1, 2, 3, 4}), "split.npy: row 3: expected train, val");
  expect("cugat.json", R"({"version": 2})", "cugat.json: it has version 2");
  expect("cugat.json", R"({"classes": ["a"]})", "the key 'classes' is none of");
  expect("cugat.json", R"({"class_names": 2})", "'class_names' cannot be '2'");
  expect_refused({{"edges.npy", npy("<i4", "1, 2", bytes_of(Indices{0, 2'000'000'000}))}},
                 "it claims 2000000001 nodes");
}

TEST(Progress, ReachesTheEndOfEachFile) {
  std::string edges = "source,target\n";
  for (int at = 0; at < 60'000; ++at) edges += text(at % 997, ',', at % 991, '\n');
  for (const Files& files :
       {Files{{"edges.csv", edges}}, Files{{"edges.csv.gz", gzip(edges)}}, kSavedArrays}) {
    std::map<std::string, std::int64_t> done;
    load(files, {.on_read = [&](const std::string& name, std::int64_t bytes, std::int64_t total) {
           EXPECT_EQ(total, files.at(name).size());
           EXPECT_GE(bytes, done[name]);
           done[name] = bytes;
         }});
    for (const auto& [name, bytes] : files) EXPECT_EQ(done[name], bytes.size()) << name;
  }
}

}  // namespace
}  // namespace cugat::test
