// Reading new tables by the encoding of those that a model was trained on.
#include "kernels/base/runtime/fail.h"
#include "tests/data/support.h"

namespace cugat::test {
namespace {

const Files kTraining{
    {"nodes.csv",
     "user,id,town,stamp,seen,size,kind,label\n"
     "a,0,Oslo,1700000001,13/02/2024,1.5,None,Ann\nb,1,Rome,1700000009,01/02/2024,-1,cat,Bob\n"
     "c,2,Oslo,1700000020,01/02/2024,3,None,Cy\nd,3,Rome,1700000030,01/02/2024,4,cat,Di\n"
     "e,4,Oslo,1699999990,01/02/2024,5,cat,Ed\nf,5,Oslo,1699999970,01/02/2024,6,cat,Flo\n"},
    {"edges.csv", "v,u\na,b\nb,gone\n"}};

Dataset load_training(std::uint64_t split_seed = 3) {
  return load(kTraining, {.id_column = "user",
                          .label_columns = {"kind"},
                          .source_column = "u",
                          .target_column = "v",
                          .split_seed = split_seed,
                          .unknown_nodes = UnknownNodes::drop,
                          .missing_marks = Strings{"-1"}});
}

TEST(Replay, GivesTheSameDataWithNoOption) {
  const Dataset first = load_training();
  const Dataset again = load(kTraining, {.encoding = first.encoding});
  EXPECT_EQ(edges_of(again), "b>a");
  EXPECT_EQ(again.ids, first.ids);
  EXPECT_EQ(again.feature_names, first.feature_names);
  EXPECT_EQ(bytes_of(again.features.values), bytes_of(first.features.values));
  EXPECT_EQ(again.labels, first.labels);
  EXPECT_EQ(split_of(again), split_of(first));
  EXPECT_EQ(again.encoding, first.encoding);
  EXPECT_THAT(again.notes,
              testing::Each(testing::Not(testing::HasSubstr("not be that of training"))));
}

TEST(Replay, GivesWayToOptions) {
  const std::string encoding = load_training().encoding;
  ASSERT_NE(split_of(load_training(0)), split_of(load_training(3)));
  const Dataset zero = load(kTraining, {.split_seed = 0, .encoding = encoding});
  EXPECT_EQ(split_of(zero), split_of(load_training(0)));
  expect_note(zero, "not that of training");
  EXPECT_TRUE(zero.split_is_new);
  EXPECT_EQ(split_of(load(kTraining, {.split_seed = 5, .encoding = encoding})),
            split_of(load_training(5)));
  EXPECT_EQ(load(kTraining, {.encoding = encoding, .unknown_nodes = UnknownNodes::add}).nodes(), 7);
  EXPECT_EQ(load(kTraining, {.ignored_columns = {"town"}, .encoding = encoding}).feature_names[0],
            "stamp");
}

TEST(Replay, TakesNewCategoriesGapsAndColumns) {
  const Dataset first = load_training();
  const Dataset data =
      load(nodes_alone("extra,size,seen,stamp,TOWN,user\nx,\"1,250\",03/04/2024,1700000017,Lima,p\n"
                       "y,,,,Rome,q\n"),
           {.encoding = first.encoding});
  const auto gap = testing::IsNan();
  EXPECT_EQ(data.feature_names, first.feature_names);
  EXPECT_EQ(data.feature_offsets, first.feature_offsets);
  EXPECT_THAT(data.features.values,
              testing::ElementsAre(0, 0, 17, 19816, 4, 3, 1250, 0, 1, gap, gap, gap, gap, gap));
  EXPECT_EQ(data.outputs(), 0);
  expect_note(data, "'town' has 1 cell of a category that the model does not know, such as 'Lima'");
  expect_note(data, "3 missing values");
  expect_note(data, "left out 'extra': not an input of the model");

  expect_refused(nodes_alone("user,town\np,Oslo\n"),
                 "the model takes columns that the table lacks: 'stamp', 'seen', 'size'",
                 {.encoding = first.encoding});
  expect_refused(nodes_alone("user,town,stamp,seen,size\np,Oslo,1,,big\n"),
                 "line 2: expected a finite number in the column 'size'",
                 {.encoding = first.encoding});
}

TEST(Replay, FollowsADecimalMarkThatTheNewFileShows) {
  const std::string encoding = load(column_of({"1.5", "2"})).encoding;
  EXPECT_EQ(load(column_of({"2,5", "1.000"}), {.encoding = encoding}).features.values,
            (Floats{2.5, 1000}));
}

TEST(Replay, LeavesOutLabelsThatTheModelNeverSaw) {
  const auto replayed = [](const Strings& before, const Strings& now, std::optional<Task> task) {
    return load(column_of(now, "label"),
                {.encoding = load(column_of(before, "label"), {.task = task}).encoding});
  };
  const Dataset classes = replayed({"cat", "dog"}, {"bird", "dog", "None"}, std::nullopt);
  EXPECT_EQ(classes.class_names, Strings{"dog"});
  EXPECT_EQ(classes.labels, (Indices{-1, 0, -1}));
  EXPECT_THAT(split_of(classes), testing::MatchesRegex("[.][TVE][.]"));
  expect_note(classes, "took 2 nodes as unlabelled, since the model does not know");

  EXPECT_EQ(replayed({"007", "7"}, {"007"}, Task::classes).class_names, Strings{"007"});
  EXPECT_EQ(replayed({"1", "2"}, {"2.0", "x"}, Task::classes).labels, (Indices{0, -1}));
  EXPECT_EQ(replayed({"0.5", "2"}, {"1", "2"}, std::nullopt).targets, (Floats{1, 2}));
  const Dataset lists = replayed({"a|b", "c"}, {"c|d"}, Task::multilabel);
  EXPECT_EQ(lists.targets, (Floats{0, 0, 1}));
  expect_note(lists, "does not know: 'd'");
}

TEST(Replay, ServesOtherLayouts) {
  const Dataset second = load_dataset(sample("masks.npz"), {.split_index = 1});
  ASSERT_GT(second.splits, 1);
  ASSERT_NE(split_of(second), split_of(load_dataset(sample("masks.npz"))));
  EXPECT_EQ(split_of(load_dataset(sample("masks.npz"), {.encoding = second.encoding})),
            split_of(second));
  EXPECT_EQ(load(column_of({"1", "2"}), {.encoding = second.encoding}).features.values,
            (Floats{1, 2}));
  EXPECT_EQ(
      load_dataset(sample("masks.npz"), {.encoding = load_training().encoding}).features.values,
      second.features.values);
  EXPECT_EQ(edges_of(load({{"edges.txt", "1 2\n"}}, {.encoding = load_training().encoding})),
            "1>2");
}

TEST(Replay, DoesNotDependOnTheLabels) {
  const Files changed{{"nodes.csv", replaced(kTraining.at("nodes.csv"), "cat", "7.5")},
                      {"edges.csv", "source,target\n"}};
  const Dataset data = load(
      changed, {.id_column = "user", .label_columns = {"kind"}, .missing_marks = Strings{"-1"}});
  EXPECT_EQ(bytes_of(data.features.values), bytes_of(load_training().features.values));
}

TEST(Replay, RefusesAnEncodingThatItCannotRead) {
  for (const auto& [encoding, cause] : std::vector<std::pair<std::string, std::string>>{
           {"{", "malformed"},
           {"[]", "damaged"},
           {R"({"version": 5})", "it has version 5"},
           {R"({"version":1,"split_index":-1})", "expected a whole number"},
           {R"({"version":1,"columns":[{"kind":"cube"}]})", "is none of"},
           {R"({"version":1,"columns":[{"name":7}]})", "damaged"},
           {repeated("[", 100), "nests deeper"},
       }) {
    expect_refused(column_of({"1"}), cause, {.encoding = encoding});
  }
}

}  // namespace
}  // namespace cugat::test
