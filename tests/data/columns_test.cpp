// What the columns of a node table become.
#include <cmath>

#include "kernels/base/runtime/fail.h"
#include "tests/data/support.h"

namespace cugat::test {
namespace {

using testing::ElementsAre;
using testing::IsNan;

TEST(Numbers, AreReadAsSpreadsheetsShowThem) {
  const Strings cells{"50,502",  " 2,175,612 ", "5.3",   "$1,200.50", "-€3",   "(40)", "12.5%",
                      "\u22127", "1 234",       "1'000", "12,34,567", "8 USD", "$-2",  "yes"};
  EXPECT_EQ(
      load(column_of(cells)).features.values,
      (Floats{50502, 2175612, 5.3F, 1200.5, -3, -40, 0.125, -7, 1234, 1000, 1234567, 8, -2, 1}));
  const Dataset german = load(nodes_alone("id;a;b\np;51.738;5,3\nq;1.234,5 €;7 %\n"));
  EXPECT_EQ(german.features.values, (Floats{51738, 5.3F, 1234.5, 0.07F}));
  for (const char* wrong : {"1,23.4", "12,3456.7", "0,123.4", "$5%", "--5", "(-5)", "1 2"}) {
    expect_refused(column_of({"1.5", "2.5", wrong}), "line 4: expected a number in the column 'x'");
  }
}

TEST(Numbers, TakeTheirDecimalMarkFromAnyColumnOrFromTheOption) {
  const Dataset data = load(nodes_alone("id,a,b\np,\"50,502\",5.3\n"));
  EXPECT_EQ(data.features.values, (Floats{50502, 5.3F}));
  expect_note(data, "took the comma in '50,502' to group thousands, since line 2 has '5.3'");
  EXPECT_EQ(load(nodes_alone("id;a;b\np;51.738;5,3\n")).features.values, (Floats{51738, 5.3F}));
  EXPECT_EQ(load(column_of({"51.738"})).features.values, Floats{51.738F});

  for (const char* cell : {"50,502", "50.502"}) {
    const Files files = nodes_alone(text("id;a\np;", cell, '\n'));
    expect_refused(files, "could mark decimals or thousands; --decimal point|comma");
    const bool comma = cell[2] == ',';
    EXPECT_EQ(load(files, {.decimal_mark = DecimalMark::point}).features.values,
              Floats{comma ? 50502 : 50.502F});
    EXPECT_EQ(load(files, {.decimal_mark = DecimalMark::comma}).features.values,
              Floats{comma ? 50.502F : 50502});
  }
  // Text says nothing about the numbers beside it.
  expect_refused(nodes_alone("id;a;b\np;1,250;v2\nq;3;1.5\nr;4;v3\n"), "could mark decimals");
}

TEST(Numbers, MayBeMissing) {
  for (const char* mark : {"", "NA", "NaN", "null", "\\N", "None", "-", ".", "#NV", "#DIV/0!"}) {
    const Dataset data = load(column_of({"1.5", mark, "2"}));
    EXPECT_THAT(data.features.values, ElementsAre(1.5, IsNan(), 2)) << mark;
    expect_note(data, "1 missing value in 'x'");
  }
  const Dataset listed = load(column_of({"-999.0", "refused", "NA", "2"}),
                              {.missing_marks = Strings{"-999", "refused"}});
  EXPECT_THAT(listed.features.values, ElementsAre(IsNan(), IsNan(), IsNan(), 2));
  expect_refused(column_of({"1", "inf"}), "line 3: expected a finite number");
}

TEST(Numbers, KeepALargeOffsetApart) {
  const Dataset data =
      load(nodes_alone("id,stamp,year,tiny,huge,label\na,1699999970,2001,1e-25,1e20,1700000000.5\n"
                       "b,1700000001,2002,2e-25,3e20,1700000030\nc,1700000030,2003,4e-25,2e20,\n"));
  EXPECT_EQ(data.feature_offsets, (std::vector{1.7e9, 0.0, 0.0, 0.0}));
  EXPECT_EQ(data.features.values,
            (Floats{-30, 2001, 1e-25F, 1e20F, 1, 2002, 2e-25F, 3e20F, 30, 2003, 4e-25F, 2e20F}));
  EXPECT_EQ(data.target_offsets, std::vector{1.7e9});
  EXPECT_THAT(data.targets, ElementsAre(0.5, 30, IsNan()));
  EXPECT_TRUE(load(column_of({"0.1", "0.1"})).feature_offsets.empty());

  Strings stamps{"0"};
  for (int second = 1; second < 20; ++second) stamps.push_back(text(1'700'000'000 + second));
  const Dataset with_a_zero = load(column_of(stamps));
  EXPECT_EQ(with_a_zero.feature_offsets, std::vector{1.7e9});
  EXPECT_EQ(with_a_zero.features.values[7], 7);
}

TEST(Numbers, InAnArrayKeepALargeOffsetApartAndMayBeMissing) {
  const std::vector<double> values{1.7e9 - 30, 1e-25, 1.7e9 + 1, std::nan(""), 1.7e9 + 30, 1e20};
  const std::vector<double> targets{1.7e9 + 0.5, 1.7e9 + 7, 1.7e9 - 9};
  const Dataset data =
      load({{"g.npz", zip({{"node_features.npy", npy("<f8", "3, 2", bytes_of(values))},
                           {"node_labels.npy", npy("<f8", "3,", bytes_of(targets))},
                           {"edges.npy", npy("<i4", "1, 2", bytes_of(Indices{0, 1}))}})}});
  EXPECT_EQ(data.feature_offsets, (std::vector{1.7e9, 0.0}));
  EXPECT_THAT(data.features.values, ElementsAre(-30, 1e-25F, 1, IsNan(), 30, 1e20F));
  EXPECT_EQ(data.target_offsets, std::vector{1.7e9});
  EXPECT_EQ(data.targets, (Floats{0.5, 7, -9}));
  expect_note(data, "1 missing value");
}

TEST(Booleans, AreOneFeature) {
  const Dataset data = load(column_of({"TRUE", "no", "", "Yes", "false"}));
  EXPECT_EQ(data.feature_names, Strings{"x"});
  EXPECT_THAT(data.features.values, ElementsAre(1, 0, IsNan(), 1, 0));
  EXPECT_EQ(load(column_of({"yes", ""})).features.values, (Floats{1, 0}));
  EXPECT_EQ(load(column_of({"NO", "SE", "NO"})).feature_names, (Strings{"x=NO", "x=SE"}));
}

TEST(Categories, AreOneHot) {
  const Dataset data = load(column_of({"red", "blue", "", "red", "NA", "None"}));
  EXPECT_EQ(data.feature_names, (Strings{"x=None", "x=blue", "x=red"}));
  EXPECT_EQ(dense_features_of(data),
            (Floats{0, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0}));
  EXPECT_EQ(load(column_of({"NA", "EU"}), {.missing_marks = Strings{}}).feature_names,
            (Strings{"x=EU", "x=NA"}));

  Strings rooms;
  for (int copy = 0; copy < 4; ++copy) rooms.insert(rooms.end(), {"1", "2", "3+"});
  EXPECT_EQ(load(column_of(rooms)).feature_names, (Strings{"x=1", "x=2", "x=3+"}));
}

TEST(Dates, BecomeDaysMonthAndWeekday) {
  for (const char* cell : {"2024-02-29", "2024/2/29", "29.02.2024", "29.02.24", "29/02/2024",
                           "2/29/2024", "2/29/24", "29 Feb 2024", "29-Feb-24", "February 29, 2024",
                           "Thu, 29 Feb 2024", "2024-02-29 00:00:00"}) {
    const Dataset data = load(column_of({cell}));
    EXPECT_EQ(data.feature_names, (Strings{"x:days", "x:month", "x:weekday"})) << cell;
    EXPECT_EQ(data.features.values, (Floats{19782, 2, 4})) << cell;
  }
  EXPECT_EQ(
      load(column_of({"20240229"}), {.column_kinds = {{"x", ColumnKind::date}}}).features.values,
      (Floats{19782, 2, 4}));
  EXPECT_EQ(load(column_of({"1.2.10", "1.2.10"})).feature_names, Strings{"x=1.2.10"});
  expect_refused(column_of({"2023-02-28", "2023-02-29"}), "line 3: expected a date");
}

TEST(Dates, KeepTheirTimeAndZone) {
  for (const char* cell : {"1970-01-02 18:00", "1970-01-02T18:00:00.000Z", "02.01.1970 6:00 PM",
                           "1970-01-02 18:00:00 UTC"}) {
    EXPECT_EQ(load(column_of({cell})).features.values, (Floats{1.75, 1, 5, 18})) << cell;
  }
  EXPECT_EQ(load(column_of({"1970-01-02T18:00:00+06:00"})).features.values,
            (Floats{1.5, 1, 5, 18}));
  const Dataset times = load(column_of({"18:45", "12:30 AM", "12:00:36 pm"}));
  EXPECT_EQ(times.feature_names, Strings{"x:hour"});
  EXPECT_EQ(times.features.values, (Floats{18.75, 0.5, 12.01F}));

  const Dataset seconds = load(column_of({"2024-02-29 00:00:01", "2024-02-29 00:00:02"}));
  EXPECT_NEAR(seconds.features.values[4] - seconds.features.values[0], 1 / 86400.0, 1e-9);
}

TEST(Dates, TakeTheirOrderFromTheFileOrFromTheOption) {
  const auto first_month = [](const Strings& cells, const LoadOptions& options = {}) {
    return load(column_of(cells), options).features.values[1];
  };
  EXPECT_EQ(first_month({"01/02/2024", "13/02/2024"}), 2);
  EXPECT_EQ(first_month({"01/02/2024", "02/13/2024"}), 1);
  EXPECT_EQ(first_month({"01/02/2024"}, {.date_order = DateOrder::month_first}), 1);
  expect_refused(column_of({"01/02/2024"}), "line 2: the date '01/02/2024' could start with");
  expect_refused(column_of({"13/02/2024", "02/13/2024"}),
                 "line 3: '02/13/2024' has the month first");
}

TEST(Columns, OfNamesIdsOrNothingAreLeftOut) {
  const Dataset data =
      load(nodes_alone("user,id,name,index,blank,x\na,0,Ann,1,,1\nb,1,Bob,2,NA,2\nc,2,Cy,3,,3\n"),
           {.id_column = "user"});
  EXPECT_EQ(data.feature_names, Strings{"x"});
  expect_note(data, "left out 'name': names or free text");
  expect_note(data, "left out 'id', 'index': ids or row numbers");
  expect_note(data, "left out 'blank': empty");
}

TEST(Columns, TakeTheKindThatIsChosen) {
  const Files files = nodes_alone("id,zip,age,name\na,01001,<5,Ann\nb,7.0,30,Bob\nc,7,41,Cy\n");
  expect_refused(files,
                 "line 2: expected a number in the column 'age', but found '<5'; mend it, "
                 "list it with --missing, or choose with --column");
  EXPECT_EQ(load(files, {.ignored_columns = {"age"}}).feature_names,
            (Strings{"zip=01001", "zip=7"}));
  const Dataset data = load(files, {.column_kinds = {{"ZIP", ColumnKind::category},
                                                     {"age", ColumnKind::number},
                                                     {"name", ColumnKind::ignore}}});
  EXPECT_EQ(data.feature_names, (Strings{"zip=01001", "zip=7", "age"}));
  EXPECT_THAT(data.features.values, ElementsAre(1, 0, IsNan(), 0, 1, 30, 0, 1, 41));
  expect_note(data, "took 1 cell of 'age' as missing, such as '<5' on line 2");

  expect_refused(column_of({"a", "b"}), "line 2: expected a date",
                 {.column_kinds = {{"x", ColumnKind::date}}});
  expect_refused(files, "no column is named 'y' (see --column)",
                 {.column_kinds = {{"y", ColumnKind::date}}});
  expect_error([] { load_dataset("synthetic", {.decimal_mark = DecimalMark::comma}); },
               "need a node table");
}

TEST(Columns, OfMasksAreTheSplit) {
  for (const char* names :
       {"train_mask,val_mask,test_mask", "is_train,is_valid,is_test", "Train,Val,Test"}) {
    const Dataset data = load(
        nodes_alone(text("id,label,x,", names,
                         "\na,u,1,1,0,0\nb,v,2,False,True,False\nc,u,3,0.0,,1.0\nd,v,4,0,0,0\n")));
    EXPECT_EQ(split_of(data), "TVE.") << names;
    EXPECT_EQ(data.feature_names, Strings{"x"});
  }
  const Files two = nodes_alone(
      "id,label,train_mask_0,test_mask_0,train_mask_1,test_mask_1\na,u,1,0,0,1\nb,v,0,1,1,0\n");
  EXPECT_EQ(load(two).splits, 2);
  EXPECT_EQ(split_of(load(two, {.split_index = 1})), "ET");
  expect_refused(nodes_alone("id,label,train_mask,test_mask\na,u,1,1\n"),
                 "line 2: 'test_mask' marks");
  EXPECT_EQ(load(nodes_alone("id,train,test\na,1,1\nb,0,1\n")).feature_names,
            (Strings{"train", "test"}));

  const Dataset words = load(nodes_alone("id,label,fold,x\na,u,train,1\nb,v,test,2\n"));
  EXPECT_EQ(split_of(words), "TE");
  const Dataset both = load(
      nodes_alone("id,label,split,fold,train_mask,x\na,u,test,train,1,1\nb,v,train,val,0,2\n"));
  EXPECT_EQ(split_of(both), "ET");
  EXPECT_EQ(both.feature_names, Strings{"x"});
}

TEST(Totals, AreRefusedInAnyLanguage) {
  const std::string rows = "id,x,kind,y\na,1,u,10\nb,2,u,20.5\nc,4,v,30\n";
  for (const char* name : {"Summe", "Gesamtergebnis", "合計", "Kokku"}) {
    expect_refused(nodes_alone(text(rows, name, ",7,,60.5\n")), "line 5: the row");
  }
  const Files whole{{"nodes.csv", rows + "country,7,,60.5\n"},
                    {"edges.csv", "source,target\na,country\n"}};
  EXPECT_EQ(load(whole).nodes(), 4);
  EXPECT_EQ(load(nodes_alone(rows + "Total,3,v,5\n")).nodes(), 4);
}

TEST(LabelCells, ThatAreCodesStayApart) {
  const Dataset data =
      load(column_of({"250.1", "250.10", "007", "7", "7.0"}, "label"), {.task = Task::classes});
  EXPECT_EQ(data.class_names, (Strings{"007", "250.1", "250.10", "7"}));
  EXPECT_EQ(data.labels, (Indices{1, 2, 0, 3, 3}));
  EXPECT_EQ(load(column_of({"007", "7"}, "label")).outputs(), 2);
  EXPECT_EQ(load(column_of({"9007199254740992", "9007199254740993"}, "label")).outputs(), 2);
  EXPECT_EQ(load(column_of({"10%", "20%"}, "label")).class_names, (Strings{"10%", "20%"}));

  Strings postcodes, prices;
  for (int code = 10; code < 40; ++code) {
    postcodes.push_back(text('0', code, "01"));
    prices.push_back(text('$', code, ",000.50"));
  }
  EXPECT_EQ(load(column_of(postcodes, "label")).class_names, postcodes);
  EXPECT_EQ(load(column_of(prices, "label")).targets.at(0), 10000.5);
}

TEST(LabelCells, ThatAllDifferAreDisplayNames) {
  for (const char* table :
       {"Id,Label,x\n1,Ann,5\n2,Bob,6\n3,Cy,8\n", "Id,Label,x\n1,1,5\n2,2,6\n3,3,8\n"}) {
    const Dataset data = load(nodes_alone(table));
    EXPECT_EQ(data.outputs(), 0);
    EXPECT_EQ(data.feature_names, Strings{"x"});
    expect_note(data, "left out 'Label': display names");
    EXPECT_EQ(load(nodes_alone(table), {.label_columns = {"Label"}}).outputs(), 3);
  }
}

TEST(LabelCells, ThatMarkNoValueAreNoClasses) {
  for (const char* mark : {"\\N", "#NV", "#VALUE!"}) {
    const Dataset data = load(column_of({"a", mark, "b"}, "label"));
    EXPECT_EQ(data.labels, (Indices{0, -1, 1})) << mark;
    expect_note(data, "to mean unlabelled");
  }
  for (const std::string mark : {"None", "-", "."}) {
    const Files files = column_of({"a", mark, "b"}, "label");
    expect_refused(
        files, "line 3: the label '" + mark + "' could be a class or mean unlabelled; --missing");
    EXPECT_EQ(load(files, {.missing_marks = Strings{mark}}).labels, (Indices{0, -1, 1}));
    EXPECT_EQ(load(files, {.missing_marks = Strings{}}).labels, (Indices{1, 0, 2}));
    EXPECT_EQ(load(column_of({"0", mark, "1"}, "label")).labels, (Indices{0, -1, 1}));
  }
  EXPECT_EQ(load(column_of({"+", "-"}, "label")).outputs(), 2);
  EXPECT_EQ(load(column_of({"none", "mild"}, "label")).outputs(), 2);
  EXPECT_EQ(load(column_of({"NA", "EU"}, "label"), {.missing_marks = Strings{}}).outputs(), 2);
}

TEST(LabelCells, MayBeMissingOneByOne) {
  const Files files =
      nodes_alone("id,label_a,label_b,label_c,split\np,1,,0,train\nq,,1,1,test\nr,,,,val\n");
  const Dataset data = load(files);
  EXPECT_EQ(data.task, Task::multilabel);
  EXPECT_THAT(data.targets, ElementsAre(1, IsNan(), 0, IsNan(), 1, 1, IsNan(), IsNan(), IsNan()));
  EXPECT_EQ(split_of(data), "TE.");

  const Files ones = nodes_alone("id,label_a,label_b\np,1,\nq,,1\n");
  expect_refused(ones, "every label is 1 or missing; write 0");
  EXPECT_EQ(load(ones, {.task = Task::classes}).labels, (Indices{0, 1}));
}

TEST(LabelCells, WithCommasAreListsInAMultiLabelTask) {
  const Dataset data =
      load(nodes_alone("id,x,label\np,0.5,\"1,0\"\nq,1.5,1\n"), {.task = Task::multilabel});
  EXPECT_EQ(data.class_names, (Strings{"0", "1"}));
  EXPECT_EQ(data.targets, (Floats{1, 1, 0, 1}));
}

}  // namespace
}  // namespace cugat::test
