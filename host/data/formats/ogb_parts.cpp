#include <array>
#include <iterator>
#include <limits>

#include "host/data/formats/ogb.h"
#include "host/data/formats/plain_files.h"
#include "host/io/array.h"
#include "host/io/context.h"
#include "host/io/input_file.h"
#include "host/io/pickle.h"
#include "host/io/torch_file.h"

namespace cugat {
namespace {

namespace fs = std::filesystem;

constexpr auto kOgbParts = std::to_array<std::pair<const char*, Split>>(
    {{"train", Split::train}, {"valid", Split::validation}, {"test", Split::test}});

/// A dictionary in a .pt file, which knows the keys that were not asked for.
class SavedEntries {
 public:
  SavedEntries(const TorchFile& file, Pickle::Ref dictionary) {
    for (const auto& [key, value] : file.pickle().entries(dictionary)) {
      values_.emplace(file.pickle().string(key), value);
    }
  }

  bool has(const std::string& key) const { return values_.contains(key); }

  Pickle::Ref take(const std::string& key) {
    if (!has(key)) {
      fail("expected the key ", quote(key), ", but found ",
           values_.empty() ? "none" : quote_list(rest()));
    }
    return values_.extract(key).mapped();
  }

  Names rest() const {
    Names keys;
    for (const auto& entry : values_) keys.push_back(entry.first);
    return keys;
  }

 private:
  std::map<std::string, Pickle::Ref> values_;
};

std::vector<Index> saved_indices(const TorchFile& file, Pickle::Ref value, Index width) {
  const Array array = file.array(value);
  if (array.type().kind == ElementType::boolean) fail("expected indices, but found a mask");
  if (array.size() > 0 && array.columns() != width) {
    fail("expected ", counted(width, "column"), ", but the shape is ",
         describe_shape(array.shape()));
  }
  return array.indices();
}

void read_saved_links(const TorchFile& file, SavedEntries entries, OgbPart& part) {
  const auto take = [&](const char* key, Index width) {
    const Pickle::Ref value = entries.take(key);
    return naming(quote(key), [&] { return saved_indices(file, value, width); });
  };
  part.of_links = true;
  if (entries.has("source_node") || entries.has("head")) {
    const bool triples = entries.has("head");
    part.items = take(triples ? "head" : "source_node", 1);
    part.targets = take(triples ? "tail" : "target_node", 1);
  } else {
    const std::vector<Index> ends = take("edge", 2);
    for (std::size_t at = 0; at < ends.size(); ++at) {
      append(at % 2 == 0 ? part.items : part.targets, ends[at]);
    }
  }
  const auto check = [&](std::size_t found, const char* things) {
    if (found == part.items.size()) return;
    fail("it has ", counted(std::ssize(part.items), "source"), ", but ", found, ' ', things);
  };
  check(part.targets.size(), "targets");
  if (entries.has("weight")) {
    part.weights = naming("'weight'", [&] { return file.array(entries.take("weight")).doubles(); });
    check(part.weights.size(), "weights");
  }
  part.unread = entries.rest();
}

void read_saved_part(const TorchFile& file, Pickle::Ref value, OgbPart& part) {
  if (file.pickle().is_dictionary(value)) return read_saved_links(file, {file, value}, part);
  part.items = saved_indices(file, value, 1);
}

void read_text_part(const PlainFile& file, OgbPart& part) {
  constexpr Index kBound = std::numeric_limits<Index>::max();
  for_each_row(file, 0, [&](Table& table) {
    if (table.row().size() > 2) {
      table.fail_here("expected an index or a pair of them, but found ", table.row().size(),
                      " cells");
    }
    part.of_links = table.row().size() == 2;
    append(part.items, read_within(table, 0, 0, kBound));
    if (part.of_links) append(part.targets, read_within(table, 1, 0, kBound));
    append(part.lines, table.line());
  });
}

std::vector<OgbPart> read_split_dictionary(const fs::path& path) {
  return naming(path.string(), [&] {
    const TorchFile file(path);
    SavedEntries entries(file, file.pickle().root());
    std::vector<OgbPart> parts;
    for (const auto& [key, which] : kOgbParts) {
      const Pickle::Ref value = entries.take(key);
      parts.push_back({.part = which, .name = text(path.string(), ": ", quote(key))});
      naming(quote(key), [&] { read_saved_part(file, value, parts.back()); });
    }
    std::ranges::move(entries.rest(), std::back_inserter(parts.back().unread));
    return parts;
  });
}

}  // namespace

void OgbPart::fail_at(std::size_t at, const std::string& message) const {
  fail(name, ": ", lines.empty() ? text("row ", at) : text("line ", lines[at]), ": ", message);
}

std::vector<OgbPart> read_ogb_parts(const fs::path& first) {
  if (first.stem() == "split_dict") return read_split_dictionary(first);
  const std::string extension = extension_of(first);
  std::vector<OgbPart> parts;
  for (const auto& [stem, which] : kOgbParts) {
    const fs::path path = plain_or_gzip(first.parent_path() / (stem + extension));
    parts.push_back({.part = which, .name = path.string()});
    if (extension == ".csv") {
      read_text_part(plain_file(path), parts.back());
      continue;
    }
    naming(path.string(), [&] {
      const TorchFile file(path);
      read_saved_part(file, file.pickle().root(), parts.back());
    });
  }
  return parts;
}

}  // namespace cugat
