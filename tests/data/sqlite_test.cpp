// Related tables in an SQLite file.
#include <sqlite3.h>

#include "host/io/input_file.h"
#include "tests/data/database_support.h"

namespace cugat::test {
namespace {

using testing::ElementsAre;

/// The bytes of the database that the statements make.
std::string database_of(const std::string& sql) {
  const TemporaryFolder folder;
  sqlite3* connection = nullptr;
  EXPECT_EQ(sqlite3_open((folder / "made").c_str(), &connection), SQLITE_OK);
  const std::string script = "PRAGMA synchronous = OFF;" + sql;
  EXPECT_EQ(sqlite3_exec(connection, script.c_str(), nullptr, nullptr, nullptr), SQLITE_OK)
      << sqlite3_errmsg(connection);
  sqlite3_close(connection);
  return read_file(folder / "made");
}

Dataset load_sql(const std::string& sql, const LoadOptions& options = {}) {
  return load({{"any name.csv", database_of(sql)}}, options, "any name.csv");
}

const std::string kPeopleSql =
    "CREATE TABLE people (code INTEGER PRIMARY KEY, mail TEXT UNIQUE, label);"
    "INSERT INTO people VALUES (1, 'a@x', 0), (2, 'b@x', 1), (3, 'c@x', 1);";

TEST(Sqlite, GivesWhatTheCsvFilesDo) {
  const Dataset data = load_sql(R"(
      CREATE TABLE customers (id TEXT PRIMARY KEY, age INTEGER, town TEXT) WITHOUT ROWID;
      CREATE TABLE products (product_id INTEGER PRIMARY KEY AUTOINCREMENT, price REAL);
      CREATE TABLE orders (customer_id REFERENCES customers, product_id, date, count REAL);
      CREATE TABLE churn (customer_id, date, label, PRIMARY KEY (customer_id, date));
      CREATE VIEW recent AS SELECT * FROM churn;
      INSERT INTO customers VALUES ('ann', 34, 'Oslo'), ('bob', 51, 'Rome'), ('eve', 28, 'Oslo');
      INSERT INTO products VALUES (1, 2.5), (2, 10);
      INSERT INTO orders VALUES ('bob', 2, '2024-01-20', 3), ('ann', 1, '2024-01-05', 1),
                                ('ann', 2, '2024-01-10 14:00', 2), ('eve', 1, '2024-03-05', 4);
      INSERT INTO churn VALUES ('ann', '2024-02-01', 0), ('bob', '2024-02-01', 1),
                               ('eve', '2024-03-01', 1), ('ann', '2024-04-01', 0);)");
  const Dataset files = load_tables(shop_files());
  expect_same(data, files);
  EXPECT_EQ(visible_before(data), visible_before(files));
  EXPECT_EQ(visible_before(load_tables(shop_files(), {.encoding = data.encoding})),
            visible_before(files));
}

TEST(Sqlite, FollowsDeclaredKeysUnderAnyNames) {
  const Dataset data = load_sql(kPeopleSql + R"(
      CREATE TABLE "x""; DROP TABLE people; --" ("select" REFERENCES People (CODE), n);
      INSERT INTO "x""; DROP TABLE people; --" VALUES (2, 5), (NULL, 6);
      CREATE TABLE knows (a REFERENCES people, b REFERENCES people, PRIMARY KEY (a, b));
      INSERT INTO knows VALUES (3, 1);)");
  EXPECT_THAT(pairs_of(data, "x\"; DROP TABLE people; --.select"), ElementsAre("line 2>2"));
  EXPECT_THAT(pairs_of(data, "knows"), ElementsAre("3>1"));
}

TEST(Sqlite, NamesTheKeysAndCellsThatItCannotRead) {
  const std::string composite = kPeopleSql + R"(
      CREATE TABLE terms (who REFERENCES people, term, PRIMARY KEY (who, term));
      CREATE TABLE marks (who, term, mark, FOREIGN KEY (who, term) REFERENCES terms);
      INSERT INTO marks VALUES (1, 1, 5);)";
  EXPECT_ERROR(load_sql(composite), "in 'marks', its key to 'terms' is composite ('who', 'term')");
  EXPECT_THAT(pairs_of(load_sql(composite, {.schema = "tables: {marks: {fkeys: {who: people}}}"}),
                       "marks.who"),
              ElementsAre("line 2>1"));
  EXPECT_ERROR(load_sql(kPeopleSql + "CREATE TABLE mails (address REFERENCES people (mail));"),
               "refers to 'mail' of 'people', whose primary key is 'code'");

  const std::string blobs =
      kPeopleSql +
      "CREATE TABLE photos (who REFERENCES people, png); INSERT INTO photos VALUES (1, x'00ff');";
  expect_error([&] { load_sql(blobs); }, "table 'photos': line 2: the column 'png' holds a blob");
  EXPECT_EQ(table_named(load_sql(blobs, {.ignored_columns = {"photos.png"}}), "photos").rows, 1);
}

TEST(Sqlite, RefusesADamagedFileAndLeavesAGoodOneAlone) {
  const std::string bytes = read_file(sample("shop.db"));
  for (const std::size_t size : {std::size_t{16}, std::size_t{600}, bytes.size() - 512})
    expect_error([&] { load({{"cut.db", bytes.substr(0, size)}}, {}, "cut.db"); }, "it is damaged");
  expect_error([] { load_sql("CREATE VIEW one AS SELECT 1;"); }, "it has no tables");

  const TemporaryFolder folder;
  EXPECT_EQ(load_dataset(folder.write("shop.db", bytes)).name, "shop");
  EXPECT_EQ(read_file(folder / "shop.db"), bytes);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

}  // namespace
}  // namespace cugat::test
