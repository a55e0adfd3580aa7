// The split of an OGB folder, in CSV or as torch.save wrote it.
#include <array>
#include <iomanip>
#include <iterator>
#include <ranges>
#include <set>

#include "host/data/formats/layouts.h"
#include "host/data/formats/plain_files.h"
#include "host/data/labels.h"
#include "host/data/matrices.h"
#include "host/data/migration.h"
#include "host/io/torch_file.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

namespace fs = std::filesystem;

/// The training, validation or test part of a split. It lists nodes or graphs, or else links.
struct OgbPart {
  Split part = Split::none;
  std::string name;  ///< For messages.
  bool of_links = false;
  std::vector<Index> items;         ///< Or the links' sources.
  std::vector<Index> targets;       ///< Of the links.
  std::vector<double> weights;      ///< Of the links, or empty.
  std::vector<std::int64_t> lines;  ///< Of the items, if they come from text.
  Names unread;                     ///< The keys of its other arrays.

  /// Throws Error, with the place of entry `at` in the file.
  [[noreturn]] void fail_at(std::size_t at, const auto&... parts) const {
    fail(name, ": ", lines.empty() ? text("row ", at) : text("line ", lines[at]), ": ", parts...);
  }
};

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
    const auto keys = std::views::keys(values_);
    return {keys.begin(), keys.end()};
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
  for_each_row(file, 0, [&](Table& table) {
    if (table.row().size() > 2) {
      table.fail_here("expected an index or a pair of them, but found ", table.row().size(),
                      " cells");
    }
    part.of_links = table.row().size() == 2;
    append(part.items, read_within(table, 0, 0, kMaxIndex));
    if (part.of_links) append(part.targets, read_within(table, 1, 0, kMaxIndex));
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

/// Reads the three parts from `first`, a train.csv, a train.pt or a split_dict.pt, and the files
/// beside it. The indices are not yet checked against the data.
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

/// The first file of each split. Those in CSV come first, so that the index which a model keeps
/// does not depend on the others.
std::vector<fs::path> find_ogb_splits(const fs::path& folder) {
  std::vector<fs::path> kinds = list_folder(folder / "split"), found;
  kinds.push_back(folder / "split");
  std::set<fs::path> taken;
  for (const Names& names : {Names{"train.csv"}, Names{"split_dict.pt", "train.pt"}}) {
    for (const fs::path& kind : kinds) {
      for (const std::string& name : names) {
        const std::optional<fs::path> file = find_file(kind / name);
        if (file && taken.insert(kind).second) found.push_back(*file);
      }
    }
  }
  if (const std::optional<fs::path> file = find_file(folder / "split_dict.pt")) {
    found.push_back(*file);
  }
  return found;
}

std::optional<fs::path> any_split_file(const fs::path& folder) {
  for (const fs::path& kind : list_folder(folder / "split")) {
    const std::vector<fs::path> files = list_folder(kind);
    if (!files.empty()) return files[0];
  }
  return std::nullopt;
}

bool lists_items_as_text(const fs::path& first) {
  if (extension_of(first) != ".csv") return false;
  const std::vector<Names> rows =
      naming(first.string(), [&] { return TextTable(first).preview(1); });
  return rows.empty() || rows[0].size() == 1;
}

/// The parts of the split that the options choose, or none if there is none to use.
std::vector<OgbPart> choose_ogb_split(bool links, Reading& reading) {
  const fs::path& folder = reading.source.path;
  Dataset& dataset = reading.dataset;
  std::vector<fs::path> splits = find_ogb_splits(folder);
  const std::optional<fs::path> unknown = splits.empty() ? any_split_file(folder) : std::nullopt;
  if (links) std::erase_if(splits, lists_items_as_text);
  // A list of nodes or graphs in CSV wins over a drawn split, as a table's split column does.
  const bool may_yield = splits.empty() ? unknown.has_value() : !lists_items_as_text(splits[0]);
  if (may_yield && reading.options.folds > 0) return {};
  if (may_yield && has_old_split_of(dataset, reading.earlier)) {
    note(dataset.notes,
         "ignored the split in the files, since the model was trained on one that was drawn; train "
         "a new model to use it");
    return {};
  }
  if (unknown) {
    fail(unknown->string(),
         ": a split is read from {train,valid,test}.csv, {train,valid,test}.pt or split_dict.pt; "
         "save it as one of those, or move split/ away to have one drawn");
  }
  const int index = reading.options.choose_split(std::ssize(splits), dataset.splits);
  if (splits.empty()) return {};
  const fs::path& first = splits[index];
  const std::string kind = quote(first.parent_path().filename().string());
  if (splits.size() > 1) {
    note(dataset.notes, "used the split ", kind, "; --split-index chooses among ", splits.size());
  }

  std::vector<OgbPart> parts = read_ogb_parts(first);
  std::set<std::string> unread;
  for (const OgbPart& part : parts) {
    if (part.of_links != parts[0].of_links && !part.items.empty()) {
      fail(part.name, ": it lists ", part.of_links ? "links" : "no links",
           ", unlike the training part");
    }
    unread.insert(part.unread.begin(), part.unread.end());
  }
  if (parts[0].of_links != links) {
    note(dataset.notes, "ignored the split ", kind, ", which lists ",
         links ? "no links" : "links; --task links reads it");
    return {};
  }
  if (!unread.empty()) {
    note(dataset.notes, "ignored ", quote_list(Names(unread.begin(), unread.end())),
         " in the split ", kind,
         links ? "; unlinked pairs are drawn, so the scores are not those of OGB's evaluator" : "");
  }
  return parts;
}

Index index_in(const OgbPart& part, std::span<const Index> indices, std::size_t at, Index bound) {
  if (indices[at] >= 0 && indices[at] < bound) return indices[at];
  part.fail_at(at, "expected a whole number in [0, ", bound, "), but found ", indices[at]);
}

std::uint64_t unordered_pair(Index one, Index two) {
  return static_cast<std::uint64_t>(std::min(one, two)) << 32 |
         static_cast<std::uint64_t>(std::max(one, two));
}

/// Adds a held-out link's cells, which are empty but for its weight.
void add_link_cells(const OgbPart& part, std::size_t at, EdgeSet& edges) {
  if (!edges.wanted || edges.columns.empty()) return;
  append(edges.lines, std::ssize(edges.lines) + 1);
  for (Column& column : edges.columns) {
    const bool weighed = column.name == kOgbWeight && !part.weights.empty();
    column.cells.add(weighed ? text(std::setprecision(17), part.weights[at]) : "");
  }
}

}  // namespace

void read_ogb_item_split(Index listed, std::span<const Index> places, Reading& reading) {
  Dataset& dataset = reading.dataset;
  if (dataset.outputs() == 0) {
    if (find_ogb_splits(reading.source.path).empty()) return;
    note(dataset.notes,
         "ignored the split in the files, since there are no labels; --task links reads one of "
         "links");
    return;
  }
  const std::vector<OgbPart> parts = choose_ogb_split(/*links=*/false, reading);
  if (parts.empty()) return;
  std::vector<Split> split(listed, Split::none);
  for (const OgbPart& part : parts) {
    for (std::size_t at = 0; at < part.items.size(); ++at) {
      const Index item = index_in(part, part.items, at, listed);
      if (split[item] != Split::none) {
        part.fail_at(at, item_noun(dataset), ' ', item, " is in the split already");
      }
      split[item] = part.part;
    }
  }
  dataset.split = places.empty() ? std::move(split) : pick_rows(split, places);
}

void read_ogb_link_split(Reading& reading) {
  const std::vector<OgbPart> parts = choose_ogb_split(/*links=*/true, reading);
  if (parts.empty()) return;
  Coo& edges = reading.dataset.edges;
  std::vector<std::uint64_t> linked;
  make_room(linked, edges.sources.size());
  for (std::size_t edge = 0; edge < edges.sources.size(); ++edge) {
    linked.push_back(unordered_pair(edges.sources[edge], edges.targets[edge]));
  }
  std::ranges::sort(linked);

  reading.edges.split.assign(edges.sources.size(), Split::train);
  for (const OgbPart& part : parts) {
    for (std::size_t at = 0; at < part.items.size(); ++at) {
      const Index source = index_in(part, part.items, at, edges.nodes),
                  target = index_in(part, part.targets, at, edges.nodes);
      // The training part repeats the edges.
      if (part.part == Split::train &&
          std::ranges::binary_search(linked, unordered_pair(source, target))) {
        continue;
      }
      append(edges.sources, source);
      append(edges.targets, target);
      append(reading.edges.split, part.part);
      add_link_cells(part, at, reading.edges);
    }
  }
  checked_index(std::ssize(edges.sources), "edges");
}

}  // namespace cugat
