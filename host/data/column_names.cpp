#include "host/data/column_names.h"

#include <array>

#include "host/io/strings.h"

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

/// A column's name, as what it holds and how it tells its end of a pair from the other.
struct EndName {
  enum class Mark { none, number, letter, word } mark = Mark::none;
  Names kind;

  explicit EndName(std::string column) {
    std::ranges::replace_if(column, [](char c) { return c == '(' || c == ')'; }, ' ');
    for (const std::string& word : words_of(column)) {
      const Mark own = parse_integer(word)                             ? Mark::number
                       : word.size() == 1                              ? Mark::letter
                       : end_named(word, /*loose=*/true) != Side::none ? Mark::word
                                                                       : Mark::none;
      mark = std::max(mark, own);
      if (own == Mark::none && word != "node" && word != "vertex" &&
          std::ranges::count(kIdWords, word) == 0)
        kind.push_back(word);
    }
  }
};

}  // namespace

bool disowns_times(const std::string& time_column) { return lower(trim(time_column)) == "none"; }

std::string joined_words(std::span<const std::string> words, std::string_view between) {
  std::string joined;
  for (const std::string& word : words) joined.append(&word == words.data() ? "" : between) += word;
  return joined;
}

bool is_unnamed(const std::string& name) {
  return name.empty() || lower(name).starts_with("unnamed: ");
}

Names graph_column_names(const std::string& chosen, const TableEncoding& earlier, Role role) {
  Names names;
  if (!chosen.empty()) names.push_back(chosen);
  for (const ColumnEncoding& column : earlier.columns) {
    if (column.role == role && !is_unnamed(column.name)) names.push_back(column.name);
  }
  names.insert(names.end(), {"graph", "graph_id"});
  return names;
}

Side end_named(const std::string& name, bool loose) {
  const Names sources{"source", "src", "from", "start", "origin", "sender", "citing"};
  const Names targets{"target", "tgt", "dst",      "dest",      "destination",
                      "to",     "end", "receiver", "recipient", "cited"};
  const Names fillers{"id", "ids", "node", "vertex", "name", "index", "idx", "key", "user"};
  const Names words = words_of(name.substr(0, name.find('(')));
  const auto count = [&](const Names& known) {
    return std::ranges::count_if(
        words, [&](const std::string& word) { return std::ranges::count(known, word) > 0; });
  };
  if (count(sources) + count(targets) != 1) return Side::none;
  if (!loose && (count(fillers) + 1 != std::ssize(words) || words == Names{"start"} ||
                 words == Names{"end"})) {
    return Side::none;
  }
  return count(sources) == 1 ? Side::source : Side::target;
}

std::string kind_named(const std::string& column) {
  Names words = words_of(column);
  std::erase_if(words,
                [](const std::string& word) { return std::ranges::count(kIdWords, word) > 0; });
  if (words.size() != 1) return "";
  const std::string stem = words[0].substr(0, words[0].size() - (words[0].ends_with("id") ? 2 : 0));
  return std::ranges::count(kActors, stem) + std::ranges::count(kThings, stem) > 0 ? stem
                                                                                   : words[0];
}

Side side_named(const std::string& column) {
  const std::string kind = kind_named(column);
  return std::ranges::count(kActors, kind) > 0   ? Side::source
         : std::ranges::count(kThings, kind) > 0 ? Side::target
                                                 : Side::none;
}

Names prefixes_of_sides(const Names& end_names) {
  if (end_names.empty()) return {"source:", "target:"};
  Names prefixes{kind_named(end_names[0]), kind_named(end_names[1])};
  if (prefixes[0].empty() || prefixes[1].empty() || prefixes[0] == prefixes[1])
    prefixes = end_names;
  return {prefixes[0] + ':', prefixes[1] + ':'};
}

bool names_target_first(const std::string& first, const std::string& second) {
  const Side one = end_named(first, true), two = end_named(second, true);
  return one == Side::target ? two != Side::target : one == Side::none && two == Side::source;
}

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

}  // namespace cugat
