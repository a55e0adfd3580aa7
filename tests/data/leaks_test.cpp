// Related tables that could show a question its future are refused, or read so that they cannot.
#include "host/data/encoding.h"
#include "kernels/base/runtime/fail.h"
#include "tests/data/database_support.h"

namespace cugat::test {
namespace {

using testing::HasSubstr;

Files shop_and(const std::string& table, const std::string& rows) {
  return with(shop_files(), {{table + ".csv", rows}});
}

Files events_under(const std::string& name, const std::string& one, const std::string& two) {
  return shop_and("events",
                  text("customer_id,", name, "\nann,", one, "\nann,", one, "\nbob,", two, '\n'));
}

/// Whether a question sees an event. The earliest question is written as `first` is.
bool question_sees(const std::string& asked, const std::string& event,
                   const std::string& first = "2020-01-01", const std::string& column = "date") {
  const Dataset data = load_tables(
      {{"events.csv", text("user_id,", column, "\n1,", event, "\n1,2030-01-02\n1,2030-01-03\n")},
       {"churn.csv",
        text("user_id,date,label\n1,", asked, ",0\n1,", first, ",1\n1,2031-01-01,1\n")}});
  return table_named(data, "events").times[0] < data.database->item_times[0];
}

TEST(Leaks, ATimeThatMayHaveBeenMissedIsInDoubt) {
  for (const Strings& column : std::vector<Strings>{
           {"day", "5", "6"},
           {"step", "5", "6"},
           {"month", "202401", "202402"},
           {"week", "2024-W01", "2024-W02"},
           {"quarter", "2024Q1", "2024Q2"},
           {"paid_on", "45300", "45301"},
           {"occurred", "1704412800000000000", "1704512800000000000"},
           {"time", "Fri Jan 05 10:00:00 +0000 2024", "Sat Jan 06 10:00:00 +0000 2024"},
           {"charttime", "2024-01-05 10:00:00 PST", "2024-01-06 10:00:00 PST"}}) {
    const Files files = events_under(column[0], column[1], column[2]);
    expect_doubt(files, "'events." + column[0] +
                            "' could be a feature, or the time of its rows, "
                            "but its cells cannot be read as times");
    expect_note(load_tables(files, {.schema = "tables: {events: {time_col: null}}"}),
                "found no time in 'customers', 'events', 'products'");
  }
  for (const Strings& column : std::vector<Strings>{{"period", "20240105", "20240106"},
                                                    {"date_id", "20240105", "20240106"},
                                                    {"x", "20240105", "20240106"},
                                                    {"occurred", "1704412800", "1704499200"}}) {
    const Files files = events_under(column[0], column[1], column[2]);
    const std::string yaml = expect_doubt(files, "could be a feature, or the time of its rows;");
    EXPECT_NEAR(table_named(load_tables(files, {.schema = yaml}), "events").times.at(2), 1704585600,
                1);
  }
  expect_doubt(shop_and("churn", "customer_id,period,label\nann,202401,0\nbob,202402,1\n"),
               "'churn.period' could be a feature, or the time");
  for (const char* name : {"runtime", "price_per_day", "income"})
    EXPECT_EQ(table_named(load_tables(events_under(name, "1000000000.5", "1000000002.5")), "events")
                  .features.columns,
              1);
}

TEST(Leaks, ZonesDoNotShowADayBeforeItIsOver) {
  EXPECT_FALSE(question_sees("2024-01-05", "2024-01-05 00:00:00+01:00"));
  EXPECT_TRUE(question_sees("2024-01-06", "2024-01-05 00:00:00+01:00"));
  EXPECT_FALSE(question_sees("2024-01-05", "2024-01-05T08:30:00+09:00"));
  EXPECT_FALSE(question_sees("2024-01-05", "2024-01-05T00:30:00+14:00"));
  EXPECT_TRUE(question_sees("2024-01-05", "2024-01-04T23:30:00+14:00"));
  for (const char* first : {"2020-01-01", "2020-01-01 12:00+01:00"}) {
    EXPECT_FALSE(question_sees("2024-01-05 12:00+01:00", "2024-01-05 00:00+01:00", first));
    EXPECT_FALSE(question_sees("2024-01-05T18:00:00-08:00", "2024-01-05", first));
    EXPECT_FALSE(question_sees("2024-01-05T18:00:00-08:00", "2024-01-05 19:00", first));
    EXPECT_FALSE(question_sees("2024-01-05", "2024-01-05T08:30:00+09:00", first));
    EXPECT_TRUE(question_sees("2024-01-06T18:00:00-08:00", "2024-01-05", first));
  }
  // Where all name their zones, no hour is lost.
  const std::string first = "2020-01-01 12:00Z";
  EXPECT_TRUE(question_sees("2024-01-05 18:00-08:00", "2024-01-06 10:59+09:00", first));
  EXPECT_FALSE(question_sees("2024-01-05 18:00-08:00", "2024-01-06 11:00+09:00", first));
}

TEST(Leaks, AMonthOrAYearIsSeenOnceItIsOver) {
  for (const char* month : {"2024-02", "Feb 2024"}) {
    EXPECT_FALSE(question_sees("2024-02-29 23:00", month));
    EXPECT_TRUE(question_sees("2024-03-01", month));
  }
  EXPECT_TRUE(question_sees("2024-02-02", "2024-02-01"));
  EXPECT_FALSE(question_sees("2024-02-29", "2024-02-01", "2020-01-01", "month"));
  EXPECT_FALSE(question_sees("2024-12-31 23:00", "2024"));
  EXPECT_TRUE(question_sees("2025-01-01", "2024"));
  const Files years = events_under("year", "2023", "2024");
  const Dataset data = load_tables(years, {.schema = expect_doubt(years, "could be its time")});
  EXPECT_NEAR(table_named(data, "events").times.at(0), 1704067200, 1);
}

TEST(Leaks, ADateThatStandsForNoneIsNeverSeen) {
  for (const char* none : {"1970-01-01", "1970-01-01 01:00:00+01:00", "1900-01-01", "1899-12-30"})
    EXPECT_FALSE(question_sees("2024-01-05", none)) << none;
  EXPECT_TRUE(question_sees("2024-01-05", "1970-01-02"));
}

TEST(Leaks, ABirthIsTheTimeOfItsOwnRow) {
  const Dataset data =
      load_tables(shop_and("births", "customer_id,birth_date\nann,2024-01-05\nbob,2024-01-06\n"));
  EXPECT_NEAR(table_named(data, "births").times.at(0), 1704499200, 1);
}

TEST(Leaks, WhatMayHaveBeenWrittenLaterIsInDoubt) {
  for (const char* name : {"unsubscribed_at", "outcome_date", "left_on"})
    expect_doubt(events_under(name, "2024-01-05", "2024-01-06"), "may not be the time at which");
  expect_doubt(events_under("signup_date", "2024-01-05", ""), "is empty in many rows");
  expect_note(load_tables(events_under("signup_date", "2024-01-05", "2024-01-06")),
              "took 'events.signup_date' as the time");
  expect_note(load_tables(shop_and("ratings", "customer_id,rated_at\nann,2024-01-05\n")),
              "took 'ratings.rated_at' as the time");

  const Files visits = shop_and("visits", "id,customer_id,date\nv1,ann,2024-01-05\n");
  const Files last = with(visits, {{"customers.csv", "id,last_visit_id\nann,v1\nbob,\neve,\n"}});
  const std::string yaml =
      expect_doubt(last, "'customers.last_visit_id' is a key to 'visits' that may");
  EXPECT_TRUE(table_named(load_tables(last, {.schema = yaml}), "customers").times.empty());

  for (const char* key : {"visit_id,why\nv1,a\n", "customer_id,why\nann,a\n"}) {
    const Files files = with(visits, {{"returns.csv", key}});
    EXPECT_THAT(expect_doubt(files, "'returns' has no time"),
                HasSubstr("returns:\n    ignore: true"));
  }
  expect_note(load_tables(with(visits, {{"returns.csv", "visit_id,why\nv1,a\n"}}),
                          {.schema = "tables: {returns: {time_col: null}}"}),
              "one that came about later leaks");
}

TEST(Leaks, NewPeriodsHoldOutNothingThatAModelTrainedOn) {
  const auto questions = [](int days) {
    std::string rows = "customer_id,date,label\n";
    for (int day = 0; day < days; ++day) rows += text("ann,2024-03-", day + 10, ',', day % 2, '\n');
    return shop_and("churn", rows);
  };
  const auto split_after = [&](int trained, int now) {
    Encoding model = read_encoding(load_tables(questions(trained)).encoding);
    model.database.validation_start = model.database.test_start = std::nullopt;
    const Dataset data = load_tables(questions(now), {.encoding = write_encoding(model)});
    EXPECT_FALSE(data.split_is_new);
    return split_of(data);
  };
  EXPECT_EQ(split_after(10, 20), "TTTTTTTTTTTTTTVVVEEE");
  EXPECT_EQ(split_after(20, 20), "TTTTTTTTTTTTTTVVVEEE");
  EXPECT_EQ(split_after(20, 16), "TTTTTTTTTTTTTTVE");
  EXPECT_EQ(split_after(20, 10), "TTTTTTTTTT");
}

TEST(Questions, ThatWouldSeeNothingAreRefused) {
  const Files files =
      with(shop_files(),
           {{"customers.csv", "id,signup_date\nann,2023-01-01\nbob,2023-01-02\neve,2023-01-03\n"},
            {"churn.csv", "customer_id,label\nann,0\nbob,1\neve,0\n"}});
  expect_refused(files, "no row of 'churn' would see anything, since each takes its time from");
  expect_note(
      load_tables(shop_and("events", "customer_id,date,size\nann,2024-01-05,\nann,2024-09-05,3\n")),
      "'size': empty in the training period");
}

TEST(Questions, ThatAreAlikeHaveOneOrderWhateverTheFile) {
  const auto labels_by_row = [](const char* twins) {
    const Dataset data = load_tables(shop_and("churn", shop_files().at("churn.csv") + twins));
    Indices labels(data.labels.size());
    for (Index item = 0; item < data.nodes(); ++item)
      labels[data.database->item_rows[item]] = data.labels[item];
    return labels;
  };
  EXPECT_EQ(labels_by_row("eve,2024-01-25,0\neve,2024-01-25,1\n"),
            labels_by_row("eve,2024-01-25,1\neve,2024-01-25,0\n"));
}

TEST(Questions, WhoseKeysAllDangleAreRefusedByAModel) {
  expect_refused(shop_and("churn", "customer_id,date\nANN-1,2024-05-01\n,2024-05-01\n"),
                 "no key in 'churn.customer_id' names a row of 'customers'",
                 {.encoding = load_tables(shop_files()).encoding});
}

TEST(Timeless, LastsThroughTheSchemaAndTheEncoding) {
  const Files files{{"papers.csv", "id,year,label\n1,2001,a\n2,2002,b\n3,2003,a\n"},
                    {"wrote.csv", "paper_id,writer_id\n1,7\n2,7\n3,8\n"}};
  const LoadOptions timeless{.schema = "tables: {wrote: {timeless: true}}"};
  EXPECT_THAT(table_names(load_tables(files)), testing::Contains("wrote"));
  const Dataset data = load_tables(files, timeless);
  EXPECT_EQ(pairs_of(data, "wrote"), (Strings{"1>7", "2>7", "3>8"}));
  EXPECT_THAT(yaml_of(data), HasSubstr("timeless: true"));
  EXPECT_EQ(load_tables(files, {.schema = yaml_of(data)}).encoding, data.encoding);
  EXPECT_EQ(visible_before(load_tables(files, {.encoding = data.encoding})), visible_before(data));
  expect_refused(with(files, {{"wrote.csv", "paper_id,writer_id,share\n1,7,1\n2,7,2\n"}}),
                 "'wrote' cannot be timeless", timeless);
}

}  // namespace
}  // namespace cugat::test
