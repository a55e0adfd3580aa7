// Finding the keys and times of related tables, and the YAML that gives them.
#include "host/io/limits.h"
#include "tests/data/database_support.h"

namespace cugat::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::string kUsersCsv = "id,age,label\n1,30,a\n2,40,b\n3,50,a\n";

Strings keys_beside_users(const Files& files) {
  return relations_of(load_tables(with({{"users.csv", kUsersCsv}}, files)));
}

TEST(Keys, AreFoundUnderTheUsualNames) {
  for (const std::string key : {"user_id", "userId", "UserID", "userid", "USER_ID", "id_user",
                                "User ID", "billing_user_id", "user_id_2", "author_id"}) {
    EXPECT_THAT(keys_beside_users({{"posts.csv", key + ",words\n1,5\n1,7\n3,9\n"}}),
                ElementsAre("posts." + key + ">users"));
  }
  for (const auto& [table, pkey, fkey] :
       std::vector<std::array<std::string, 3>>{{"categories", "id", "category_id"},
                                               {"people", "id", "person_id"},
                                               {"order_statuses", "id", "orderStatusId"},
                                               {"dim_store", "store_id", "home_store_id"},
                                               {"qualifying", "qualifyId", "qualifyId"},
                                               {"products", "sku", "sku"},
                                               {"countries", "code", "country"}}) {
    const Dataset data =
        load_tables({{table + ".csv", pkey + ",size\nx,1\ny,2\n"},
                     {"rows.csv", "id," + fkey + ",label\n1,x,a\n2,x,b\n3,y,a\n"}});
    EXPECT_THAT(pairs_of(data, "rows." + fkey), ElementsAre("1>x", "2>x", "3>y")) << table;
  }
}

TEST(Keys, MayReferToTheirOwnTableOrTwiceToAnother) {
  const Dataset staff =
      load_tables({{"employees.csv", "id,manager_id,team_id,label\n1,,1,a\n2,1,2,b\n3,1,2,a\n"},
                   {"teams.csv", "team_id,parent_id\n1,\n2,1\n"}});
  EXPECT_THAT(relations_of(staff), ElementsAre("employees.manager_id>employees",
                                               "employees.team_id>teams", "teams.parent_id>teams"));
  EXPECT_THAT(pairs_of(staff, "employees.manager_id"), ElementsAre("2>1", "3>1"));
  EXPECT_THAT(keys_beside_users({{"gifts.csv", "sender_id,receiver_id,worth\n1,2,5\n2,3,5\n"}}),
              ElementsAre("gifts.receiver_id>users", "gifts.sender_id>users"));
  EXPECT_THAT(keys_beside_users({{"follows.csv", "source,target\n1,2\n2,3\n"}}),
              ElementsAre("follows>users"));
}

TEST(Keys, WithNoTableMakeOneUnlessTheyJoinNothing) {
  const Dataset data = load_tables(
      {{"users.csv", kUsersCsv},
       {"visits.csv", "user_id,store_id,receipt_id,grid,is_id_checked\n1,2,71,1,0\n2,2,72,2,1\n"},
       {"moves.csv", "user_id,from_store_id,to_store_id\n1,2,3\n"}});
  EXPECT_THAT(table_names(data), ElementsAre("moves", "store", "users", "visits"));
  EXPECT_THAT(table_named(data, "store").ids, testing::UnorderedElementsAre("2", "3"));
  EXPECT_THAT(table_named(data, "visits").feature_names, ElementsAre("grid", "is_id_checked"));

  const Dataset asked = load_tables({{"labels.csv", "user_id,label\n1,a\n2,b\n3,a\n"},
                                     {"ratings.csv", "user_id,stars\n1,5\n4,3\n1,2\n"}});
  EXPECT_EQ(table_named(asked, "user").rows, 4);
  EXPECT_TRUE(table_named(asked, "labels").questions);
}

