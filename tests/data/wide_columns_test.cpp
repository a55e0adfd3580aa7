// Columns that become many features: text, lists, vectors and rare categories.
#include <cmath>

#include "host/data/encoding.h"
#include "host/data/matrices.h"
#include "host/io/limits.h"
#include "host/io/words.h"
#include "kernels/base/runtime/fail.h"
#include "tests/data/support.h"

namespace cugat::test {
namespace {

LoadOptions with_kind(ColumnKind kind) { return {.column_kinds = {{"x", kind}}}; }

std::map<std::string, float> features_of_node(const Dataset& data, Index node) {
  std::map<std::string, float> values;
  for_each_in_row(data.features, node, [&](Index column, float value) {
    if (value != 0) values[data.feature_names[column]] = value;
  });
  return values;
}

Strings names_in_row(const Dataset& data, Index node) {
  Strings names;
  for (const auto& [name, value] : features_of_node(data, node)) names.push_back(name);
  return names;
}

TEST(Words, AreFoundInAnyScript) {
  const auto words = [](std::string_view prose) {
    std::string joined;
    for (const Word& word : words_in(prose)) joined += word.text + (word.spelled ? " " : "! ");
    return joined;
  };
  EXPECT_EQ(words("U.S. Route-66, B2B"), "u s route 66! b2b! ");
  EXPECT_EQ(words("CAFE\u0301 Straße ＡＢ"), "café strasse ab ");
  EXPECT_EQ(words("МОСКВА हिन्दी"), "москва हिन्दी ");
  EXPECT_EQ(words("tv中国好 👍"), "tv 中! 国! 好! 👍! 中国! 国好! ");
  EXPECT_EQ(words("น้ำ"), words("น้ํา"));
  EXPECT_EQ(words("\xFF\xFE"), "");
}

TEST(Text, IsTfIdfOfTheTermsThatRecur) {
  const Dataset data =
      load(column_of({"1 1 2 9", "1 3 9", "9 1 2", "4 9", ""}), with_kind(ColumnKind::text));
  EXPECT_EQ(data.feature_names, (Strings{"x:term=1", "x:term=2", "x:empty"}));
  const double one = (1 + std::log(2)) * 1.29, two = 1.69;  // 1 + log(4 / 3), 1 + log(4 / 2)
  const auto share = [&](double weight) {
    return static_cast<float>(weight / std::hypot(one, two));
  };
  const Floats values = dense_features_of(data);
  EXPECT_THAT(Floats(values.begin(), values.begin() + 6),
              testing::Pointwise(testing::FloatEq(), Floats{share(one), share(two), 0, 1, 0, 0}));
  EXPECT_EQ(names_in_row(data, 3), Strings{});
  EXPECT_EQ(names_in_row(data, 4), Strings{"x:empty"});
}

TEST(Text, HasPiecesOfWordsButNotOfCodes) {
  const Dataset data =
      load(column_of({"Äbcd ab1234", "äbce ab1235", "z"}), with_kind(ColumnKind::text));
  EXPECT_EQ(names_in_row(data, 0), (Strings{"x:term=*äbc*", "x:term=äb*", "x:term=äbc*"}));

  const Dataset later = load(column_of({"new ÄBX", "", "äbcd"}), {.encoding = data.encoding});
  EXPECT_EQ(later.feature_names, data.feature_names);
  EXPECT_EQ(features_of_node(later, 0), (std::map<std::string, float>{{"x:term=äb*", 1}}));
  EXPECT_EQ(features_of_node(later, 2), features_of_node(data, 0));
  expect_error(
      [&] { read_encoding(replaced(data.encoding, "\"rarities\":[", "\"rarities\":[1,")); },
      "wrong weights");
}

TEST(Text, KeepsOnlyTheCommonestTerms) {
  Strings cells(200);
  for (std::size_t word = 0; word < 2 * kMaxTerms; ++word) {
    for (std::size_t use = 0; use < (word < kMaxTerms ? 2 : 3); ++use)
      cells[(word + use) % cells.size()] += text(word < kMaxTerms ? " r" : " c", word);
  }
  const Dataset data = load(column_of(cells));
  EXPECT_EQ(data.features.columns, kMaxTerms);
  EXPECT_THAT(data.feature_names, testing::Each(testing::StartsWith("x:term=c")));
}

TEST(Text, ThatOnlySpellsTheIdTheSplitOrTheLabelIsLeftOut) {
  std::string nodes = "id,label,split,file,url,review\n";
  for (int node = 0; node < 200; ++node) {
    const char *label = node % 2 == 0 ? "big cat" : "dog", *part = node % 5 == 0 ? "test" : "train";
    const std::string id = text(node < 100 ? "old_" : "new_", node);
    nodes += text(id, ',', label, ',', part, ',', part, '/', label, '_', node + 7,
                  ".jpg,example.org/", id, ",a ", label, " of w", node, '\n');
  }
  const Dataset data = load(nodes_alone(nodes));
  expect_note(data, "left out 'file', 'url': it only spells the id, the split or the label");
  EXPECT_THAT(data.feature_names, testing::Contains("review:term=dog"));
}

TEST(Lists, GiveAFeatureForEachItem) {
  for (const Strings& cells : {Strings{"b|a", "c", "", "a|c"}, Strings{"b; a", "c", "", "a;c;a"},
                               Strings{"['b', 'a']", "['c']", "[]", "['a' 'c']"},
                               Strings{"{b,a}", "{c}", "{}", "{a,c}"}}) {
    const Dataset data = load(column_of(cells));
    EXPECT_EQ(data.feature_names, (Strings{"x=a", "x=b", "x=c"})) << cells[0];
    EXPECT_EQ(dense_features_of(data), (Floats{1, 1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 1})) << cells[0];
  }
  EXPECT_EQ(load(column_of({"['a, b', 'c']", "['c']"})).feature_names, (Strings{"x=a, b", "x=c"}));
  EXPECT_EQ(load(column_of({"[3, 7]", "[7]"})).feature_names, (Strings{"x=3", "x=7"}));
  EXPECT_EQ(load(column_of({"3|7", "7|9"})).feature_names, (Strings{"x=3", "x=7", "x=9"}));

  const Dataset commas = load(column_of({"a, b", "b"}), with_kind(ColumnKind::list));
  EXPECT_EQ(dense_features_of(load(column_of({"b,z", "b, a"}), {.encoding = commas.encoding})),
            (Floats{0, 1, 1, 1}));
}

TEST(Lists, AreReadAmongTheEdgesAndTheGraphsToo) {
  const Dataset data = load({{"nodes.csv", "graph,id\ng,a\ng,b\nh,c\n"},
                             {"graphs.csv", "graph,label,tags\ng,u,p|q\nh,v,q\n"},
                             {"edges.csv", "source,target,ways,at\na,b,s;t,0.5;1\nb,a,t,2;3\n"}},
                            {.edge_features = true});
  EXPECT_EQ(data.feature_names, (Strings{"constant", "tags=p", "tags=q"}));
  EXPECT_EQ(dense_features_of(data), (Floats{1, 1, 1, 1, 1, 1, 1, 0, 1}));
  EXPECT_EQ(data.edge_feature_names, (Strings{"ways=s", "ways=t", "at_0", "at_1"}));
  EXPECT_EQ(data.edge_features.values, (Floats{1, 1, 0.5, 1, 1, 2, 3}));
}

TEST(Lists, AreEmptyForANodeThatHasNoRow) {
  const Dataset data =
      load({{"nodes.csv", "id,x\na,p|q\nb,q\n"}, {"edges.csv", "source,target\na,z\n"}},
           {.unknown_nodes = UnknownNodes::add});
  EXPECT_EQ(dense_features_of(data), (Floats{1, 1, 0, 1, 0, 0}));
}

TEST(Vectors, GiveAFeatureForEachPlace) {
  for (const Strings& cells :
       {Strings{"0.07,0.91", "-1,250"}, Strings{"[0.07, 0.91]", "[-1, 2.5e2]"},
        Strings{"[ 0.07  0.91]", "[-1. 250.]"}, Strings{"(0.07, 0.91)", "(-1, 250)"},
        Strings{"0,07;0,91", "-1;250"}, Strings{"0,07, 0,91", "-1, 250"},
        Strings{"0.07 0.91", "-1 250"}}) {
    const Dataset data = load(column_of(cells));
    EXPECT_EQ(data.feature_names, (Strings{"x_0", "x_1"})) << cells[0];
    EXPECT_EQ(data.features.values, (Floats{0.07F, 0.91F, -1, 250})) << cells[0];
  }
  const auto gap = testing::IsNan();
  EXPECT_THAT(load(column_of({"[0.5, nan]", "", "[]", "[1,2]"})).features.values,
              testing::ElementsAre(0.5, gap, gap, gap, gap, gap, 1, 2));
  const Dataset stamps = load(column_of({"[1700000001, 1]", "[1700000003, 2]"}));
  EXPECT_EQ(stamps.features.values[2] - stamps.features.values[0], 2);
}

TEST(Vectors, AreNotSeenInDecimalCommasOrThousands) {
  EXPECT_EQ(load(column_of({"0,5", "1,25"})).features.values, (Floats{0.5, 1.25}));
  EXPECT_EQ(load(column_of({"1,250,000", "2,175,612"})).features.columns, 1);
  EXPECT_EQ(load(column_of({"1,250.5", "2,175.25"})).features.values, (Floats{1250.5, 2175.25}));
  expect_refused(column_of({"1,250;2,500", "3,750;1"}), "could mark decimals or thousands");
  EXPECT_EQ(load(column_of({"0,5", "1,25"}), with_kind(ColumnKind::vector)).features.values,
            (Floats{0, 5, 1, 25}));
}

TEST(Vectors, OfAnotherLengthAreRefused) {
  Strings cells(20, "0.5,0.25");
  const Dataset data = load(column_of(cells));
  cells[3] = "0.5,0.25,1";
  expect_refused(column_of(cells), "line 5: expected a vector of 2 numbers in the column 'x'");
  expect_refused(column_of({"[1, 2, 3]"}), "line 2: expected a vector of 2 numbers",
                 {.encoding = data.encoding});
}

TEST(Categories, ThatAreRareAreKeptIfTheyRecur) {
  Strings cells;
  for (int town = 0; town < 210; ++town)
    cells.resize(cells.size() + (town < 10 ? 1 : 3), text('t', town));
  const Dataset data = load(column_of(cells));
  ASSERT_EQ(data.features.columns, 201);
  EXPECT_EQ(data.features.values, Floats(cells.size(), 1));
  for (Index node = 0; node < data.nodes(); ++node)
    EXPECT_EQ(names_in_row(data, node), Strings{node < 10 ? "x:other" : "x=" + cells[node]});
  expect_note(data, "10 cells of a rare category");
}

}  // namespace
}  // namespace cugat::test
