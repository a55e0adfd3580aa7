#include "host/data/sides.h"

#include <algorithm>
#include <array>

#include "host/io/limits.h"
#include "host/io/strings.h"
#include "host/io/table.h"

namespace cugat {
namespace {

constexpr auto kActors =
    std::to_array<std::string_view>({"user", "customer", "client", "buyer", "shopper", "visitor",
                                     "member", "reader", "viewer", "listener", "reviewer", "player",
                                     "student", "patient", "author", "actor", "drug", "compound"});
constexpr auto kThings = std::to_array<std::string_view>(
    {"item",       "product", "sku",   "asin",    "isbn",    "article",  "movie",
     "film",       "video",   "book",  "song",    "track",   "artist",   "album",
     "game",       "course",  "paper", "recipe",  "job",     "business", "merchant",
     "restaurant", "hotel",   "venue", "disease", "protein", "gene"});
constexpr auto kIdWords = std::to_array<std::string_view>(
    {"id", "ids", "idx", "index", "key", "no", "number", "code", "name"});

/// By chance, each further edge of a node would have it at the other end about half of the time.
constexpr std::int64_t kMinRepeatedEnds = 30;
/// A star or two is no graph of two kinds.
constexpr std::int64_t kMinNodesOfSide = 3;

/// "user" for "userId" or "USERID". Empty unless the rest of the name only says that it is an id.
std::string kind_named(const std::string& column) {
  Names words = words_of(column);
  std::erase_if(words,
                [](const std::string& word) { return std::ranges::count(kIdWords, word) > 0; });
  if (words.size() != 1) return "";
  const std::string stem = words[0].substr(0, words[0].size() - (words[0].ends_with("id") ? 2 : 0));
  return std::ranges::count(kActors, stem) + std::ranges::count(kThings, stem) > 0 ? stem
                                                                                   : words[0];
}

Names prefixes_of(const Names& end_names) {
  if (end_names.empty()) return {"source:", "target:"};
  Names prefixes{kind_named(end_names[0]), kind_named(end_names[1])};
  if (prefixes[0].empty() || prefixes[1].empty() || prefixes[0] == prefixes[1])
    prefixes = end_names;
  return {prefixes[0] + ':', prefixes[1] + ':'};
}

/// Which nodes are at each end of some edge.
struct EndMarks {
  std::vector<bool> sources, targets;

  explicit EndMarks(const Coo& edges) : sources(edges.nodes), targets(edges.nodes) {
    for (const Index node : edges.sources) sources[node] = true;
    for (const Index node : edges.targets) targets[node] = true;
  }

  std::optional<Index> first_shared() const {
    for (Index node = 0; node < std::ssize(sources); ++node) {
      if (sources[node] && targets[node]) return node;
    }
    return std::nullopt;
  }
};

bool is_no_accident(const EndMarks& marks, std::int64_t edges) {
  const std::int64_t sources = std::count(marks.sources.begin(), marks.sources.end(), true);
  const std::int64_t targets = std::count(marks.targets.begin(), marks.targets.end(), true);
  return std::min(sources, targets) >= kMinNodesOfSide &&
         2 * edges - sources - targets >= kMinRepeatedEnds;
}

/// Makes the nodes anew: the sources, then the targets.
void keep_apart(const EndMarks& marks, const Names& prefixes, Dataset& dataset) {
  Names ids;
  const auto renumber = [&](const std::vector<bool>& marked, const std::string& prefix,
                            std::vector<Index>& ends) {
    std::vector<Index> numbers(marked.size());
    for (Index node = 0; node < dataset.nodes(); ++node) {
      numbers[node] = checked_index(std::ssize(ids), "nodes");
      if (marked[node]) append(ids, prefix + dataset.id(node));
    }
    for (Index& end : ends) end = numbers[end];
  };
  renumber(marks.sources, prefixes[0], dataset.edges.sources);
  renumber(marks.targets, prefixes[1], dataset.edges.targets);
  dataset.edges.nodes = checked_index(std::ssize(ids), "nodes");
  dataset.ids = std::move(ids);
  dataset.notes.push_back(text("kept the ids of the two sides apart, as in ",
                               quote(dataset.ids.front()), " and ", quote(dataset.ids.back())));
}

}  // namespace

Side side_named(const std::string& column) {
  const std::string kind = kind_named(column);
  return std::ranges::count(kActors, kind) > 0   ? Side::source
         : std::ranges::count(kThings, kind) > 0 ? Side::target
                                                 : Side::none;
}

void find_sides(bool ids_are_free, const LoadOptions& options, const Encoding& earlier,
                Dataset& dataset, Encoding& encoding) {
  if (options.two_sided == false) dataset.sides.clear();
  if (options.two_sided == false || !dataset.sides.empty() || dataset.edges.sources.empty()) return;
  const Names& end_names = encoding.end_names;
  const auto names = [&](Side side) { return std::ranges::count(end_names, side, side_named) > 0; };
  const bool stated = options.two_sided.has_value();
  const bool named = names(Side::source) && names(Side::target);
  EndMarks marks(dataset.edges);
  const std::optional<Index> shared = marks.first_shared();
  if (!stated && !named && (shared || !is_no_accident(marks, std::ssize(dataset.edges.sources))))
    return;

  if (shared && !ids_are_free) {
    const std::string doubt =
        text("the node ", quote(dataset.id(*shared)), " is both a source and a target");
    if (stated) fail(doubt, ", but a two-sided graph needs a row, with its own id, for each");
    dataset.notes.push_back(
        text("took the graph as one-sided in spite of its header, since ", doubt));
    return;
  }
  if (!stated) {
    dataset.notes.push_back(text("took the graph as two-sided, since ",
                                 named ? "its columns are " + quote_list(end_names)
                                       : "no node is both a source and a target",
                                 "; --no-two-sided overrides this"));
  }
  if (ids_are_free && (shared || !earlier.side_prefixes.empty())) {
    encoding.side_prefixes =
        earlier.side_prefixes.empty() ? prefixes_of(end_names) : earlier.side_prefixes;
    keep_apart(marks, encoding.side_prefixes, dataset);
    marks = EndMarks(dataset.edges);
  }
  for (Index node = 0; node < dataset.nodes(); ++node) {
    append(dataset.sides, marks.sources[node]   ? Side::source
                          : marks.targets[node] ? Side::target
                                                : Side::none);
  }
}

}  // namespace cugat
