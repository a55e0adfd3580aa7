// Cells that look like something else.
#include <gmock/gmock.h>

#include "tests/data/support.h"

namespace cugat::test {
namespace {

const std::string kComposed = "caf\u00E9", kDecomposed = "cafe\u0301";

TEST(Cells, AreMissingOnlyAsProgramsSpellThat) {
  const Strings cells{"Na",  "K",   "Na",  "na",  "Null", "Nan",  "NA",
                      "N/A", "n/a", "NaN", "nan", "NULL", "null", "\\N"};
  EXPECT_EQ(load(column_of(cells)).feature_names,
            (Strings{"x=K", "x=Na", "x=Nan", "x=Null", "x=na"}));
  EXPECT_EQ(load(column_of(cells, "label")).class_names, (Strings{"K", "Na", "Nan", "Null", "na"}));
  EXPECT_EQ(load(column_of({"Na", "", "Na"})).feature_names, Strings{"x=Na"});
  EXPECT_THAT(load(column_of({"1.5", "NAN", "na", "Null"})).features.values,
              testing::ElementsAre(1.5, testing::IsNan(), testing::IsNan(), testing::IsNan()));
}

TEST(Cells, HaveOneSpellingOfAnAccent) {
  const Strings cells{kComposed, kDecomposed, "bar", "bar"};
  EXPECT_EQ(load(column_of(cells, "label")).labels, (Indices{1, 1, 0, 0}));
  const Dataset data = load(column_of(cells, kDecomposed));
  EXPECT_EQ(data.features.values, (Floats{0, 1, 0, 1, 1, 0, 1, 0}));
  EXPECT_EQ(load(column_of({kDecomposed}, kComposed), {.encoding = data.encoding}).features.values,
            (Floats{0, 1}));

  const std::string edges = "source,target\n" + kComposed + ",bar\nbar," + kDecomposed + "\n";
  EXPECT_EQ(load({{"edges.csv", edges}}).nodes(), 2);
  const Dataset listed =
      load({{"nodes.csv", "id\n" + kDecomposed + "\nbar\n"}, {"edges.csv", edges}});
  EXPECT_EQ(edges_of(listed), kDecomposed + ">bar bar>" + kDecomposed);
}

TEST(Cells, MayBeDurations) {
  EXPECT_EQ(
      load(column_of({"1:26.572", "59.5", "26:00.1", "1:34:50.616", "75:30"})).features.values,
      (Floats{86.572F, 59.5F, 1560.1F, 5690.616F, 4530}));
  EXPECT_EQ(load(column_of({"0 days 00:01:26.572000", "1 days 01:00:00"})).features.values,
            (Floats{86.572F, 90000}));
  EXPECT_EQ(load(column_of({"1:26.572", "1:27.000"}, "label")).targets, (Floats{86.572F, 87}));
  EXPECT_EQ(load(column_of({"1:26", "0:30"}), {.column_kinds = {{"x", ColumnKind::number}}})
                .features.values,
            (Floats{86, 30}));
  EXPECT_EQ(load(column_of({"18:45", "06:15:00.0"})).features.values, (Floats{18.75F, 6.25F}));
}

TEST(Cells, MayEndInAMinus) {
  EXPECT_EQ(load(column_of({"120.50-", "3.25", "1,200.00-", "$4-", "5% -"})).features.values,
            (Floats{-120.5F, 3.25F, -1200, -4, -0.05F}));
  EXPECT_EQ(load(column_of({"A-", "A+", "A-"})).feature_names, (Strings{"x=A+", "x=A-"}));
}

TEST(Cells, OfMinusOneAreInDoubtWhereTheSplitTakesThemForLabels) {
  const std::string table = "id,label,split\na,0,train\nb,1,train\nc,-1,";
  EXPECT_EQ(load(nodes_alone(table + '\n')).labels, (Indices{0, 1, -1}));
  expect_refused(nodes_alone(table + "test\n"), "line 4: the label -1 could be a class");
  EXPECT_EQ(load(nodes_alone(table + "test\n"), {.missing_marks = Strings{"-1"}}).labels,
            (Indices{0, 1, -1}));
}

TEST(Cells, OfFreeTextStillSayWhichAreEmpty) {
  const Dataset data = load(column_of({"rang twice", "", "moved away", "no answer"}));
  EXPECT_EQ(data.feature_names, Strings{"x:empty"});
  EXPECT_EQ(data.features.values, (Floats{0, 1, 0, 0}));
}

}  // namespace
}  // namespace cugat::test
