#include "host/io/safetensors.h"

#include <algorithm>
#include <fstream>

#include "host/io/array.h"
#include "host/io/atomic_file.h"
#include "host/io/context.h"
#include "host/io/cursor.h"
#include "host/io/input_file.h"
#include "host/io/json_scanner.h"
#include "host/io/strings.h"

namespace cugat {
namespace {

using Json = nlohmann::json;

constexpr const char* kMetadataKey = "__metadata__";
constexpr std::size_t kLengthBytes = 8;

struct Entry {
  std::string name;
  ElementType type;
  std::vector<std::int64_t> shape;
  std::pair<std::int64_t, std::int64_t> range;
};

ElementType parse_type(const std::string& name) {
  if (name == "F32") return {ElementType::floating, 4};
  if (name == "F64") return {ElementType::floating, 8};
  if (name == "F16") return {ElementType::floating, 2};
  if (name == "BF16") return {ElementType::bfloat, 2};
  fail("expected the type F32, F64, F16 or BF16, but found ", quote(name));
}

const Json& field(const Json& entry, const char* key) {
  if (!entry.contains(key)) fail("the header gives no ", key);
  return entry[key];
}

std::vector<std::int64_t> sizes(const Json& entry, const char* key) {
  const Json& list = field(entry, key);
  if (!list.is_array() ||
      !std::all_of(list.begin(), list.end(), std::mem_fn(&Json::is_number_unsigned))) {
    fail("expected a list of sizes as ", key, ", but found ", quote(list.dump()));
  }
  return list.get<std::vector<std::int64_t>>();
}

Entry parse_entry(const std::string& name, const Json& entry) {
  const std::vector<std::int64_t> offsets = sizes(entry, "data_offsets");
  if (offsets.size() != 2 || offsets[0] < 0 || offsets[0] > offsets[1]) {
    fail("expected two rising data_offsets, but found ", quote(describe_shape(offsets)));
  }
  const Json& type = field(entry, "dtype");
  return {name,
          parse_type(type.is_string() ? type.get<std::string>() : type.dump()),
          sizes(entry, "shape"),
          {offsets[0], offsets[1]}};
}

/// Looks only at the first bytes, so that a large foreign file need not be read.
void check_start(std::string_view start) {
  if (start.starts_with("PK\3\4")) {
    fail("not a safetensors file but a zip, as torch.save writes; use safetensors.torch.save_file");
  }
  if (start.size() <= kLengthBytes) {
    fail("not a safetensors file: it has ", counted(std::ssize(start), "byte"));
  }
  if (start[kLengthBytes] != '{') {
    fail("not a safetensors file: it starts with ", quote(start.substr(0, 9)));
  }
  if (const std::uint64_t length = Cursor(start).take_unsigned(kLengthBytes);
      length > kMaxSafetensorsHeaderBytes) {
    fail("the header claims ", length, " bytes, and the limit is ", kMaxSafetensorsHeaderBytes);
  }
}

Json parse_header(std::string_view header) {
  JsonScanner scanner;
  scanner.scan(header);
  constexpr double kBytesPerValue = 128;
  require_memory("the header", kBytesPerValue * static_cast<double>(scanner.values()),
                 free_host_bytes());
  return Json::parse(header);
}

Safetensors parse(std::string_view bytes) {
  check_start(bytes);
  Cursor cursor(bytes);
  const Json header = parse_header(cursor.take_counted(kLengthBytes));

  Safetensors contents;
  std::vector<Entry> entries;
  for (const auto& item : header.items()) {
    if (item.key() != kMetadataKey) {
      entries.push_back(naming("tensor " + quote(item.key()),
                               [&] { return parse_entry(item.key(), item.value()); }));
      continue;
    }
    for (const auto& pair : item.value().items()) {
      if (!pair.value().is_string()) fail("the metadata ", quote(pair.key()), " is not text");
      contents.metadata[pair.key()] = pair.value().get<std::string>();
    }
  }

  // The format has no gaps or overlaps, so a small file cannot stand for much memory.
  std::ranges::sort(entries, {}, &Entry::range);
  std::int64_t position = 0;
  for (const Entry& entry : entries) {
    contents.tensors[entry.name] = naming("tensor " + quote(entry.name), [&] {
      const auto [begin, end] = entry.range;
      if (begin != position) fail("expected its data at byte ", position, ", not at ", begin);
      const Array array(entry.type, entry.shape, std::string(cursor.take(end - begin)));
      return Tensor{entry.shape, array.floats()};
    });
    position = entry.range.second;
  }
  if (!cursor.rest().empty()) fail(cursor.rest().size(), " bytes follow the last tensor");
  return contents;
}

}  // namespace

Safetensors parse_safetensors(std::string_view bytes, const std::string& name) {
  return naming(name, [&] { return parse(bytes); });
}

Safetensors read_safetensors(const std::filesystem::path& path) {
  return naming(path.string(), [&] {
    std::error_code error;
    const std::uintmax_t size = std::filesystem::file_size(path, error);
    if (error) fail("cannot read it: ", error.message());
    std::ifstream file(path, std::ios::binary);
    std::string bytes;
    const auto read_up_to = [&](std::size_t end) {
      const std::size_t start = bytes.size();
      make_room(bytes, end - start);
      bytes.resize(end);
      if (!file.read(&bytes[start], static_cast<std::streamsize>(end - start))) fail_to("read");
    };
    read_up_to(std::min<std::size_t>(size, kLengthBytes + 1));
    check_start(bytes);
    read_up_to(size);
    return parse(bytes);
  });
}

void write_safetensors(const std::filesystem::path& path, const Safetensors& contents) {
  Json header = Json::object();
  for (const auto& [key, value] : contents.metadata) {
    if (!is_utf8(key) || !is_utf8(value)) fail("the metadata ", quote(key), " is not UTF-8 text");
    header[kMetadataKey][key] = value;
  }
  std::size_t position = 0;
  for (const auto& [name, tensor] : contents.tensors) {
    std::int64_t count = 1;
    for (const std::int64_t extent : tensor.shape) count *= extent;
    if (count != std::ssize(tensor.values)) {
      fail("tensor ", quote(name), " has the shape ", describe_shape(tensor.shape), " but ",
           tensor.values.size(), " values");
    }
    const std::size_t end = position + tensor.values.size() * sizeof(float);
    header[name] = {{"dtype", "F32"}, {"shape", tensor.shape}, {"data_offsets", {position, end}}};
    position = end;
  }
  std::string json = header.dump();
  json.resize((json.size() + 7) / 8 * 8, ' ');

  write_atomically(path, [&](std::ostream& stream) {
    const std::uint64_t length = json.size();
    stream.write(reinterpret_cast<const char*>(&length), sizeof length) << json;
    for (const auto& [name, tensor] : contents.tensors) {
      stream.write(reinterpret_cast<const char*>(tensor.values.data()),
                   static_cast<std::streamsize>(tensor.values.size() * sizeof(float)));
    }
  });
}

}  // namespace cugat
