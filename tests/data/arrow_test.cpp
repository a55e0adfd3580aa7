// Tables in memory give what their CSV files do. tests/python/test_fit_arrow.py has pyarrow's
// arrays.
#include <gmock/gmock.h>

#include <cmath>
#include <deque>

#include "host/data/tables/pairs.h"
#include "tests/data/database_support.h"

namespace cugat::test {
namespace {

/// One Arrow array with its type.
struct ArrowData {
  std::string name, format;
  std::int64_t length = 0;
  Strings buffers;  ///< The first is that of validity, or empty.
  std::int64_t offset = 0;
  std::vector<ArrowData> children, dictionary;
};

template <class Value>
ArrowData arrow_values(const std::string& name, const char* format,
                       const std::vector<Value>& values, const std::string& valid = "") {
  return {name, format, std::ssize(values), {valid, bytes_of(values)}};
}

ArrowData arrow_text(const std::string& name, const Strings& cells) {
  std::vector<std::int32_t> ends{0};
  std::string bytes;
  for (const std::string& cell : cells)
    ends.push_back(static_cast<std::int32_t>((bytes += cell).size()));
  return {name, "u", std::ssize(cells), {"", bytes_of(ends), bytes}};
}

/// A stream that gives these rows of its columns as its batches, and counts what is not released.
class ArrowProducer {
 public:
  using Ranges = std::vector<std::pair<std::int64_t, std::int64_t>>;

  explicit ArrowProducer(std::vector<ArrowData> columns, Ranges batches = {})
      : root_{.format = "+s", .buffers = {""}, .children = std::move(columns)},
        batches_(std::move(batches)) {
    if (batches_.empty()) batches_ = {{0, root_.children[0].length}};
  }

  SharedTable table() {
    ++live;
    ArrowArrayStream stream{get_schema, get_next,
                            [](ArrowArrayStream*) { return "the disk broke"; },
                            release<ArrowArrayStream>, this};
    return import_table(&stream);
  }

  int live = 0;
  std::size_t failing_batch = 99;

 private:
  template <class Struct>
  static void release(Struct* exported) {
    --static_cast<ArrowProducer*>(exported->private_data)->live;
    exported->release = nullptr;
  }

  static int get_schema(ArrowArrayStream* stream, ArrowSchema* out) {
    auto& self = *static_cast<ArrowProducer*>(stream->private_data);
    *out = *self.schema_of(self.root_);
    ++self.live;
    return 0;
  }

  static int get_next(ArrowArrayStream* stream, ArrowArray* out) {
    auto& self = *static_cast<ArrowProducer*>(stream->private_data);
    if (self.next_ == self.failing_batch) return EIO;
    *out = {};
    if (self.next_ == self.batches_.size()) return 0;
    const auto [first, end] = self.batches_[self.next_++];
    *out = *self.array_of(self.root_);
    out->offset = first;
    out->length = end - first;
    ++self.live;
    return 0;
  }

  ArrowSchema* schema_of(const ArrowData& data) {
    std::vector<ArrowSchema*>& children = schema_lists_.emplace_back();
    for (const ArrowData& child : data.children) children.push_back(schema_of(child));
    return &schemas_.emplace_back(ArrowSchema{
        data.format.c_str(), data.name.c_str(), nullptr, ARROW_FLAG_NULLABLE, std::ssize(children),
        children.data(), data.dictionary.empty() ? nullptr : schema_of(data.dictionary[0]),
        release<ArrowSchema>, this});
  }

  ArrowArray* array_of(const ArrowData& data) {
    std::vector<const void*>& buffers = buffer_lists_.emplace_back();
    for (const std::string& bytes : data.buffers)
      buffers.push_back(bytes.empty() ? nullptr : bytes.data());
    std::vector<ArrowArray*>& children = array_lists_.emplace_back();
    for (const ArrowData& child : data.children) children.push_back(array_of(child));
    return &arrays_.emplace_back(
        ArrowArray{data.length - data.offset, -1, data.offset, std::ssize(buffers),
                   std::ssize(children), buffers.data(), children.data(),
                   data.dictionary.empty() ? nullptr : array_of(data.dictionary[0]),
                   release<ArrowArray>, this});
  }

