// Links in one of several related tables, with the others as context.
#include <cmath>
#include <random>

#include "host/data/encoding.h"
#include "kernels/base/runtime/fail.h"
#include "tests/data/database_support.h"

namespace cugat::test {
namespace {

const LoadOptions kWithContext{.edge_features = true, .level = Level::links};
constexpr int kFirstRating = 1700000000, kFirstHeldOutRating = kFirstRating + 34;

/// 8 users rate 5 films each, one a second, so the last 6 ratings are held out.
Files film_files() {
  std::string ratings = "movieId,userId,rating,timestamp\n";
  for (int at = 0; at < 40; ++at)
    ratings += text(at % 5 + 1, ',', at % 8 + 1, ',', at % 3 + 2, ',', kFirstRating + at, '\n');
  return {{"ratings.csv", ratings},
          {"movies.csv",
           "movieId,title,genres,studio_id\n1,Up,Fun|Kids,7\n2,It,Fear,8\n3,Ran,War|Fear,7\n"
           "4,Big,Fun|Kids,8\n5,Her,Fun,7\n6,Jaws,Fear|War,7\n"},
          {"studios.csv", "id,staff\n7,120\n8,45\n"},
          {"tags.csv", text("userId,movieId,votes,timestamp\n1,1,3,", kFirstRating, "\n1,2,8,",
                            kFirstRating + 1, "\n2,2,4,", kFirstHeldOutRating, '\n')}};
}

float context_of(const Dataset& data, const std::string& id, const std::string& feature) {
  const auto node = std::ranges::find(data.ids, id);
  const auto column = std::ranges::find(data.feature_names, feature);
  if (node == data.ids.end() || column == data.feature_names.end())
    fail("no ", id, " or ", feature, " among ", testing::PrintToString(data.feature_names));
  return data.features.values[(node - data.ids.begin()) * data.features.columns +
                              (column - data.feature_names.begin())];
}

void expect_same_context(const Dataset& actual, const Dataset& expected) {
  EXPECT_EQ(actual.feature_names, expected.feature_names);
  EXPECT_EQ(actual.feature_offsets, expected.feature_offsets);
  EXPECT_EQ(bytes_of(actual.features.values), bytes_of(expected.features.values));
}

Files with_no_times(Files files) {
  for (const char* file : {"ratings.csv", "tags.csv"})
    files[file] = replaced(files[file], "timestamp", "size");
  return files;
}

TEST(LinkContext, TheLinksAreThoseOfTheirTableAlone) {
  for (const Files& files : {film_files(), with_no_times(film_files())}) {
    const Dataset data = load(files, kWithContext),
                  alone = load(files, kWithContext, "ratings.csv");
    validate(data);
    EXPECT_EQ(data.database, nullptr);
    EXPECT_EQ(data.ids, alone.ids);
    EXPECT_EQ(edges_of(data), edges_of(alone));
    EXPECT_EQ(data.sides, alone.sides);
    EXPECT_EQ(data.edge_split, alone.edge_split);
    EXPECT_EQ(data.edge_times, alone.edge_times);
    EXPECT_EQ(data.edge_feature_names, alone.edge_feature_names);
    EXPECT_EQ(data.edge_features.values, alone.edge_features.values);
    expect_note(data, "took the 40 rows of 'ratings' as the links, since 'tags' has only 3");
  }
}

TEST(LinkContext, NodesGetTheirRowsAndTheMeansOfTheirPartners) {
  const Dataset data = load(film_files(), kWithContext);
  EXPECT_EQ(context_of(data, "movie:1", "movies.genres=Kids"), 1);
  EXPECT_EQ(context_of(data, "movie:2", "movies.genres=Kids"), 0);
  EXPECT_EQ(context_of(data, "movie:2", "movies.studio_id.staff"), 45);
  EXPECT_FLOAT_EQ(context_of(data, "user:1", "tags[userId]:count"), std::log(3.0F));
  EXPECT_EQ(context_of(data, "user:1", "tags[userId].votes"), 5.5F);
  EXPECT_EQ(context_of(data, "user:1", "tags[userId].movieId.genres=Fear"), 0.5F);
  // The tag of user 2 is as late as the first held-out link.
  EXPECT_EQ(context_of(data, "user:2", "tags[userId]:count"), 0);
  EXPECT_TRUE(std::isnan(context_of(data, "user:2", "tags[userId].votes")));
  EXPECT_EQ(context_of(data, "movie:2", "tags[movieId].votes"), 8);
  for (const std::string& name : data.feature_names)
    EXPECT_THAT(name, testing::Not(testing::HasSubstr("rating")));
}

TEST(LinkContext, NoLaterRowChangesAFeature) {
  Files files = film_files();
  files["tags.csv"] = text("userId,movieId,votes,word,timestamp\n1,1,3,a,", kFirstRating,
                           "\n1,2,8,a,", kFirstRating + 1, "\n3,2,5,b,", kFirstRating + 2, '\n');
  LoadOptions options = kWithContext;
  options.link_table = "ratings";
  const Dataset first = load(files, options);
  std::mt19937 random(5);
  const auto with_tags_from = [&](int start) {
    std::string tags = files.at("tags.csv");
    for (std::uint32_t row = 0, rows = 1 + random() % 30; row < rows; ++row) {
      tags += text(1 + random() % (row == 0 ? 8 : 12), ',', 1 + random() % 6, ',', random() % 9999,
                   ",w", random() % 3, ',', start + (row == 0 ? 0 : random() % 50), '\n');
    }
    return load(with(files, {{"tags.csv", tags}}), options);
  };
  for (int trial = 0; trial < 20; ++trial)
    expect_same_context(with_tags_from(kFirstHeldOutRating), first);
  EXPECT_NE(bytes_of(with_tags_from(kFirstHeldOutRating - 1).features.values),
            bytes_of(first.features.values));
}

TEST(LinkContext, RowsThatCouldBeHeldOutLinksAreLeftOut) {
  const Files undated{{"wishes.csv", "userId,movieId,rank\n1,5,4\n2,3,9\n"}};
  const Dataset data = load(with(film_files(), undated), kWithContext);
  expect_note(data, "left out 'wishes', whose rows join the two ends");
  expect_same_context(data, load(film_files(), kWithContext));

  const Files baskets{{"baskets.csv", "id,userId\n1,1\n2,2\n3,2\n"},
                      {"picks.csv", "basket_id,movieId\n1,5\n2,3\n"}};
  const Dataset drawn = load(with(with_no_times(film_files()), baskets), kWithContext);
  expect_note(drawn, "left out 'picks'");
  for (const std::string& name : drawn.feature_names)
    EXPECT_THAT(name, testing::Not(testing::ContainsRegex("tags|picks")));
}

TEST(LinkContext, ALaterDumpHasTheModelsFeatures) {
  const Dataset first = load(film_files(), kWithContext);
  expect_same_context(load(film_files(), {.encoding = first.encoding}), first);
  Files later = film_files();
  later["movies.csv"] += "7,New,Kids|Opera,8\n";
  later["ratings.csv"] += text("7,9,5,", kFirstRating + 99, '\n');
  later["tags.csv"] = "userId,movieId,votes,timestamp\n";
  const Dataset data = load(later, {.encoding = first.encoding});
  EXPECT_EQ(data.feature_names, first.feature_names);
  EXPECT_EQ(context_of(data, "movie:7", "movies.genres=Kids"), 1);
  expect_refused(later, "serves only its own task",
                 {.encoding = first.encoding, .level = Level::nodes});
}

TEST(LinkContext, TwoKeysToOneTableMakeOneSide) {
  const Dataset data =
      load({{"users.csv", "id,age\nann,30\nbob,41\neve,25\nkim,58\n"},
            {"follows.csv", "from_user_id,to_user_id\nann,bob\nbob,eve\neve,ann\nkim,ann\n"}},
           kWithContext);
  EXPECT_TRUE(data.sides.empty());
  EXPECT_EQ(edges_of(data), "ann>bob bob>eve eve>ann kim>ann");
  EXPECT_EQ(context_of(data, "kim", "users.age"), 58);
}

TEST(LinkContext, ADoubtAboutTheTableOrItsEndsIsRefused) {
  const Files two = with(film_files(), {{"views.csv", film_files().at("ratings.csv")}});
  expect_refused(two, "could hold the links; --link-table", kWithContext);
  LoadOptions options = kWithContext;
  options.link_table = "Views";
  EXPECT_EQ(read_encoding(load(two, options).encoding).database.labelled, "views");
  options.link_table = "movies";
  expect_refused(two, "needs two keys, but 'movies' has 1", options);
  expect_refused(two, "--link-table is for --task links", {.link_table = "views"});

  const Files three =
      with(film_files(), {{"sales.csv", "userId,movieId,studio_id\n1,1,7\n2,1,8\n"}});
  options.link_table = "sales";
  expect_refused(three, "--source-column and --target-column name the two ends", options);
  options.source_column = "userId";
  options.target_column = "studio_id";
  const Dataset data = load(three, options);
  EXPECT_EQ(edges_of(data), "1>7 2>8");
  EXPECT_EQ(data.edge_features.columns, 0);
}

}  // namespace
}  // namespace cugat::test
