// The forms of OGB's splits. make_samples.py says what the .pt files hold.
#include <cmath>

#include "host/io/input_file.h"
#include "tests/data/support.h"

namespace cugat::test {
namespace {

const LoadOptions kOgbLinks{.level = Level::links};

const Files kUnsplitOgb{{"raw/edge.csv", "0,1\n0,2\n1,2\n3,0\n5,4\n"},
                        {"raw/node-label.csv", "0\n1\n0\n1\n0\n1\n"},
                        {"raw/num-node-list.csv", "6\n"},
                        {"raw/num-edge-list.csv", "5\n"}};

std::string saved_split(const std::string& name) {
  return read_file(sample("ogb-" + name + ".pt"));
}

Files with_split_dict(const std::string& name, const std::string& folder = "split/time/") {
  return with(kUnsplitOgb, {{folder + "split_dict.pt", saved_split(name)}});
}

Files with_link_parts() {
  Files files = kUnsplitOgb;
  for (const std::string part : {"train", "valid", "test"}) {
    files["split/target/" + part + ".pt"] = saved_split(part);
  }
  return files;
}

std::string parts_of_links(const Dataset& dataset) {
  return split_of({.split = dataset.edge_split});
}

TEST(OgbSplit, OfLinksAddsTheHeldOutOnes) {
  const Files files = with(with_link_parts(), {{"raw/edge_weight.csv", "1\n2\n3\n4\n5\n"}});
  const Dataset data = load(files, {.edge_features = true, .level = Level::links});
  EXPECT_EQ(edges_of(data), "0>1 0>2 1>2 3>0 5>4 1>3 2>4 3>5");
  EXPECT_EQ(parts_of_links(data), "TTTTTVEE");
  ASSERT_EQ(data.edge_features.values.size(), 8U);
  EXPECT_EQ(data.edge_features.values[5], 7);
  EXPECT_TRUE(std::isnan(data.edge_features.values[7]));
  expect_note(data, "ignored 'edge_neg' in the split 'target'; unlinked pairs are drawn");
  EXPECT_EQ(parts_of_links(load(files, {.encoding = data.encoding})), "TTTTTVEE");

  Files unlabelled = files;
  expect_note(load(unlabelled), "--task links reads it");
  unlabelled.erase("raw/node-label.csv");
  expect_note(load(unlabelled), "--task links reads one of links");
}

TEST(OgbSplit, OfLinksComesInEveryForm) {
  const Dataset data = load(with_split_dict("links"), kOgbLinks);
  EXPECT_EQ(edges_of(data), "0>1 0>2 1>2 3>0 5>4 0>4 1>3 2>4 3>5");
  EXPECT_EQ(parts_of_links(data), "TTTTTTVEE");

  const Files two = with(with_link_parts(), {{"split/z/train.csv", "1,0\n"},
                                             {"split/z/valid.csv", "2,1\n"},
                                             {"split/z/test.csv", "0,5\n"}});
  EXPECT_EQ(parts_of_links(load(two, kOgbLinks)), "TTVTTVE");
  EXPECT_EQ(parts_of_links(load(two, {.split_index = 1, .level = Level::links})), "TTTTTVEE");
  expect_note(load(with_split_dict("items"), kOgbLinks), "which lists no links");
}

TEST(OgbSplit, OfNodesOrGraphsComesFromADictionary) {
  for (const char* folder : {"split/time/", "split/", ""}) {
    EXPECT_EQ(split_of(load(with_split_dict("items", folder))), "VTEE.T") << folder;
  }
  const Files graphs{{"raw/edge.csv", ""},
                     {"raw/num-node-list.csv", "1\n0\n1\n1\n2\n1\n"},
                     {"raw/num-edge-list.csv", repeated("0\n", 6)},
                     {"raw/graph-label.csv", repeated("0\n1\n", 3)},
                     {"split/scaffold/split_dict.pt", saved_split("items")}};
  EXPECT_EQ(split_of(load(graphs)), "VEE.T");
}

TEST(OgbSplit, GivesWayToTheDrawnOneOfAModel) {
  // As version 0.1 wrote them for this data, whatever .pt files it had.
  const LoadOptions links{
      .encoding =
          R"({"level":"links","split_digest":"dbd83b36942b103","split_index":0,"split_seed":0,"version":2})"};
  const LoadOptions nodes{
      .encoding =
          R"({"class_names":["0","1"],"split_digest":"e44f3d2dfe693277","split_index":0,"split_seed":0,"task":"classes","version":1})"};
  const Dataset data = load(with_link_parts(), links);
  EXPECT_EQ(data.edge_split, load(kUnsplitOgb, links).edge_split);
  expect_note(data, "the model was trained on one that was drawn");
  EXPECT_EQ(split_of(load(with_split_dict("items"), nodes)), split_of(load(kUnsplitOgb, nodes)));

  const LoadOptions elsewhere{.encoding = replaced(links.encoding, "dbd8", "1111")};
  EXPECT_EQ(parts_of_links(load(with_link_parts(), elsewhere)), "TTTTTVEE");
}

TEST(OgbSplit, ThatCannotBeReadIsRefused) {
  const auto expect = [](const std::string& bytes, const std::string& message) {
    expect_refused(with(with_link_parts(), {{"split/target/test.pt", bytes}}),
                   "test.pt: " + message, kOgbLinks);
  };
  expect("0,1\n", "not a file of torch.save");
  expect(zip({{"test/data.pkl", "\x80\2cos\nmkdir\n."}}), "the pickle refers to 'os.mkdir'");
  expect(saved_split("mask"), "expected indices, but found a mask");
  expect(saved_split("items"), "expected the key 'edge', but found 'test', 'train'");
  expect_refused(with(with_link_parts(),
                      {{"raw/num-node-list.csv", "5\n"}, {"raw/edge.csv", repeated("0,1\n", 5)}}),
                 "train.pt: row 4: expected a whole number in [0, 5), but found 5", kOgbLinks);
  Files partial = with_link_parts();
  partial.erase("split/target/valid.pt");
  expect_refused(partial, "valid.pt: cannot read it", kOgbLinks);

  const Files other = with(kUnsplitOgb, {{"split/time/train.npy", ""}});
  expect_refused(other, "train.npy: a split is read from");
  expect_note(load(other, {.folds = 2}), "made 2");
}

TEST(OgbSplit, ThatIsDamagedIsReadOrRefused) {
  const TemporaryFolder folder;
  for (const auto& [name, bytes] : with_link_parts()) folder.write(name, bytes);
  const auto load_with = [&](const std::string& bytes) {
    folder.write("split/target/test.pt", bytes);
    return load_dataset(folder / "", kOgbLinks);
  };
  const std::string sound = saved_split("test");
  for (std::size_t at = 0; at < sound.size(); ++at) {
    EXPECT_THROW(load_with(sound.substr(0, at)), Error) << at;
    std::string changed = sound;
    changed[at] = static_cast<char>(changed[at] + 5);
    try {
      EXPECT_TRUE(parts_of_links(load_with(changed)).starts_with('T')) << at;
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr("test.pt: ")) << at;
    }
  }
}

}  // namespace
}  // namespace cugat::test
