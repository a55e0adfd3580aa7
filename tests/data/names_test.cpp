// The names of nodes, node tables of one side, and lists of nodes.
#include "host/data/formats/converted.h"
#include "host/data/tables/pairs.h"
#include "kernels/base/runtime/fail.h"
#include "tests/data/support.h"

namespace cugat::test {
namespace {

const Files kRatedFilms{{"nodes.csv", "movieId,title,year\n1,Up,2009\n2,Heat,1995\n7,Jaws,1975\n"},
                        {"edges.csv", "userId,movieId,rating\n1,2,4\n3,1,3\n3,2,5\n"}};

std::string nodes_listed(const std::string& file, const Dataset& data) {
  const TemporaryFolder folder;
  std::string ids;
  for (const Index node : read_node_list(folder.write("list.txt", file), data))
    ids += data.id(node) + '|';
  return ids;
}

TEST(NodeNames, ComeFromATextColumnAndChangeNoFeature) {
  const std::string rows = ",x\na,Ann,1\nb,,2\nc,Cy,3\nd,Di,4\n";
  const Files files = nodes_alone("id,Full Name" + rows);
  const Dataset data = load(files), plain = load(nodes_alone("id,remark" + rows));
  EXPECT_EQ(data.names, (Strings{"Ann", "", "Cy", "Di"}));
  EXPECT_TRUE(plain.names.empty());
  expect_same(data, plain);
  EXPECT_TRUE(load(files, {.ignored_columns = {"full name"}}).names.empty());
  EXPECT_TRUE(load(column_of({"Mr", "Mrs", "Mr", "Mr"}, "title")).names.empty());
  EXPECT_TRUE(load(column_of({"1", "2", "3"}, "name")).names.empty());

  const TemporaryFolder folder;
  write_converted(data, folder.path() / "arrays");
  EXPECT_EQ(load_dataset(folder.path() / "arrays").names, data.names);
}

TEST(NodeNames, FollowTheirNodesIntoGraphs) {
  const Dataset data = load(nodes_alone("id,graph,name,label\na,g,A,x\nb,h,B,y\nc,g,C,x\n"),
                            {.level = Level::graphs});
  EXPECT_EQ(data.names, (Strings{"A", "C", "B"}));
}

TEST(SideTable, DescribesOneSideOfTheLinks) {
  const Dataset data = load(kRatedFilms, {.level = Level::links});
  EXPECT_EQ(edges_of(data), "user:1>movie:2 user:3>movie:1 user:3>movie:2");
  EXPECT_EQ(data.names, (Strings{"Up", "Heat", "Jaws", "", ""}));
  EXPECT_EQ(data.side_prefixes, (Strings{"user:", "movie:"}));
  EXPECT_EQ(data.sides[2], Side::target);
  const Dataset again = load(kRatedFilms, {.encoding = data.encoding});
  EXPECT_EQ(again.ids, data.ids);
  EXPECT_EQ(again.names, data.names);
  EXPECT_EQ(bytes_of(again.features.values), bytes_of(data.features.values));
  EXPECT_EQ(edges_of(load(with(kRatedFilms, {{"nodes.csv", "userId,age\n3,30\n1,41\n"}}),
                          {.level = Level::links})),
            edges_of(data));
}

TEST(SideTable, MustListEachNodeOfItsSide) {
  const Files files = with(kRatedFilms, {{"edges.csv", "userId,movieId\n1,2\n4,9\n"}});
  expect_refused(files, "line 3: the target '9' is not in the node table", {.level = Level::links});
  EXPECT_EQ(load(files, {.unknown_nodes = UnknownNodes::drop, .level = Level::links}).nodes(), 4);
  EXPECT_EQ(edges_of(load(files, {.unknown_nodes = UnknownNodes::add, .level = Level::links})),
            "user:1>movie:2 user:4>movie:9");
}

TEST(NodeList, HasOneIdALineOrAColumn) {
  const Dataset data =
      load({{"edges.csv", "source,target\nNew York,Oslo\nOslo,user\n"}}, {.level = Level::links});
  EXPECT_EQ(nodes_listed("Oslo\r\nNew York\r\n\r\nOslo\r\nuser\r\n", data), "Oslo|New York|user|");
  EXPECT_EQ(nodes_listed("New York\nOslo\n", data), "New York|Oslo|");
  EXPECT_EQ(nodes_listed("ID\nNew York\n", data), "New York|");
  EXPECT_EQ(nodes_listed("town_id\nOslo\n", data), "Oslo|");
  EXPECT_EQ(nodes_listed("Wanted\nsize;target;source\n3;user;Oslo\n", data), "Oslo|");
  expect_error([&] { nodes_listed("Oslo\nRome\nBern\n", data); }, "line 2: the id 'Rome' is not");
  expect_error([&] { nodes_listed("Rome\nOslo\n", data); }, "line 1: the id 'Rome' is not");
  expect_error([&] { nodes_listed("Oslo,user\n", data); }, "expected one id, but found 2");
  expect_error([&] { nodes_listed("id\n", data); }, "it has no ids");
}

TEST(NodeList, TakesSourcesFirst) {
  const Dataset data = load(kRatedFilms, {.level = Level::links});
  EXPECT_EQ(nodes_listed("3\n1.0\n7\nmovie:1\nuser:3\n", data), "user:3|user:1|movie:7|movie:1|");
  EXPECT_EQ(nodes_listed("wanted\n1\n", data), "user:1|");
  EXPECT_EQ(nodes_listed("movieId,userId\n2,1\n", data), "user:1|");
  EXPECT_EQ(nodes_listed("movieId\n1\n", data), "movie:1|");
  expect_error([&] { nodes_listed("userId\n7\n", data); }, "line 2: the id '7' is not");
}

}  // namespace
}  // namespace cugat::test
