#include "host/data/sides.h"

#include <algorithm>
#include <array>

#include "host/data/tables/tables.h"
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
  if (!dataset.unlinked.sources.empty()) fail("convert the data again with --two-sided");
  renumber(marks.sources, prefixes[0], dataset.edges.sources);
  renumber(marks.targets, prefixes[1], dataset.edges.targets);
  dataset.edges.nodes = checked_index(std::ssize(ids), "nodes");
  dataset.ids = std::move(ids);
  dataset.notes.push_back(text("kept the ids of the two sides apart, as in ",
                               quote(dataset.ids.front()), " and ", quote(dataset.ids.back())));
}

/// A column's name, as what it holds and how it tells its end of a pair from the other.
struct EndName {
  enum class Mark { none, number, letter, word } mark = Mark::none;
  Names kind;

  explicit EndName(std::string column) {
    std::ranges::replace_if(column, [](char c) { return c == '(' || c == ')'; }, ' ');
    for (const std::string& word : words_of(column)) {
      const Mark own = parse_integer(word)                  ? Mark::number
                       : word.size() == 1                   ? Mark::letter
                       : names_an_end(word, /*loose=*/true) ? Mark::word
                                                            : Mark::none;
      mark = std::max(mark, own);
      if (own == Mark::none && word != "node" && word != "vertex" &&
          std::ranges::count(kIdWords, word) == 0)
        kind.push_back(word);
    }
  }
};

bool names_both_sides(const Names& end_names) {
  return std::ranges::count(end_names, Side::source, side_named) > 0 &&
         std::ranges::count(end_names, Side::target, side_named) > 0;
}

/// A folder that was converted by itself may spell the ids of the sides otherwise than the model.
void respell_sides(const Names& prefixes, Dataset& dataset, Encoding& encoding) {
  if (prefixes.empty() || prefixes == encoding.side_prefixes) return;
  Names ids;
  for (Index node = 0; node < dataset.nodes(); ++node) {
    std::string id = dataset.id(node);
    if (dataset.sides[node] != Side::none) {
      const std::size_t end = dataset.sides[node] == Side::source ? 0 : 1;
      id.replace(0, encoding.side_prefixes.empty() ? 0 : encoding.side_prefixes[end].size(),
                 prefixes[end]);
    }
    append(ids, std::move(id));
  }
  dataset.ids = std::move(ids);
  encoding.side_prefixes = prefixes;
}

}  // namespace

bool name_one_kind(const std::string& first, const std::string& second) {
  // Letters in a row are a pair, but u and i are a user and an item.
  if (first.size() == 1 && second.size() == 1) return std::abs(first[0] - second[0]) == 1;
  if (lower(first) == "node" && lower(second).starts_with("neighbo")) return true;
  const EndName one(first), two(second);
  // R and pandas number only the second of two equal names.
  return one.kind == two.kind &&
         (one.mark == EndName::Mark::none ? two.mark == EndName::Mark::number
                                          : one.mark == two.mark);
}

bool names_an_id(const std::string& column) {
  const Names words = words_of(column);
  return words.size() > 1 && std::ranges::count(kIdWords, words.back()) > 0;
}

void refuse_doubtful_kinds(bool has_node_table, bool can_keep_apart, const Dataset& dataset,
                           const Encoding& encoding) {
  const Names& names = encoding.end_names;
  if (names.empty() || dataset.edges.sources.empty() || name_one_kind(names[0], names[1])) return;
  const bool known = names_both_sides(names);
  if (known && can_keep_apart && !has_node_table && dataset.graph_ids.empty()) return;
  const EndMarks marks(dataset.edges);
  const std::optional<Index> shared = marks.first_shared();
  const char* two_sided = "--task links --two-sided";
  const std::string both = text(quote(names[0]), " and ", quote(names[1]));
  if (!has_node_table && !known) {
    const auto never_repeat = [&](const std::vector<bool>& ends) {
      return std::count(ends.begin(), ends.end(), true) == std::ssize(dataset.edges.sources);
    };
    if (find_column(names, {"label", "labels", "split"}) ||
        (!shared && (never_repeat(marks.sources) || never_repeat(marks.targets)))) {
      fail("it is not an edge list: its columns ", both,
           " look like a thing and its value; give a table of nodes with --nodes, "
           "or if each row is an edge, say ",
           two_sided, " or --no-two-sided");
    }
  }
  if (!shared) return;
  const auto id = std::ranges::find(encoding.columns, Role::id, &ColumnEncoding::role);
  const bool lists_one_end = id != encoding.columns.end() && find_column(names, {id->name});
  // A table gives each name one row. Numbers, though, start at 1 in every table of a database.
  if (has_node_table && !known && !lists_one_end && !is_whole_id(dataset.id(*shared))) return;
  fail("the columns ", both, " name different things, yet both hold the id ",
       quote(dataset.id(*shared)),
       has_node_table ? "; if those are two nodes, give them different ids, or leave out the node "
                        "table and say "
                      : "; if those are two nodes, say ",
       two_sided, ", and if one, --no-two-sided");
}

Side side_named(const std::string& column) {
  const std::string kind = kind_named(column);
  return std::ranges::count(kActors, kind) > 0   ? Side::source
         : std::ranges::count(kThings, kind) > 0 ? Side::target
                                                 : Side::none;
}

void find_sides(bool ids_are_free, const ReadOptions& options, const Encoding& earlier,
                Dataset& dataset, Encoding& encoding) {
  if (options.two_sided == false) dataset.sides.clear();
  if (!dataset.sides.empty()) return respell_sides(earlier.side_prefixes, dataset, encoding);
  if (options.two_sided == false || dataset.edges.sources.empty()) return;
  const Names& end_names = encoding.end_names;
  const bool stated = options.two_sided.has_value();
  const bool named = names_both_sides(end_names);
  EndMarks marks(dataset.edges);
  const std::optional<Index> shared = marks.first_shared();
  if (!stated && !named && (shared || !is_no_accident(marks, std::ssize(dataset.edges.sources))))
    return;

  if (shared && !ids_are_free) {
    const std::string doubt =
        text("the node ", quote(dataset.id(*shared)), " is both a source and a target");
    fail(doubt, ", but a two-sided graph needs a row, with its own id, for each",
         stated ? "" : "; --no-two-sided takes the two columns for one kind of node");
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
