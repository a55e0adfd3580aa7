// Input past a limit, or with a header that lies, is refused in words, with little memory or time.
#include "host/io/limits.h"

#include <sys/resource.h>
#include <unistd.h>

#include <ctime>

#include "host/io/input_file.h"
#include "host/io/npy.h"
#include "host/io/pickle.h"
#include "host/io/safetensors.h"
#include "kernels/base/runtime/fail.h"
#include "tests/data/support.h"

namespace cugat::test {
namespace {

using namespace std::string_literals;

constexpr std::size_t kMebibyte = 1 << 20;

/// Lets the address space grow by `bytes` and no more. It counts from the present size, which ASan
/// makes terabytes.
class MemoryCap {
 public:
  explicit MemoryCap(std::size_t bytes) {
    std::size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    getrlimit(RLIMIT_AS, &earlier_);
    const rlimit cap{pages * getpagesize() + bytes, earlier_.rlim_max};
    EXPECT_EQ(setrlimit(RLIMIT_AS, &cap), 0);
  }
  MemoryCap(const MemoryCap&) = delete;
  MemoryCap& operator=(const MemoryCap&) = delete;
  ~MemoryCap() { setrlimit(RLIMIT_AS, &earlier_); }

 private:
  rlimit earlier_{};
};

void expect_quick_error(const std::function<void()>& action, const std::string& message) {
  const MemoryCap cap(384 * kMebibyte);
  const std::clock_t start = std::clock();
  expect_error(action, message);
  // Processor time, with room for the sanitizers: this tells a refusal from an attempt.
  EXPECT_LT(std::clock() - start, 30 * CLOCKS_PER_SEC) << message;
}

void expect_quickly_refused(const Files& files, const std::string& message) {
  expect_quick_error([&] { load(files); }, message);
}

std::string word(std::uint32_t value) { return bytes_of(std::vector{value}); }

TEST(Limits, NpyHeadersThatLie) {
  const auto expect = [](const std::string& bytes, const std::string& message) {
    expect_quick_error([&] { parse_npy(bytes).floats(); }, message);
  };
  expect(npy("<f4", "1000000, 1000000", "1234"), "needs 4000000000000 bytes, but there are 4");
  expect(npy("<f4", "1073741824, 1073741824, 16", ""), "but there are 0");  // 2^66 bytes.
  expect(npy("<f4", "4294967297,", "1234"), "32-bit indices allow");
  expect(npy("<f4", repeated("1, ", 9), "1234"), "9 dimensions, and the limit is 8");
  expect("\x93NUMPY\2\0"s + word(0xFFFFFFFF), "the limit is 65535");
  expect("\x93NUMPY\2\0"s + word(0xFFFF), "truncated");
}

TEST(Limits, SafetensorsHeadersThatLie) {
  const TemporaryFolder folder;
  const auto expect = [&](const std::string& bytes, const std::string& message) {
    expect_quick_error([&] { read_safetensors(folder.write("model", bytes)); }, message);
  };
  expect(repeated("\xFF", 8) + "{}", "and the limit is 100000000");
  expect(word(99'999'999) + word(0) + "{}", "truncated");
  expect(safetensors(R"({"w":{"dtype":"F32","shape":[99999,99999],"data_offsets":[0,4]}})", "1234"),
         "but there are 4");
  expect(safetensors(R"({"w":{"dtype":"F32","shape":[1],"data_offsets":[0,40000000000]}})", "1234"),
         "truncated");
  expect(safetensors("{\"w\":" + repeated("[", 1'000'000), ""), "nests deeper than 32");
}

TEST(Limits, LargeForeignFilesAreNotRead) {
  const TemporaryFolder folder;
  const std::filesystem::path zeros = folder.write("zeros", "");
  std::filesystem::resize_file(zeros, 8192 * kMebibyte);  // A hole, which takes no disk.
  expect_quick_error([&] { read_safetensors(zeros); }, "not a safetensors file");
  expect_quick_error([&] { read_file(zeros); }, "not enough memory: the data needs 8.6 GB");
  expect_quick_error([&] { load_dataset(zeros); }, "line 1 is longer than the limit");
}

TEST(Limits, Pickles) {
  expect_quick_error([] { Pickle("\x80\2T" + word(0xFFFFFFF0)); }, "truncated");
  expect_quick_error([] { Pickle("\x80\2Nr" + word(0xFFFFFFFF) + "j" + word(7)); },
                     "unknown value 7");
  expect_quick_error([] { Pickle(repeated("\x80\2", kMaxPickleInstructions) + "N."); },
                     "more than 8388608 instructions");

  const Files tiny = samples("ind.tiny");
  const auto graph = [&](const std::string& entries) {
    return with(tiny, {{"ind.tiny.graph", "\x80\2}(" + entries + "u."}});
  };
  expect_quickly_refused(graph("J" + word(2'000'000'000) + "]"), "nodes with no edge or row");
  expect_quickly_refused(
      graph("K\1]q\1(" + repeated("K\1", 100'000) + "e" + repeated("K\1h\1", 100'000)),
      "it repeats lists");
  expect_quickly_refused(with(tiny, {{"ind.tiny.test.index", "4\n2000000000\n"}}),
                         "nodes with no edge or row");
}

TEST(Limits, ZipDirectoriesThatLie) {
  const auto claiming = [](std::uint32_t size) {
    std::string file = zip({{"node_features.npy", npy("<f4", "1000,", std::string(4000, '\0'))}});
    constexpr std::size_t kSizeField = 24;
    return Files{{"data.npz", file.replace(file.find("PK\1\2") + kSizeField, 4, word(size))}};
  };
  expect_quickly_refused(claiming(4'000'000'000), "and the limit is 500 times");
  expect_quickly_refused(claiming(100'000'000), "array 'node_features'");
  expect_quickly_refused(claiming(10), "array 'node_features'");
}

TEST(Limits, GzipBombs) {
  // Each is 4 GB when expanded.
  const std::string edges = repeated(gzip(repeated("1111111 1111111\n", kMebibyte / 4)), 1000);
  expect_quickly_refused({{"edges.txt.gz", edges}}, "and the limit is 500 times");
  const std::string zeros = repeated(gzip(std::string(4 * kMebibyte, '\0')), 1000);
  expect_quickly_refused(with(samples("ind.tiny"), {{"ind.tiny.x", zeros}}),
                         "and the limit is 500 times");
}

TEST(Limits, Tables) {
  const auto nodes = [](const std::string& table) {
    return Files{{"nodes.csv", table}, {"edges.csv", "source,target\n"}};
  };
  expect_quickly_refused(nodes("id,x\na" + repeated(",", kMaxColumns)),
                         "more cells than the limit");
  expect_quickly_refused(nodes("id,x\n\"" + repeated(repeated("a", 1023) + '\n', 33 << 10)),
                         "line 2: a quote is still open");
  std::string classes = "id,label\n";
  for (int node = 0; node <= 2 * kMaxClasses; ++node) classes += text(node, ",c", node / 2, '\n');
  expect_quickly_refused(nodes(classes), "65537 different labels, and the limit is 65536");
}

TEST(Limits, CountsThatLie) {
  const std::string banner = "%%MatrixMarket matrix coordinate pattern general\n";
  expect_quickly_refused({{"edges.mtx", banner + "2000000000 2000000000 1\n1 1\n"}},
                         "it claims 2000000000 nodes");
  expect_quickly_refused({{"edges.mtx", banner + "2 2 2000000000\n1 1\n"}}, "but there are 1");
  expect_quickly_refused({{"edges.mtx", banner + "2 2 3000000000\n"}}, "from 0 to 2147483647");

  const Files ogb{{"raw/edge.csv", "0,1\n"},
                  {"raw/num-node-list.csv", "2000000000\n"},
                  {"raw/num-edge-list.csv", "1\n"}};
  expect_quickly_refused(ogb, "it claims 2000000000 nodes");
  expect_quickly_refused(with(ogb, {{"raw/node-feat.csv", "1\n"}}), "rows, as in num-node-list");
  expect_quickly_refused(with(ogb, {{"raw/num-edge-list.csv", "2000000000\n"}}), "but found 1");

  const auto indices = [](const Indices& values) {
    return npy("<i4", text(values.size(), ','), bytes_of(values));
  };
  Files arrays;
  for (const std::string name : {"adj", "attr"}) {
    arrays[name + "_indptr"] = indices({0, 1});
    arrays[name + "_indices"] = indices({0});
    arrays[name + "_data"] = indices({1});
    arrays[name + "_shape"] = indices({1, 1});
  }
  expect_quickly_refused(
      {{"a.npz", zip(with(arrays, {{"adj_shape", indices({2'000'000'000, 1})}}))}},
      "claims 2000000000 rows");
  expect_quickly_refused(
      {{"a.npz", zip(with(arrays, {{"attr_shape", indices({1, 2'000'000'000})}}))}},
      "expected 1 to 16777216 features");
}

}  // namespace
}  // namespace cugat::test
