// The times of links, and the split that follows them.
#include <algorithm>
#include <cmath>

#include "host/data/encoding.h"
#include "host/data/formats/converted.h"
#include "host/io/strings.h"
#include "kernels/base/runtime/fail.h"
#include "tests/data/support.h"

namespace cugat::test {
namespace {

using Times = std::vector<double>;

const LoadOptions kTimedLinks{.edge_features = true, .level = Level::links};
const std::string kTwentyParts = "TTTTTTTTTTTTTTTTTVEE";

LoadOptions timed_by(const std::string& column) {
  LoadOptions options = kTimedLinks;
  options.time_column = column;
  return options;
}

LoadOptions timed_like(const Dataset& trained) {
  return {.encoding = trained.encoding, .level = Level::links};
}

/// A path of links, each with the cells that `rest` gives for its number.
std::string path_rows(const auto& rest) {
  std::string rows;
  for (int at = 0; at < 20; ++at) rows += text(at + 100, ',', at + 101, ',', rest(at), '\n');
  return rows;
}

Files timed_path(const std::string& columns, const auto& rest, const std::string& more = "") {
  return {{"edges.csv", "source,target," + columns + '\n' + path_rows(rest) + more}};
}

int by_number(int link) { return link; }
std::string by_day(int link) { return text("2024-03-", link + 10); }
std::int64_t by_unix_time(int link) { return 1'700'000'000 + link; }

std::string timed_parts(const Dataset& data) { return split_of({.split = data.edge_split}); }
std::string time_column_of(const Dataset& data) {
  return read_encoding(data.encoding).times.column;
}

Dataset through_a_folder(const Dataset& data, const LoadOptions& options) {
  const TemporaryFolder folder;
  write_converted(data, folder.path() / "arrays");
  return load_dataset(folder.path() / "arrays", options);
}

TEST(Times, AreFoundByTheirCellsOrTheirName) {
  const Dataset dated =
      load(timed_path("seen,size", [](int at) { return text(by_day(at), ',', at); }), kTimedLinks);
  EXPECT_EQ(dated.edge_times[0], 1710028800);
  EXPECT_EQ(dated.edge_feature_names, Strings{"size"});
  EXPECT_EQ(timed_parts(dated), kTwentyParts);
  expect_note(dated, "1 for validation from 2024-03-27 and 2 for the test from 2024-03-28");
  for (const char* name : {"time", "Timestamp", "created_at", "UNIXTS", "year"})
    EXPECT_EQ(time_column_of(load(timed_path(name, by_number), {.level = Level::links})), name);
  EXPECT_EQ(time_column_of(load(timed_path("paid_at", by_unix_time), kTimedLinks)), "paid_at");
  EXPECT_EQ(time_column_of(load(timed_path("travel_time", by_number), kTimedLinks)), "");
  EXPECT_EQ(time_column_of(load(timed_path("bytes", by_unix_time), kTimedLinks)), "");
}

TEST(Times, WithNoHeaderAreUnixTimesOrNamedByTheirPlace) {
  const auto list = [](const auto& rest) {
    std::string rows;
    for (int at = 0; at < 20; ++at) rows += text(50 - at, ' ', 60 + at % 7, ' ', rest(at), '\n');
    return Files{{"edges.txt", rows}};
  };
  EXPECT_EQ(timed_parts(load(list(by_unix_time), kTimedLinks)), kTwentyParts);
  const Files rated = list([](int at) { return text(at % 5 + 1, ' ', by_unix_time(at) * 1000); });
  EXPECT_EQ(time_column_of(load(rated, kTimedLinks)), "column_4");
  EXPECT_EQ(time_column_of(load(rated, timed_by("3"))), "column_3");
  EXPECT_EQ(time_column_of(load(list(by_number), kTimedLinks)), "");
  EXPECT_EQ(timed_parts(load(list(by_number), timed_by("weight"))), kTwentyParts);
  expect_refused(rated, "no column is named '2' (see --time-column)", timed_by("2"));
}

TEST(Times, AreReadAsTheTableWritesThem) {
  const auto first_times = [](const std::string& cells, const LoadOptions& options = kTimedLinks) {
    std::string rows = "source;target;time\n";
    int node = 0;
    for (const std::string_view cell : split(cells, "|")) rows += text(node++, ";9;", cell, '\n');
    return load({{"edges.csv", rows}}, options).edge_times;
  };
  EXPECT_EQ(first_times("1,5|2,25|3"), (Times{1.5, 2.25, 3}));
  EXPECT_EQ(first_times("1/2/1970|1/13/1970|1/1/1970"), (Times{86400, 1036800, 0}));
  const Times zoned =
      first_times("2024-01-01 23:20:07Z|2024-01-02T04:50:07+05:30|2024-02-01|2024-03-01");
  EXPECT_EQ(zoned[0], 1704151207);
  EXPECT_EQ(zoned[1], zoned[0]);
  EXPECT_EQ(first_times("19700102|19700103|19700104",
                        {.column_kinds = {{"time", ColumnKind::date}}, .level = Level::links}),
            (Times{86400, 172800, 259200}));
  expect_error([&] { first_times("1/2/1970|1/3/1970|1/4/1970"); }, "--date-order");
}

TEST(Times, AreRefusedInDoubt) {
  const Files two =
      timed_path("sent,year", [](int at) { return text(by_day(at), ',', 2000 - at); });
  expect_refused(two, "'sent', 'year' could be the time of an edge; --time-column", kTimedLinks);
  EXPECT_EQ(load(two, timed_by("SENT")).edge_feature_names, Strings{"year"});
  expect_refused(timed_path("time", by_number, "1,2,\n"),
                 "line 22: expected a number as the edge's time in the column 'time', but found "
                 "nothing",
                 kTimedLinks);
  expect_refused(timed_path("seen", by_day, "1,2,soon\n"), "line 22: expected a date",
                 {.level = Level::links});
  expect_refused(timed_path("year", [](int at) { return at % 2 + 2000; }), "--time-column none",
                 kTimedLinks);
  expect_refused(two, "--time-column is for --task links", {.time_column = "sent"});
}

TEST(Times, CanBeDisowned) {
  const Dataset data = load(timed_path("time", by_number), timed_by("none"));
  EXPECT_TRUE(data.edge_times.empty());
  EXPECT_EQ(data.edge_feature_names, Strings{"time"});
  EXPECT_EQ(data.edge_split, load(timed_path("size", by_number), kTimedLinks).edge_split);
  // Such an encoding is also what an earlier release stored.
  const Dataset again = load(timed_path("time", by_number), timed_like(data));
  EXPECT_TRUE(again.edge_times.empty());
  EXPECT_EQ(again.edge_features.values, data.edge_features.values);
  EXPECT_EQ(again.edge_split, data.edge_split);
  EXPECT_FALSE(again.split_is_new);
}

TEST(TimeSplit, GoesByTheFirstEdgeOfEachLink) {
  const std::string repeats = "101,100,5\n100,101,17\n118,117,30\n7,7,1\n";
  const Dataset data = load(timed_path("time", by_number, repeats), kTimedLinks);
  EXPECT_EQ(timed_parts(data), kTwentyParts + "T.V.");
  const Dataset turned = load(
      {{"edges.csv", "source,target,time\n" + repeats + path_rows(by_number)}}, timed_like(data));
  EXPECT_EQ(timed_parts(turned), "T.V." + kTwentyParts);
  EXPECT_FALSE(turned.split_is_new);
}

TEST(TimeSplit, NeverCutsThroughEqualTimes) {
  EXPECT_EQ(timed_parts(load(timed_path("year", [](int at) { return at / 4; }), kTimedLinks)),
            "TTTTTTTTTTTTVVVVEEEE");
}

TEST(TimeSplit, StaysWithItsRowsAndSplitsUnlinkedPairs) {
  std::string nodes = "id\n";
  for (int node = 120; node >= 100; --node) nodes += text(node, '\n');
  const Files files{{"nodes.csv", nodes},
                    {"edges.csv",
                     "source,target,label,time\n100,5,1,50\n100,105,0,3\n100,106,,4\n"
                     "100,107,0,17.5\n100,108,0,99\n" +
                         path_rows([](int at) { return text("1,", at); })}};
  const Dataset data = load(files, {.unknown_nodes = UnknownNodes::drop, .level = Level::links});
  EXPECT_EQ(timed_parts(data), kTwentyParts);
  EXPECT_EQ(data.edge_times.front(), 0);
  EXPECT_EQ(split_of({.split = data.unlinked_split}), "TVE");
  EXPECT_EQ(through_a_folder(data, {}).unlinked_split, data.unlinked_split);
}

TEST(TimeSplit, OfTheFilesIsKept) {
  const auto halves = [](int at) { return text(at, at < 10 ? ",train" : ",test"); };
  const Files files =
      timed_path("time,split", halves, "100,101,12,test\n100,101,13,train\n110,111,14,\n");
  const Dataset data = load(files, kTimedLinks);
  EXPECT_EQ(timed_parts(data), "TTTTTTTTTTEEEEEEEEEE..E");
  EXPECT_EQ(data.edge_times.size(), 23);
  EXPECT_EQ(through_a_folder(data, {}).edge_split, data.edge_split);

  const Files mixed = timed_path("time,split", halves, "1,2,15,train\n");
  const Dataset untimed = load(mixed, kTimedLinks);
  EXPECT_EQ(timed_parts(untimed), "TTTTTTTTTTEEEEEEEEEET");
  EXPECT_TRUE(untimed.edge_times.empty());
  EXPECT_EQ(untimed.edge_features.columns, 0);
  expect_note(untimed, "the split is not by time, so the score may flatter");
  EXPECT_TRUE(load(files, timed_like(untimed)).edge_times.empty());
  EXPECT_EQ(load(mixed, timed_like(data)).edge_times.size(), 21);
}

TEST(Times, OfAModelAreNeededInLaterData) {
  const Dataset trained = load(timed_path("seen", by_day), kTimedLinks);
  const Dataset later = load(timed_path("seen", by_day, "1,2,2025-01-01\n"), timed_like(trained));
  EXPECT_EQ(later.edge_times.size(), 21);
  EXPECT_TRUE(later.split_is_new);
  EXPECT_EQ(timed_parts(
                load({{"edges.csv", "source,target,seen\n1,2,2025-01-01\n"}}, timed_like(trained))),
            "T");
  expect_refused(timed_path("size", by_number), "the time of each edge from the column 'seen'",
                 timed_like(trained));
  expect_refused(timed_path("seen", by_number), "expected a date", timed_like(trained));
}

TEST(Times, LastThroughAConvertedFolder) {
  const Files files = timed_path("seen", by_day, "100,101,2025-01-01\n");
  const Dataset data = load(files, kTimedLinks), untimed = load(files, timed_by("none"));
  for (const LoadOptions& options : {LoadOptions{}, timed_like(data)}) {
    const Dataset opened = through_a_folder(data, options);
    EXPECT_EQ(opened.edge_times, data.edge_times);
    EXPECT_EQ(opened.edge_split, data.edge_split);
    EXPECT_FALSE(opened.split_is_new);
  }
  const Dataset for_untimed = through_a_folder(data, timed_like(untimed));
  EXPECT_TRUE(for_untimed.edge_times.empty());
  EXPECT_EQ(for_untimed.edge_split, untimed.edge_split);
  expect_error([&] { through_a_folder(untimed, timed_like(data)); }, "this data has no times");

  const TemporaryFolder folder;
  const Dataset of_nodes = load_to_convert(folder.write("edges.csv", files.at("edges.csv")), {});
  expect_error([&] { through_a_folder(of_nodes, kTimedLinks); }, "lacks the times in the column");
}

TEST(Times, AreValidated) {
  Dataset data = load(timed_path("time", by_number), kTimedLinks);
  data.edge_times[3] = std::nan("");
  expect_error([&] { validate(data); }, "the time of edge 3");
  data.edge_times.pop_back();
  expect_error([&] { validate(data); }, "edge times");
}

}  // namespace
}  // namespace cugat::test
