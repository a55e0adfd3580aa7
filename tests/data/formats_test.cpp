// The pickle, npy and safetensors readers, and the writers of the last two.
#include <bit>
#include <cstring>
#include <random>

#include "host/io/input_file.h"
#include "host/io/npy.h"
#include "host/io/pickle.h"
#include "host/io/safetensors.h"
#include "kernels/base/runtime/fail.h"
#include "tests/data/support.h"
#include "tests/fuzz/targets.h"

namespace cugat::test {
namespace {

using namespace std::string_literals;
using Shape = std::vector<std::int64_t>;
using Reader = void (*)(const std::string&);

const Floats kMatrix{1, -2, 3, 4, 5, -96};

TEST(Npy, ReadsWhatNumPyWrites) {
  Npz file(sample("types.npz"));
  ASSERT_EQ(file.names().size(), 7);
  for (const std::string& type : file.names()) EXPECT_EQ(file.take(type).floats(), kMatrix) << type;
  const Array fortran = parse_npy(read_file(sample("fortran.npy")));
  EXPECT_EQ(fortran.shape(), (Shape{2, 3}));
  EXPECT_EQ(fortran.floats(), kMatrix);
  EXPECT_EQ(parse_npy(read_file(sample("names.npy"))).strings(), (Strings{"Zoë", "图"}));
}

TEST(Npy, WritesWhatNumPyWrites) {
  std::ostringstream stream;
  write_npy(stream, kMatrix, 2, 3);
  EXPECT_EQ(stream.str(), read_file(sample("matrix.npy")));
}

TEST(Npy, RefusesWhatItCannotStandFor) {
  expect_error([] { parse_npy("id,label"); }, "not an npy file");
  expect_error([] { parse_npy(npy("|O", "1,", "")); }, "Python objects");
  expect_error([] { parse_npy(npy("<c8", "0,", "")); }, "its type is '<c8'");
  expect_error([] { parse_npy(npy("<f4", "-1,", "")); }, "negative");
  expect_error([] { parse_npy(npy("<u4", "1,", "\xFF\xFF\xFF\xFF")).indices(); }, "4294967295");
}

TEST(Safetensors, ReadsWhatPyTorchWrites) {
  const Safetensors file = read_safetensors(sample("types.safetensors"));
  EXPECT_EQ(file.metadata.at("format"), "pt");
  ASSERT_EQ(file.tensors.size(), 4);
  for (const auto& [type, tensor] : file.tensors) {
    EXPECT_EQ(tensor.shape, (Shape{2, 3})) << type;
    EXPECT_EQ(tensor.values, (Floats{.5, -1, 1.5, 2, 2.5, -48})) << type;
  }
}

TEST(Safetensors, NamesTheCauseOfABadFile) {
  const std::string header = R"({"w":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}})";
  const auto expect = [](const std::string& bytes, const std::string& message) {
    expect_error([&] { parse_safetensors(bytes, "model"); }, "model: " + message);
  };
  expect("", "not a safetensors file");
  expect(zip({{"data.pkl", "x"}}), "not a safetensors file but a zip");
  expect(safetensors(header, "123"), "tensor 'w': the file is truncated");
  expect(safetensors(header, "123456"), "2 bytes follow the last tensor");
  expect(safetensors(replaced(header, "F32", "I32"), "1234"), "tensor 'w': expected the type F32");
  expect(safetensors(replaced(header, "[1]", "[-1]"), "1234"),
         "tensor 'w': expected a list of sizes");
  expect(safetensors(replaced(header, "}}", "}," + replaced(header, "{\"w", "\"x")), "1234"),
         "tensor 'x': expected its data at byte 4");
  expect_error([] { read_safetensors(sample("absent")); }, "absent: cannot read it: No such file");
}

TEST(Pickle, ExecutesNothing) {
  const TemporaryFolder folder;
  const std::string path = folder / "made";
  const std::string arguments = text('U', static_cast<char>(path.size()), path, "\x85R.");
  expect_error([&] { Pickle("\x80\2cos\nmkdir\n" + arguments); }, "refers to 'os.mkdir'");
  expect_error([&] { Pickle("\x80\4\x8C\2os\x8C\5mkdir\x93" + arguments); },
               "refers to 'os.mkdir'");
  EXPECT_FALSE(std::filesystem::exists(path));
}

TEST(Pickle, HoldsCyclesAndDeepNestingWithoutRecursion) {
  const std::string cycle = "\x80\2]q\0h\0a."s;
  const Pickle list(cycle);
  EXPECT_EQ(list.sequence(list.root())[0], list.root());
  const std::string deep = "\x80\2)" + repeated("\x85", 200'000) + '.';
  const Pickle nested(deep);
  EXPECT_EQ(nested.sequence(nested.root()).size(), 1);
}

/// Any bit pattern, so NaN and subnormal values too.
Floats random_bits(std::size_t count, std::mt19937& random) {
  Floats values(count);
  for (float& value : values) value = std::bit_cast<float>(static_cast<std::uint32_t>(random()));
  return values;
}

TEST(Property, WhatIsWrittenIsReadBackBitForBit) {
  std::mt19937 random(1);
  const TemporaryFolder folder;
  Safetensors written{.metadata = {{"names", "[\"Zoë\"]\n"}}};
  for (int trial = 0; trial < 200; ++trial) {
    const Shape shape{static_cast<int>(random() % 20), static_cast<int>(random() % 20)};
    const Floats values = random_bits(shape[0] * shape[1], random);
    std::ostringstream stream;
    write_npy(stream, values, shape[0], shape[1]);
    const Array array = parse_npy(stream.str());
    EXPECT_EQ(array.shape(), shape);
    EXPECT_EQ(bytes_of(array.floats()), bytes_of(values));
    written.tensors[text("layers.", trial)] = {shape, values};
  }
  write_safetensors(folder / "file", written);
  const Safetensors read = read_safetensors(folder / "file");
  EXPECT_EQ(read.metadata, written.metadata);
  for (const auto& [name, tensor] : written.tensors) {
    EXPECT_EQ(read.tensors.at(name).shape, tensor.shape);
    EXPECT_EQ(bytes_of(read.tensors.at(name).values), bytes_of(tensor.values));
  }
}

const std::vector<std::pair<std::string, Reader>> kBinarySamples{
    {"ind.tiny.x", fuzz::pickle},
    {"ind.tiny.y", fuzz::pickle},
    {"ind.tiny.allx", fuzz::pickle},
    {"ind.tiny.ally", fuzz::pickle},
    {"ind.tiny.ty", fuzz::pickle},
    {"ind.tiny.graph", fuzz::pickle},
    {"fortran.npy", fuzz::npy},
    {"names.npy", fuzz::npy},
    {"types.safetensors", fuzz::safetensors}};

TEST(Property, EveryTruncationIsRefused) {
  for (const auto& [name, read] : kBinarySamples) {
    const std::string bytes = read_file(sample(name));
    read(bytes);
    for (std::size_t size = 0; size < bytes.size(); ++size) {
      EXPECT_THROW(read(bytes.substr(0, size)), Error) << name << " cut to " << size;
    }
  }
}

/// Changes, drops or repeats a few bytes.
std::string mutated(std::string bytes, std::mt19937& random) {
  for (auto left = 1 + random() % 3; left > 0 && !bytes.empty(); --left) {
    const std::size_t at = random() % bytes.size(), from = random() % bytes.size();
    const std::size_t count = 1 + random() % 8;
    switch (random() % 4) {
      case 0:
        bytes[at] = static_cast<char>(random());
        break;
      case 1:
        bytes[at] = bytes[from];
        break;
      case 2:
        bytes.erase(at, count);
        break;
      default:
        bytes.insert(at, bytes.substr(from, count));
    }
  }
  return bytes;
}

void expect_read_or_refused(const std::string& name, Reader read, int trials) {
  std::mt19937 random(2);
  const std::string bytes = read_file(sample(name));
  int refused = 0;
  for (int trial = 0; trial < trials; ++trial) {
    try {
      read(mutated(bytes, random));
    } catch (const Error& error) {
      ++refused;
      EXPECT_EQ(std::strchr(error.what(), '\n'), nullptr) << error.what();
    }
  }
  EXPECT_GT(refused, 0) << name;
  EXPECT_LT(refused, trials) << name;
}

TEST(Property, DamagedFilesAreReadOrRefusedInOneLine) {
  for (const auto& [name, read] : kBinarySamples) expect_read_or_refused(name, read, 2000);
  expect_read_or_refused("dense.npz", fuzz::npz, 300);
  expect_read_or_refused("nodes.csv", fuzz::nodes, 300);
  expect_read_or_refused("edges.csv", fuzz::edges, 300);
  expect_read_or_refused("encoding.json", fuzz::encoding, 300);
  expect_read_or_refused("symmetric.mtx", fuzz::edges, 300);
  expect_read_or_refused("molecules.csv", fuzz::graphs, 200);
  expect_read_or_refused("ratings.csv", fuzz::links, 200);
  expect_read_or_refused("tu.txt", fuzz::tu, 200);
  expect_read_or_refused("manifest.json", fuzz::manifest, 200);
  expect_read_or_refused("shop.txt", fuzz::tables, 200);
  expect_read_or_refused("films.txt", fuzz::link_tables, 200);
  expect_read_or_refused("typed-ogb.txt", fuzz::typed_ogb, 200);
  expect_read_or_refused("triples.txt", fuzz::triples, 200);
  expect_read_or_refused("shop.db", fuzz::sqlite, 200);
  expect_read_or_refused("shop.yaml", fuzz::schema, 200);
  expect_read_or_refused("shop.json", fuzz::schema, 200);
}

}  // namespace
}  // namespace cugat::test