TEST(Keys, InDoubtAreRefusedWithASchemaThatSettlesThem) {
  const Files users{{"users.csv", kUsersCsv}};
  for (const auto& [files, message] : std::vector<std::pair<Files, std::string>>{
           {{{"posts.csv", "user_id,words\n1,5\n8,7\n9,9\n"}},
            "'posts.user_id' seems to refer to 'users', which lacks most of its values, such as "
            "'8'"},
           {{{"posts.csv", "user,words\n1,5\n1,7\n"}}, "could be a number or a key to 'users'"},
           {{{"posts.csv", "owner_id,words\n1,5\n1,7\n"}, {"staff.csv", "id,user_id\n1,1\n"}},
            "'posts.owner_id' names no table, but its values are ids of 'staff', 'users'"}}) {
    const std::string yaml = expect_doubt(with(users, files), message);
    EXPECT_THAT(table_names(load_tables(with(users, files), {.schema = yaml})),
                testing::Contains("posts"));
  }
  expect_doubt(
      with(users, {{"posts.csv", "id,user_id\n1,1\n1,2\n"}}),
      "'posts.id' should be the key of its table, but '1' on line 3 is repeated from line 2");
  expect_doubt({{"users.csv", "age,label\n30,a\n30,b\n"}, {"posts.csv", "user_id,words\n1,5\n"}},
               "seems to refer to 'users', which has no key");
  expect_doubt(with(users, {{"posts.csv", "id,words\n1,5\n"}}), "nor a key that joins 'users'");
}

Files orders_with_columns(const std::string& names) {
  const std::string cells = repeated(",2024-01-05", 1 + std::ranges::count(names, ','));
  return with(shop_files(), {{"orders.csv", "customer_id," + names + "\nann" + cells + '\n'}});
}

TEST(TableTimes, AGenericNameWinsAndOthersAreInDoubt) {
  for (const auto& [names, time] :
       std::map<std::string, std::string>{{"shipped,date", "date"},
                                          {"updated_at,created_at", "created_at"},
                                          {"due_date,OrderDate", "OrderDate"},
                                          {"placed,birth_date", "placed"},
                                          {"dob", "null"}}) {
    EXPECT_THAT(
        yaml_of(load_tables(orders_with_columns(names))),
        HasSubstr("orders:\n    pkey: null\n    fkeys: {customer_id: customers}\n    time_col: " +
                  time));
  }
  expect_doubt(orders_with_columns("placed,shipped"),
               "each of 'placed', 'shipped' could be the time");
  expect_doubt(orders_with_columns("date,created_at"), "each of 'date', 'created_at' could be");
  for (const char* name : {"last_login", "updated_at", "closed"})
    expect_doubt(orders_with_columns(name), "speaks of an update or an end");
  expect_doubt(with(shop_files(), {{"orders.csv", "customer_id,date\nann,Q1 24\n"}}),
               "'orders.date' is named as a time, but its cells cannot be read");
  expect_doubt(with(shop_files(), {{"orders.csv", "customer_id,year,spent\nann,2024,5\n"}}),
               "'orders.year' could be its time");
  const Dataset films =
      load_tables(with(shop_files(), {{"products.csv", "product_id,year\n1,1995\n2,2001\n"}}));
  EXPECT_EQ(features_in(films, "products", "1"), "year 1995");
}

TEST(TableTimes, ACounterThatTheLabelsShareIsInDoubt) {
  const Files files{{"visits.csv", "user_id,Day,pages\n1,4,3\n2,9,5\n"},
                    {"churn.csv", "user_id,day,label\n1,5,0\n1,6,1\n2,7,1\n"}};
  const std::string yaml = expect_doubt(files, "'churn.day' could be a feature, or the time");
  EXPECT_THAT(table_named(load_tables(files, {.schema = yaml}), "visits").times, ElementsAre(4, 9));
}

TEST(TableTimes, MayBeAKey) {
  const Dataset data = load_tables(
      with(shop_files(), {{"days.csv", "date,holiday\n2024-01-05,1\n2024-01-20,0\n"}}),
      {.schema =
           "tables: {days: {pkey: date}, orders: {fkeys: {customer_id: customers, date: days}}}"});
  EXPECT_EQ(time_in_table(data, "days", "2024-01-05"), time_in_table(data, "orders", "line 3"));
  EXPECT_THAT(pairs_of(data, "orders.date"), ElementsAre("line 2>2024-01-20", "line 3>2024-01-05"));
}

