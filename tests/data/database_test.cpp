// Related tables: their rows, times, features and split, and reading a later dump.
#include <cmath>
#include <random>

#include "host/io/input_file.h"
#include "host/io/limits.h"
#include "kernels/base/runtime/fail.h"
#include "tests/data/database_support.h"

namespace cugat::test {
namespace {

using testing::ElementsAre;

constexpr double kWholeDay = 86400, kStartOf2024 = 1704067200;

double day_of_2024(int day) { return kStartOf2024 + (day - 1) * kWholeDay; }
double end_of_day(int day) { return std::nextafter(day_of_2024(day + 1), 0); }

Files shop_with(const std::string& file, const std::string& from, const std::string& to) {
  return with(shop_files(), {{file, replaced(shop_files().at(file), from, to)}});
}

TEST(Database, ItsItemsAreTheLabelledRowsInTheOrderOfTheirFile) {
  const Dataset data = load_tables(shop_files());
  const Database& database = *data.database;
  EXPECT_THAT(data.ids,
              ElementsAre("ann@2024-02-01", "bob@2024-02-01", "eve@2024-03-01", "ann@2024-04-01"));
  EXPECT_EQ(data.labels, (Indices{0, 1, 1, 0}));
  EXPECT_EQ(split_of(data), "TTVE");
  EXPECT_THAT(database.item_times,
              ElementsAre(day_of_2024(32), day_of_2024(32), day_of_2024(61), day_of_2024(92)));
  EXPECT_EQ(database.training_end, day_of_2024(32));
  EXPECT_EQ(database.age_unit, kWholeDay);
  EXPECT_THAT(database.item_columns, ElementsAre("customer_id", "date"));
  EXPECT_EQ(database.item_cells[4] + ',' + database.item_cells[5], "eve,2024-03-01");
  const DatabaseTable& labelled = database.tables[database.labelled];
  EXPECT_TRUE(labelled.questions);
  for (Index item = 0; item < 4; ++item)
    EXPECT_EQ(labelled.id(database.item_rows[item]), data.id(item));
  EXPECT_THAT(data.notes, testing::Not(testing::Contains(testing::HasSubstr("constant"))));
}

TEST(Database, RowsFollowTheirTimesAndADateIsKnownAtItsEnd) {
  const Dataset data = load_tables(shop_files());
  const DatabaseTable& orders = table_named(data, "orders");
  EXPECT_EQ(orders.lines, (Indices{3, 4, 2, 5}));
  EXPECT_THAT(orders.times, ElementsAre(end_of_day(5), day_of_2024(10) + 14 * 3600, end_of_day(20),
                                        end_of_day(65)));
  EXPECT_EQ(orders.features.values, (Floats{1, 2, 3, 4}));
  EXPECT_TRUE(table_named(data, "customers").times.empty());
  EXPECT_EQ(features_in(data, "customers", "bob"), "age 51, town=Rome 1");
  EXPECT_THAT(pairs_of(data, "orders.customer_id"),
              ElementsAre("line 2>bob", "line 3>ann", "line 4>ann", "line 5>eve"));
}

TEST(Database, FilesAsPeopleSaveThemGiveTheSame) {
  const std::string clean = visible_before(load_tables(shop_files()));
  Files saved = with(
      shop_files(),
      {{"products.csv", "\uFEFFPrices\r\n\r\nproduct_id;price\r\n2;10\r\n1;2,5\r\n"},
       {"customers.csv", ",id,age,town\n0,eve,28,Oslo\n1,bob,51,Rome\n2,ann,34.0,Oslo\n"},
       {"orders.tsv.gz", gzip("customer_id\tproduct_id\tdate\tcount\nbob\t2.0\t1705708800000\t3\n"
                              "ann\t1.0\t1704412800000\t1\nann\t2.0\t1704895200000\t2\neve\t1."
                              "0\t1709596800000\t4\n")},
       {"churn.csv", "Who,,Outcome\n" + shop_files().at("churn.csv")},
       {"README.md", "Our shop"},
       {"schema.yaml", "tables: {}"},
       {"empty.csv", ""},
       {"colours.csv", "id,colour\n1,red\n1,blue\n"},
       {"out.csv", "customer_id,date,class,p_0,p_1\nann,2024-01-01,0,0.9,0.1\n"},
       {"spend.csv", "customer_id,date,predicted_label\nann,2024-01-01,0.3\n"}});
  saved.erase("orders.csv");
  const Dataset data = load_tables(saved);
  EXPECT_EQ(visible_before(data), clean);
  expect_note(data, "left out 'colours': no keys join it to 'churn'");
  expect_note(data, "left out the table 'out': it has the columns of cugat's predictions");
}

TEST(Database, RowsMayEndEarlyUnlessTheFileIsCutOff) {
  const Dataset data = load_tables(shop_with("customers.csv", "bob,51,Rome", "bob,51"));
  EXPECT_EQ(features_in(data, "customers", "bob"), "age 51");
  expect_note(data, "in 'customers', found 1 row with too few cells, as on line 3");
  expect_refused(shop_with("customers.csv", "28,Oslo\n", "2"), "line 4: the last row has too few");
}

TEST(Database, ARowOfTotalsIsRefused) {
  expect_refused(shop_with("products.csv", "2,10\n", "2,10\nTotal,12.5\n"), "'Total' holds sums");
}

TEST(Database, NullAndDanglingKeysGiveNoPair) {
  const Dataset data = load_tables(with(
      shop_files(),
      {{"orders.csv", shop_files().at("orders.csv") + "\\N,1,2024-01-02,1\nzed,,2024-01-02,1\n"}}));
  EXPECT_EQ(table_named(data, "orders").rows, 6);
  EXPECT_EQ(pairs_of(data, "orders.customer_id").size(), 4);
  EXPECT_EQ(pairs_of(data, "orders.product_id").size(), 5);
  expect_note(data,
              "'orders.customer_id' has 1 key that 'customers' lacks, such as 'zed' on line 7");
}

TEST(Database, RowsWithNoTimeColumnTakeTheLatestThatTheyReferTo) {
  const Dataset data = load_tables(with(
      shop_files(),
      {{"trips.csv", "id,customer_id,date\n1,ann,2024-01-05\n2,ann,2024-01-05 09:00\n3,bob,\n"},
       {"legs.csv", "id,out_trip_id,back_trip_id\n1,1,2\n2,2,\n3,,\n4,2,9\n5,3,1\n"},
       {"delays.csv", "leg_id,minutes\n2,5\n3,7\n"}}));
  const double never = INFINITY, nine = day_of_2024(5) + 9 * 3600;
  const std::vector expected{end_of_day(5), nine, never, never, never};
  for (int leg = 1; leg <= 5; ++leg)
    EXPECT_EQ(time_in_table(data, "legs", text(leg)), expected[leg - 1]) << leg;
  EXPECT_THAT(table_named(data, "delays").times, ElementsAre(nine, never));
  EXPECT_EQ(time_in_table(data, "trips", "3"), never);
  expect_note(data, "in 'legs', found 3 rows with no time");
}

TEST(Database, LabelledRowsMayInheritTheirTimeButMustHaveOne) {
  const Files files{{"races.csv", "id,date\n1,2024-01-01\n2,2024-01-02\n3,2024-01-03\n"},
                    {"results.csv", "id,race_id,grid,label\n7,3,1,0\n8,1,2,1\n9,2,3,1\n"}};
  const Dataset data = load_tables(files);
  EXPECT_THAT(data.database->item_times,
              ElementsAre(day_of_2024(3), day_of_2024(1), day_of_2024(2)));
  EXPECT_THAT(data.database->item_columns, ElementsAre("id"));
  EXPECT_FALSE(table_named(data, "results").questions);
  EXPECT_EQ(features_in(data, "results", "9"), "grid 3");
  expect_refused(with(files, {{"results.csv", files.at("results.csv") + "10,,4,0\n"}}),
                 "line 5: the row has no time");
  expect_refused(shop_with("churn.csv", "2024-03-01", ""), "line 4: the row has no time");
  expect_refused(shop_with("orders.csv", "2024-03-05", "soon"), "line 5: expected a date");
}

TEST(Database, PlainNumbersAreTimesButNotBesideDates) {
  const Files steps{{"orders.csv", "customer_id,time,count\nann,0,1\nbob,86400,2\n"}};
  const Dataset data = load_tables(
      with(with(shop_files(), steps),
           {{"churn.csv", "customer_id,time,label\nann,5,0\nann,6,1\nbob,7,1\nbob,7,0\n"}}));
  EXPECT_THAT(table_named(data, "orders").times, ElementsAre(0, 86400));
  EXPECT_EQ(data.database->age_unit, 1);
  EXPECT_THAT(data.ids, ElementsAre("ann@5", "ann@6", "bob@7", "bob@7#2"));
  expect_doubt(with(shop_files(), steps), "'churn.date' has dates, but 'orders.time' has plain");

  const Dataset compact =
      load_tables(with(shop_files(), {{"orders.csv", "customer_id,date,count\nann,20240105,1\n"}}));
  EXPECT_THAT(table_named(compact, "orders").times, ElementsAre(end_of_day(5)));
}

TEST(Database, OtherDatesAreFeaturesOnlyIfBirthsOrAskedFor) {
  const Files files = with(
      shop_files(),
      {{"customers.csv", "id,dob\nann,1970-01-11\nbob,1980-01-01\neve,1990-01-01\n"},
       {"orders.csv",
        "customer_id,order_date,shipped_date,paid_at\nann,2024-01-05,2024-06-01,1717200000\n"}});
  const Dataset data = load_tables(files);
  EXPECT_EQ(features_in(data, "customers", "ann"), "dob:days 10, dob:month 1, dob:weekday 7");
  EXPECT_EQ(table_named(data, "orders").features.columns, 0);
  expect_note(data, "left out 'shipped_date', 'paid_at': dates that may tell of a later time");
  const Dataset asked =
      load_tables(files, {.ignored_columns = {"orders.order_date", "dob"},
                          .column_kinds = {{"orders.shipped_date", ColumnKind::date}}});
  EXPECT_EQ(table_named(asked, "orders").features.columns, 3);
  EXPECT_THAT(table_named(asked, "orders").times, ElementsAre(end_of_day(5)));
  EXPECT_EQ(table_named(asked, "customers").features.columns, 0);
}

Files undated_shop() {
  Files files =
      with(shop_files(),
           {{"customers.csv", "id,age,label\nann,34,a\nbob,51,b\neve,28,a\njo,40,b\nal,9,\n"},
            {"likes.csv", "customer_id,product_id\nann,2\nbob,1\nann,2\n,1\n"}});
  files.erase("churn.csv");
  return files;
}

TEST(Database, WithUndatedLabelsNoTableHasTimes) {
  const Dataset data = load_tables(undated_shop());
  EXPECT_TRUE(data.database->item_times.empty());
  EXPECT_TRUE(table_named(data, "orders").times.empty());
  EXPECT_THAT(table_named(data, "orders").feature_names, testing::Contains("date:days"));
  expect_note(data, "'customers' has no time, so its rows see every row of 'orders'");
  EXPECT_THAT(table_names(data), ElementsAre("customers", "orders", "products"));
  EXPECT_THAT(pairs_of(data, "likes"), ElementsAre("ann>2", "ann>2", "bob>1"));
  EXPECT_FALSE(data.database->relations[0].is_key);
  EXPECT_EQ(features_in(data, "customers", "ann"), "age 34");

  const Files graph = nodes_alone(undated_shop().at("customers.csv"));
  EXPECT_EQ(split_of(data), split_of(load(graph)));
  const LoadOptions folds{.split_index = 1, .folds = 2};
  EXPECT_EQ(split_of(load_tables(undated_shop(), folds)), split_of(load(graph, folds)));
}

TEST(Database, NoLabelOrSplitIsAFeature) {
  const Files files = with(
      shop_files(), {{"spend.csv",
                      "customer_id,date,label,split,fold,visits\nann,2024-01-01,1,train,train,3\n"
                      "bob,2024-01-02,0,test,test,4\n"}});
  expect_refused(files,
                 "each of the tables 'churn', 'spend' has a label; --label-column TABLE.COLUMN");
  expect_refused(files, "both 'churn' and 'spend' have the column", {.label_columns = {"label"}});
  const Dataset data = load_tables(files, {.label_columns = {"Churn.Label"}});
  EXPECT_THAT(table_named(data, "spend").feature_names, ElementsAre("visits"));

  const Dataset counts =
      load_tables(shop_files(), {.label_columns = {"orders.count"}, .task = Task::regression});
  EXPECT_EQ(counts.targets, (Floats{3, 1, 2, 4}));
  EXPECT_EQ(table_named(counts, "orders").features.columns, 0);
  EXPECT_EQ(table_named(counts, "churn").features.columns, 0);
  EXPECT_EQ(counts.id(2), "ann:2@2024-01-10 14:00:00");
}

TEST(Database, AGivenSplitStaysAndIsCheckedAgainstTime) {
  const Dataset data =
      load_tables(with(shop_files(), {{"churn.csv",
                                       "customer_id,date,label,part\nann,2024-02-01,0,test\n"
                                       "bob,2024-03-01,1,train\n"}}),
                  {.split_column = "churn.part"});
  EXPECT_EQ(split_of(data), "ET");
  EXPECT_EQ(data.database->training_end, day_of_2024(61));
  expect_note(data, "the split is not by time");
  expect_refused(shop_with("churn.csv", "03-01", "02-01"), "at least 3 different times");
}

TEST(Database, RefusesOptionsThatAreNotForIt) {
  for (const auto& [options, message] : std::vector<std::pair<LoadOptions, std::string>>{
           {{.id_column = "id"}, "--id-column is not for related tables"},
           {{.time_column = "date"}, "--schema names their keys and times"},
           {{.level = Level::graphs}, "--level graphs is not for related tables"},
           {{.folds = 3}, "--folds is not for dated labels"},
           {{.ignored_columns = {"orders.size"}}, "that table has 'customer_id', 'product_id'"},
           {{.split_column = "orders.count"}, "which is not beside the labels"},
           {{.encoding = load(nodes_alone("id,label\na,x\n")).encoding}, "trained on a graph"}}) {
    expect_refused(shop_files(), message, options);
  }
}

TEST(Database, ListsGiveAFeatureForEachItem) {
  const auto with_cells = [](const Strings& cells) {
    std::string products = "product_id,tags\n";
    for (std::size_t at = 0; at < cells.size(); ++at)
      products += text(at + 1, ",\"", cells[at], "\"\n");
    return load_tables(with(shop_files(), {{"products.csv", products}}));
  };
  for (const Strings& cells :
       {Strings{"b|a|b", "a", "", "c | a"}, Strings{"b;a", "a", "NA", "c; a"},
        Strings{"['b', 'a']", "['a']", "[]", "['c', 'a']"}}) {
    const Dataset data = with_cells(cells);
    EXPECT_THAT(table_named(data, "products").feature_names,
                ElementsAre("tags=a", "tags=b", "tags=c"));
    EXPECT_EQ(features_in(data, "products", "1"), "tags=a 1, tags=b 1");
    EXPECT_EQ(features_in(data, "products", "3"), "");
  }
  const Dataset prose = with_cells({"Good; cheap", "It broke; never again", "Fine", "As shown"});
  EXPECT_EQ(table_named(prose, "products").features.columns, 0);
  EXPECT_THAT(load(column_of({"a|b", "a", "a|b"})).feature_names, ElementsAre("x=a", "x=b"));
}

TEST(Database, OnlyTheTrainingPeriodDecidesWhatAColumnBecomes) {
  const Dataset data =
      load_tables(with(shop_files(), {{"orders.csv",
                                       "customer_id,date,count,pay,tags,coupon\n"
                                       "ann,2024-01-05,1,card,a|b,\nbob,2024-01-06,2,cash,a,\n"
                                       "bob,2024-02-01,many,coin,a|z,7\n"}}));
  EXPECT_THAT(table_named(data, "orders").feature_names,
              ElementsAre("count", "pay=card", "pay=cash", "tags=a", "tags=b"));
  EXPECT_EQ(features_in(data, "orders", "line 4"), "count nan, tags=a 1");
  expect_note(data, "took 1 cell of 'count' as missing, such as 'many' on line 4");
}

std::string random_orders(int count, int first_day, int last_day, std::mt19937& random) {
  std::string rows;
  for (int row = 0; row < count; ++row) {
    const Strings customers{"ann", "bob", "eve", "zed", ""};
    const int day = first_day + static_cast<int>(random() % (last_day - first_day + 1));
    const bool late = day > 60;
    rows += text(customers[random() % 5], ',', 1 + random() % 2, ',');
    rows += text(static_cast<std::int64_t>(day_of_2024(day)), ',', late ? 1700000000 : 0);
    rows += text(random() % 4, ",k", random() % (late ? 9 : 3), '\n');
  }
  return rows;
}

TEST(Database, LaterRowsAndTheOrderOfAFileChangeNothingEarlier) {
  std::mt19937 random(22);
  const std::string header = "customer_id,product_id,timestamp,count,kind\n";
  const auto read = [&](const std::string& rows, const std::string& encoding) {
    return load_tables(with(shop_files(), {{"orders.csv", header + rows}}), {.encoding = encoding});
  };
  for (int trial = 0; trial < 10; ++trial) {
    const std::string one = random_orders(30, 25, 60, random),
                      two = random_orders(30, 25, 60, random);
    const Dataset trained = read(text(one, random_orders(20, 61, 70, random), two), "");
    const std::string before = visible_before(trained, day_of_2024(61));
    const std::string changed = text(random_orders(trial * 9, 61, 90, random), two, one);
    EXPECT_EQ(visible_before(read(changed, trained.encoding), day_of_2024(61)), before);
    EXPECT_EQ(visible_before(read(changed, ""), day_of_2024(61)), before);
  }
}

TEST(Database, AModelReadsALaterDumpInTheSameWay) {
  const Dataset trained = load_tables(shop_files());
  const LoadOptions model{.encoding = trained.encoding};
  const Files later{{"Customers.csv", "town,vip,id,age\nParis,1,kim,20\nRome,0,ann,35\n"},
                    {"products.csv", "product_id,price\n"},
                    {"orders.csv", "count,date,product_id,customer_id\n"},
                    {"returns.csv", "customer_id,label\nkim,1\n"},
                    {"churn.csv", "date,customer_id\n2031-05-05 10:00,kim\n1999-01-01,ann\n"}};
  const Dataset data = load_tables(later, model);
  EXPECT_EQ(table_names(data), table_names(trained));
  EXPECT_EQ(relations_of(data), relations_of(trained));
  for (const DatabaseTable& table : trained.database->tables)
    EXPECT_EQ(table_named(data, table.name).feature_names, table.feature_names);
  EXPECT_EQ(features_in(data, "customers", "kim"), "age 20");
  EXPECT_EQ(features_in(data, "customers", "ann"), "age 35, town=Rome 1");
  EXPECT_EQ(split_of(data), "..");
  EXPECT_EQ(data.database->training_end, trained.database->training_end);

  const Dataset more =
      load_tables(shop_with("churn.csv", "label\n",
                            "label\nbob,2025-01-01,1\neve,2025-02-01,0\nbob,2024-03-09,0\n"),
                  model);
  EXPECT_EQ(split_of(more), "EEVTTVE");
  EXPECT_FALSE(more.split_is_new);

  Files lacking = shop_files();
  lacking.erase("products.csv");
  expect_refused(lacking, "the model has the table 'products', but the data has only", model);
  expect_refused(shop_with("customers.csv", "town", "city"), "the table lacks: 'town'", model);
  expect_refused(shop_with("orders.csv", "date", "day"), "the model has the column 'orders.date'",
                 model);
  expect_refused(shop_with("orders.csv", "product_id", "sku"), "'orders.product_id'", model);
  expect_refused(shop_with("customers.csv", "bob", "ann"), "'ann' on line 3 is repeated", model);
}

TEST(Database, ARepeatedIdIsFoundFarDownATable) {
  std::string products = "product_id\n";
  for (int product = 1; product <= 12000; ++product) products += text(product, '\n');
  expect_doubt(with(shop_files(), {{"products.csv", products + "11500.0\n"}}),
               "'11500' on line 12002 is repeated from line 11501");
}

TEST(Database, ValidateChecksItsContracts) {
  const Dataset good = load_tables(shop_files());
  const auto expect_invalid = [&](const std::function<void(Database&)>& damage,
                                  const char* message) {
    Database database = *good.database;
    damage(database);
    Dataset data = good;
    data.database = std::make_shared<Database>(database);
    expect_error([&] { validate(data); }, message);
  };
  expect_invalid([](Database& bad) { bad.tables[2].times[0] = 1e12; }, "its times must rise");
  expect_invalid([](Database& bad) { bad.tables[2].features.values.pop_back(); },
                 "4 feature values");
  expect_invalid([](Database& bad) { bad.relations[0].to_rows[0] = 3; }, "is outside [0, 3)");
  expect_invalid([](Database& bad) { bad.relations[0].from_rows[0] = 1; }, "occurs twice");
  expect_invalid([](Database& bad) { bad.relations[0].to = 4; }, "the table 4 is outside");
  expect_invalid([](Database& bad) { bad.item_times.clear(); }, "expected 0 times");
  expect_invalid([](Database& bad) { bad.item_rows.pop_back(); }, "expected 4 rows of items");
}

TEST(Database, ReadsTheBibliography) {
  REQUIRE_SHARED("tasks/relational/dblp");
  const Dataset data = load_dataset(shared_path("tasks/relational/dblp"));
  EXPECT_THAT(table_names(data), ElementsAre("authors", "papers", "terms", "venues"));
  EXPECT_THAT(relations_of(data),
              ElementsAre("mentions>terms", "papers.venue_id>venues", "wrote>authors"));
  EXPECT_EQ(table_named(data, "papers").features.columns, 4231);
  EXPECT_EQ(data.database->relations[2].from_rows.size(), 19645);
  EXPECT_EQ(
      features_in(data, "papers", "1"),
      "words=w11 1, words=w2032 1, words=w2053 1, words=w3246 1, words=w3846 1, words=w942 1");
}

TEST(Database, ReadsTheFormulaOneTables) {
  REQUIRE_SHARED("tasks/relational/f1-questions");
  Files files{{"dnf.csv", read_file(shared_path("tasks/relational/f1-questions/dnf.csv"))}};
  for (const auto& entry : std::filesystem::directory_iterator(shared_path("tasks/relational/f1")))
    files[entry.path().filename()] = read_file(entry.path());
  const Dataset data = load_tables(files);
  EXPECT_EQ(data.database->tables.size(), 11);
  EXPECT_EQ(data.database->relations.size(), 15);
  EXPECT_THAT(relations_of(data),
              testing::IsSupersetOf(
                  {"results.statusId>status", "dnf.driverId>drivers", "races.circuitId>circuits"}));
  EXPECT_THAT(yaml_of(data), testing::HasSubstr("qualifying:\n    pkey: qualifyId"));
  EXPECT_EQ(time_in_table(data, "results", "line 2"), time_in_table(data, "races", "18"));
  EXPECT_TRUE(table_named(data, "drivers").times.empty());
  EXPECT_THAT(table_named(data, "drivers").feature_names, testing::Contains("dob:days"));
  EXPECT_EQ(std::ranges::count(data.split, Split::test), 702);
}

TEST(Database, ReadsMovieLens) {
  REQUIRE_SHARED("tasks/relational/movielens");
  const Dataset data = load_dataset(shared_path("tasks/relational/movielens"),
                                    {.label_columns = {"ratings.rating"}});
  EXPECT_THAT(relations_of(data), ElementsAre("ratings.movieId>movies", "ratings.userId>user",
                                              "tags.movieId>movies", "tags.userId>user"));
  EXPECT_EQ(table_named(data, "user").rows, 671);
  EXPECT_EQ(features_in(data, "movies", "2"),
            "genres=Adventure 1, genres=Children 1, genres=Fantasy 1");
  EXPECT_EQ(data.database->item_times[0], 1260759144);
  EXPECT_NEAR(std::ranges::count(data.split, Split::train), 70003, 100);
}

}  // namespace
}  // namespace cugat::test
