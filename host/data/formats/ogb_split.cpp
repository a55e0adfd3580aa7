#include "host/data/formats/ogb_split.h"

#include <algorithm>
#include <iomanip>
#include <set>

#include "host/data/formats/layouts.h"
#include "host/data/formats/ogb_parts.h"
#include "host/data/labels.h"
#include "host/data/matrices.h"
#include "host/data/migration.h"
#include "host/data/splits/edge_split.h"
#include "host/data/splits/splits.h"
#include "host/io/context.h"
#include "host/io/strings.h"

namespace cugat {
namespace {

namespace fs = std::filesystem;

/// In the order of their names, with no hidden ones.
std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    if (!entry.path().filename().string().starts_with('.')) entries.push_back(entry.path());
  }
  std::ranges::sort(entries);
  return entries;
}

/// The first file of each split. Those in CSV come first, so that the index which a model keeps
/// does not depend on the others.
std::vector<fs::path> find_ogb_splits(const fs::path& folder) {
  std::vector<fs::path> kinds = entries_of(folder / "split"), found;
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
  for (const fs::path& kind : entries_of(folder / "split")) {
    const std::vector<fs::path> files = entries_of(kind);
    if (!files.empty()) return files[0];
  }
  return std::nullopt;
}

bool lists_items_as_text(const fs::path& first) {
  if (extension_of(first) != ".csv") return false;
  const std::vector<Names> rows = naming(first.string(), [&] { return Table(first).preview(1); });
  return rows.empty() || rows[0].size() == 1;
}

bool was_drawn_for(const Dataset& dataset, const Encoding& earlier) {
  if (earlier.split_digest.empty() || !earlier.old_split) return false;
  if (earlier.level == Level::links) {
    // The draws went by ids that the reader does not have, so the digest cannot tell.
    if (!earlier.side_prefixes.empty()) return true;
    Dataset links{.edges = dataset.edges};
    return make_edge_split(links, earlier.split_seed, /*old_split=*/true) == earlier.split_digest;
  }
  Dataset labelled{.edges = {.nodes = dataset.nodes()},
                   .task = dataset.task,
                   .class_names = dataset.class_names,
                   .labels = dataset.labels,
                   .targets = dataset.targets,
                   .split = std::vector<Split>(dataset.items()),
                   .graph_ids = dataset.graph_ids,
                   .level = dataset.level,
                   .graph_names = dataset.graph_names};
  deal_by_rows(labelled, earlier.folds, earlier.split_index, earlier.split_seed);
  return digest_of_split(labelled) == earlier.split_digest;
}

/// The parts of the split that the options choose, or none if there is none to use.
std::vector<OgbPart> choose_ogb_split(const fs::path& folder, const ReadOptions& options,
                                      const Encoding& earlier, Dataset& dataset) {
  const bool links = options.level == Level::links;
  std::vector<fs::path> splits = find_ogb_splits(folder);
  const std::optional<fs::path> unknown = splits.empty() ? any_split_file(folder) : std::nullopt;
  if (links) std::erase_if(splits, lists_items_as_text);
  // A list of nodes or graphs in CSV wins over a drawn split, as a table's split column does.
  const bool may_yield = splits.empty() ? unknown.has_value() : !lists_items_as_text(splits[0]);
  if (may_yield && options.folds > 0) return {};
  if (may_yield && was_drawn_for(dataset, earlier)) {
    dataset.notes.emplace_back(
        "ignored the split in the files, since the model was trained on one that was drawn; train "
        "a new model to use it");
    return {};
  }
  if (unknown) {
    fail(unknown->string(),
         ": a split is read from {train,valid,test}.csv, {train,valid,test}.pt or split_dict.pt; "
         "save it as one of those, or move split/ away to have one drawn");
  }
  const int index = choose_split(options, std::ssize(splits), dataset);
  if (splits.empty()) return {};
  const fs::path& first = splits[index];
  const std::string kind = quote(first.parent_path().filename().string());
  if (splits.size() > 1) {
    dataset.notes.push_back(
        text("used the split ", kind, "; --split-index chooses among ", splits.size()));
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
    dataset.notes.push_back(text("ignored the split ", kind, ", which lists ",
                                 links ? "no links" : "links; --task links reads it"));
    return {};
  }
  if (!unread.empty()) {
    dataset.notes.push_back(text(
        "ignored ", quote_list(Names(unread.begin(), unread.end())), " in the split ", kind,
        links ? "; unlinked pairs are drawn, so the scores are not those of OGB's evaluator" : ""));
  }
  return parts;
}

Index index_in(const OgbPart& part, std::span<const Index> indices, std::size_t at, Index bound) {
  if (indices[at] >= 0 && indices[at] < bound) return indices[at];
  part.fail_at(at, text("expected a whole number in [0, ", bound, "), but found ", indices[at]));
}

std::uint64_t unordered_pair(Index one, Index two) {
  return static_cast<std::uint64_t>(std::min(one, two)) << 32 |
         static_cast<std::uint64_t>(std::max(one, two));
}

/// The link has no other value than its weight.
void add_link_cells(const OgbPart& part, std::size_t at, EdgeCells& cells) {
  if (!cells.wanted || cells.columns.empty()) return;
  append(cells.lines, std::ssize(cells.lines) + 1);
  for (Column& column : cells.columns) {
    const bool weighed = column.name == kOgbWeight && !part.weights.empty();
    column.cells.add(weighed ? text(std::setprecision(17), part.weights[at]) : "");
  }
}

}  // namespace

void read_ogb_item_split(const fs::path& folder, const ReadOptions& options,
                         const Encoding& earlier, Index listed, std::span<const Index> places,
                         Dataset& dataset) {
  if (dataset.outputs() == 0) {
    if (find_ogb_splits(folder).empty()) return;
    dataset.notes.emplace_back(
        "ignored the split in the files, since there are no labels; --task links reads one of "
        "links");
    return;
  }
  const std::vector<OgbPart> parts = choose_ogb_split(folder, options, earlier, dataset);
  if (parts.empty()) return;
  std::vector<Split> split(listed, Split::none);
  for (const OgbPart& part : parts) {
    for (std::size_t at = 0; at < part.items.size(); ++at) {
      const Index item = index_in(part, part.items, at, listed);
      if (split[item] != Split::none) {
        part.fail_at(at, text(item_noun(dataset), ' ', item, " is in the split already"));
      }
      split[item] = part.part;
    }
  }
  dataset.split = places.empty() ? std::move(split) : pick_rows(split, places);
}

void read_ogb_link_split(const fs::path& folder, const ReadOptions& options,
                         const Encoding& earlier, Dataset& dataset, EdgeCells& cells) {
  const std::vector<OgbPart> parts = choose_ogb_split(folder, options, earlier, dataset);
  if (parts.empty()) return;
  Coo& edges = dataset.edges;
  std::vector<std::uint64_t> linked;
  make_room(linked, edges.sources.size());
  for (std::size_t edge = 0; edge < edges.sources.size(); ++edge) {
    linked.push_back(unordered_pair(edges.sources[edge], edges.targets[edge]));
  }
  std::ranges::sort(linked);

  dataset.edge_split.assign(edges.sources.size(), Split::train);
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
      append(dataset.edge_split, part.part);
      add_link_cells(part, at, cells);
    }
  }
  checked_index(std::ssize(edges.sources), "edges");
}

}  // namespace cugat