TEST(TableTimes, ADoubtThatDoesNotMatterIsNotPrinted) {
  const Dataset data = load_tables(
      {{"users.csv", "id,age\n1,30\n"}, {"posts.csv", "user_id,updated_at\n1,2024-01-05\n"}});
  expect_note(data, "no table has a column named 'label'");
  EXPECT_THAT(yaml_of(data), HasSubstr("fkeys: {user_id: users}\n  users:"));
}

TEST(Yaml, GivesBackWhatWasFound) {
  const Files files =
      with(shop_files(), {{"a: #b.csv", "id,\"x, y_id\",customer_id\n1,5,ann\n2,5,bob\n"},
                          {"null.csv", "customer_id,true\nann,1\n"}});
  const Dataset found = load_tables(files);
  EXPECT_THAT(relations_of(found),
              testing::IsSupersetOf({"a: #b>customers", "null.customer_id>customers"}));
  const Dataset given = load_tables(files, {.schema = yaml_of(found)});
  EXPECT_EQ(given.encoding, found.encoding);
  EXPECT_EQ(visible_before(given), visible_before(found));
  EXPECT_EQ(load_tables(files, {.encoding = found.encoding, .schema = yaml_of(found)}).encoding,
            found.encoding);
  expect_refused(files, "--schema and the model differ on the table 'orders'",
                 {.encoding = found.encoding, .schema = "tables: {orders: {time_col: null}}"});
}

TEST(Yaml, MayBePartial) {
  const Dataset data = load_tables(
      with(shop_files(), {{"broken.csv", "a,b\n1,2,3\n"}}),
      {.schema = "tables:\n  Orders:\n    fkeys: {Count: sizes, customer_id: Customers}\n"
                 "    time_col: null\n  sizes: {from_keys: true}\n  broken: {ignore: true}\n"});
  EXPECT_THAT(relations_of(data), ElementsAre("churn.customer_id>customers", "orders.count>sizes",
                                              "orders.customer_id>customers"));
  EXPECT_TRUE(table_named(data, "orders").times.empty());
  EXPECT_EQ(table_named(data, "orders").features.columns, 0);
  EXPECT_THAT(yaml_of(data), HasSubstr("broken:\n    ignore: true"));
}

TEST(Yaml, MakesRelatedTablesOfNodesAndEdges) {
  const Files files{{"nodes.csv", kUsersCsv}, {"edges.csv", "source,target\n1,2\n"}};
  EXPECT_FALSE(load(files).database);
  EXPECT_THAT(pairs_of(load_tables(files, {.schema = "tables:"}), "edges"), ElementsAre("1>2"));
}

TEST(Yaml, NamesWhatIsWrong) {
  for (const auto& [yaml, message] : std::vector<std::pair<std::string, std::string>>{
           {"tables: {orders: [", "line 1: it is not YAML"},
           {"orders: {}", "expected 'tables:' at the top, but found 'orders'"},
           {"tables:\n  orders:\n    key: id", "line 3: expected pkey, fkeys, time_col"},
           {"tables: {orders: {pkey: [a, b]}}", "a composite key is not read"},
           {"tables: {orders: {fkeys: [a]}}", "expected fkeys such as"},
           {"tables: {orders: {}, orders: {}}", "'orders' is given twice"},
           {"tables: {order: {}}", "the schema has the table 'order', but the data has only"},
           {"tables: {orders: {pkey: id}}", "the schema has the column 'orders.id'"},
           {"tables: {orders: {fkeys: {count: size}}}", "needs 'from_keys: true'"},
           {"tables: {size: {from_keys: true, pkey: id}}", "it can have no other field"},
           {"tables: {churn: {time_col: label}}", "'churn.label' has plain numbers"},
           {"tables: " + repeated("[", 5000), "it is not YAML"},
           {repeated("#", kMaxSchemaBytes + 1), "longer than the limit"}}) {
    EXPECT_ERROR(load(shop_files(), {.schema = yaml}), message);
  }
  expect_refused(shop_files(), "nowhere.yaml: cannot", {.schema_file = "nowhere.yaml"});
  expect_error([] { load_dataset("synthetic", {.schema = "tables:"}); }, "--schema is for related");
}

}  // namespace
}  // namespace cugat::test