  ArrowData root_;
  Ranges batches_;
  std::size_t next_ = 0;
  std::deque<ArrowSchema> schemas_;
  std::deque<ArrowArray> arrays_;
  std::deque<std::vector<ArrowSchema*>> schema_lists_;
  std::deque<std::vector<ArrowArray*>> array_lists_;
  std::deque<std::vector<const void*>> buffer_lists_;
};

const ArrowData kArrowIds = arrow_text("id", {"a", "b", "c", "d"});
const ArrowData kArrowSources = arrow_text("source", {"a", "b", "gone", "c"});
const ArrowData kArrowTargets = arrow_text("target", {"b", "c", "a", "d"});

Dataset load_arrow(std::vector<ArrowData> columns, LoadOptions options = {}) {
  columns.insert(columns.begin(), kArrowIds);
  ArrowProducer nodes(columns, {{0, 1}, {1, 1}, {1, 4}}), edges({kArrowSources, kArrowTargets});
  LoadOptions own = std::move(options);
  own.unknown_nodes = UnknownNodes::drop;
  own.nodes_table = nodes.table();
  own.edges_table = edges.table();
  return load_dataset("", own);
}

void expect_like_file(const ArrowData& column, const Strings& cells, LoadOptions options = {}) {
  SCOPED_TRACE(column.format);
  std::string nodes = "id," + column.name + '\n';
  for (std::size_t row = 0; row < cells.size(); ++row)
    nodes += std::string(1, "abcd"[row]) + ',' + cells[row] + '\n';
  options.unknown_nodes = UnknownNodes::drop;
  const Dataset expected = load(
      {{"nodes.csv", nodes}, {"edges.csv", "source,target\na,b\nb,c\ngone,a\nc,d\n"}}, options);
  const Dataset actual = load_arrow({column}, options);
  EXPECT_EQ(bytes_of(actual.features.values), bytes_of(expected.features.values));
  EXPECT_EQ(bytes_of(actual.targets), bytes_of(expected.targets));
  EXPECT_EQ(actual.labels, expected.labels);
  EXPECT_EQ(edges_of(actual), edges_of(expected));
  EXPECT_EQ(actual.encoding, expected.encoding);
  EXPECT_EQ(actual.notes, expected.notes);
}

TEST(Arrow, NumbersAreThoseOfAFile) {
  using Doubles = std::vector<double>;
  expect_like_file(arrow_values<std::int8_t>("x", "c", {-1, 2, 9, 4}, "\x0B"),
                   {"-1", "2", "", "4"});
  expect_like_file(arrow_values<std::uint16_t>("x", "S", {65535, 2, 3, 4}),
                   {"65535", "2", "3", "4"});
  expect_like_file(arrow_values<float>("x", "f", {0.5, -2, NAN, 4}), {"0.5", "-2", "", "4"});
  expect_like_file(
      arrow_values("x", "g", Doubles{1700000000.5, 1700000003, 1700000001, 1700000009}),
      {"1700000000.5", "1700000003", "1700000001", "1700000009"});
  expect_like_file(arrow_values("x", "g", Doubles(4, NAN)), {"", "", "", ""});
  expect_like_file(arrow_values("x", "g", Doubles{1, -999, 3, 4}), {"1", "-999", "3", "4"},
                   {.missing_marks = Strings{"-999"}});
  expect_like_file(arrow_values("x", "g", Doubles{1e5, 2.5, 1e5, 4}),
                   {"100000", "2.5", "100000", "4"},
                   {.column_kinds = {{"x", ColumnKind::category}}});
  expect_like_file(arrow_values<std::uint64_t>("x", "L", {~0ULL, ~0ULL - 1, 1, 1}),
                   {"18446744073709551615", "18446744073709551614", "1", "1"},
                   {.column_kinds = {{"x", ColumnKind::category}}});
  expect_like_file(arrow_values<std::int64_t>("user_id", "l", {5, 6, 7, 8}), {"5", "6", "7", "8"});
  expect_like_file(arrow_values("label", "g", Doubles{0.5, NAN, 3, 4}), {"0.5", "", "3", "4"});
  expect_like_file(arrow_values<std::int32_t>("label", "i", {0, 1, -1, 2}), {"0", "1", "-1", "2"});
  expect_like_file(arrow_values<std::int32_t>("label", "i", {3, 1, 3, 2}), {"3", "1", "3", "2"},
                   {.task = Task::multilabel});
}

TEST(Arrow, OtherTypesAreThoseOfAFile) {
  expect_like_file({"x", "b", 7, {"\x77", "\x50"}, 3}, {"", "true", "false", "true"});
  expect_like_file({"x", "n", 4}, {"", "", "", ""});
  ArrowData text = arrow_text("x", {"skipped", " red", "NA", "caf\u00e9", "red"});
  text.offset = 1;
  expect_like_file(text, {"red", "NA", "caf\u00e9", "red"});
  ArrowData coded = arrow_values<std::int8_t>("x", "c", {3, 0, 77, 3}, "\x0B");
  coded.dictionary = {text};
  expect_like_file(coded, {"red", "red", "", "red"});
  const std::string longer = "more than twelve bytes";
  expect_like_file(
      {"x",
       "vu",
       4,
       {"", bytes_of<std::int32_t>({1, 'a', 0, 0, 22, 0, 0, 2, 1, 'a', 0, 0, 0, 0, 0, 0}),
        ".." + longer}},
      {"a", longer, "a", ""});
  expect_like_file(arrow_values<std::int32_t>("x", "tdD", {-1, 0, 31, 19782}),
                   {"1969-12-31", "1970-01-01", "1970-02-01", "2024-02-29"});
  expect_like_file(arrow_values<std::int64_t>("x", "tsm:UTC", {-500, 0, 3'600'250, 86'400'000}),
                   {"1969-12-31 23:59:59.5", "1970-01-01", "1970-01-01 01:00:00.25", "1970-01-02"});
  expect_like_file(arrow_values<std::int32_t>("x", "tts", {0, 61, 3600, 86399}),
                   {"00:00", "00:01:01", "01:00", "23:59:59"});
  expect_like_file(arrow_values<std::int64_t>("x", "tDm", {1500, 0, -2000, 7}),
                   {"1.5", "0", "-2", "0.007"});
}

TEST(Arrow, AListOfNumbersIsTheMatrixOfFeatures) {
  const ArrowData matrix{
      "x", "+w:2", 5, {""}, 1, {arrow_values<float>("", "f", {9, 9, 1, 2, 3, 4, 5, 6, 7, 0})}};
  const Dataset named = load_arrow({arrow_values<float>("size", "f", {1, 2, 3, 4})});
  const Dataset data = load_arrow({matrix, arrow_text("colour", {"r", "g", "r", "g"})},
                                  {.encoding = named.encoding});
  EXPECT_EQ(data.features.values, (Floats{1, 2, 3, 4, 5, 6, 7, 0}));
  EXPECT_THAT(data.feature_names, testing::IsEmpty());
  expect_note(data, "left out 'colour': the matrix holds the features");
  expect_error([&] { load_arrow({matrix, {"y", "+w:2", 5, {""}, 1, matrix.children}}); },
               "nodes: the column 'y' is a list");
}

TEST(Arrow, ServesManyLoadsAndIsThenReleased) {
  ArrowProducer nodes({kArrowIds, arrow_text("label", {"x", "y", "x", "y"})}, {{0, 2}, {2, 4}});
  ArrowProducer edges(
      {arrow_values<double>("amount", "g", {1.5, 2, 99, 4}), kArrowTargets, kArrowSources});
  ArrowProducer pairs({arrow_text("one", {"d", "a"}), arrow_text("other", {"a", "c"})});
  {
    LoadOptions options{.unknown_nodes = UnknownNodes::drop,
                        .edge_features = true,
                        .folds = 2,
                        .nodes_table = nodes.table(),
                        .edges_table = edges.table()};
    EXPECT_EQ(nodes.live, 3);
    for (const int fold : {0, 1}) {
      options.split_index = fold;
      const Dataset data = load_dataset("", options);
      EXPECT_EQ(edges_of(data), "a>b b>c c>d");
      EXPECT_EQ(data.edge_features.values, (Floats{1.5, 2, 4}));
    }
    EXPECT_EQ(read_pairs(pairs.table(), load_dataset("", options)).sources, (Indices{3, 0}));
  }
  EXPECT_EQ(nodes.live + edges.live + pairs.live, 0);
}

TEST(Arrow, RefusalsNameTheTableAndThePlace) {
  const auto refused = [](const ArrowData& column, const std::string& message) {
    expect_error([&] { load_arrow({column}); }, message);
  };
  refused({"price", "d:38,2", 4}, "nodes: the column 'price': its type is a decimal");
  refused({"seen", "tsn:Europe/Oslo", 4}, "its type is a timestamp in another zone");
  refused({"tags", "+l", 4}, "its type is a list");
  refused({"blob", "z", 4}, "its type is binary");
  refused(arrow_values<double>("x", "g", {1, 2, INFINITY, 4}),
          "nodes: line 4: expected a finite number in the column 'x'");
  refused(arrow_text("x", {"a", std::string("b\0", 2), "c", "d"}),
          "nodes: line 3: the column 'x' holds a null");
  refused(kArrowIds, "two columns are named 'id'");

  ArrowProducer empty({kArrowIds}, {{0, 0}}), edges({kArrowSources, kArrowTargets}),
      broken({kArrowIds}, {{0, 2}, {2, 4}});
  expect_error(
      [&] { load_dataset("", {.nodes_table = empty.table(), .edges_table = edges.table()}); },
      "nodes: it has a header but no nodes");
  broken.failing_batch = 1;
  expect_error([&] { broken.table(); }, "the disk broke");
  EXPECT_EQ(broken.live, 0);
}

TEST(Arrow, RelatedTablesAreThoseOfAFolder) {
  ArrowProducer users({arrow_values<std::int64_t>("id", "l", {1, 2, 3}),
                       arrow_values<float>("age", "f", {30, NAN, 50})});
  ArrowProducer posts({arrow_values<double>("user_id", "g", {3, NAN, 1, 1}),
                       arrow_values<std::int32_t>("date", "tdD", {19723, 19724, 19725, 19725}),
                       arrow_text("tags", {"a|b", "a", "b", ""}),
                       arrow_values<std::int8_t>("label", "c", {0, 1, 1, 0})});
  const Dataset data =
      load_dataset("", {.tables = {{"users", users.table()}, {"posts", posts.table()}}});
  const Dataset files =
      load_tables({{"users.csv", "id,age\n1,30\n2,\n3,50\n"},
                   {"posts.csv",
                    "user_id,date,tags,label\n3,2024-01-01,a|b,0\n,2024-01-02,a,1\n"
                    "1,2024-01-03,b,1\n1,2024-01-03,,0\n"}});
  expect_same(data, files);
  EXPECT_EQ(visible_before(data), visible_before(files));
}

}  // namespace
}  // namespace cugat::test
