// Columns of names or free text, as TF-IDF of their words and of the pieces of those words.
#include <tsl/robin_map.h>
#include <set>

#include "host/data/columns/columns.h"
#include "host/data/columns/idle_columns.h"
#include "host/data/matrices.h"
#include "host/data/random.h"
#include "host/io/words.h"

namespace cugat {
namespace {

/// Marks the side on which a piece's word goes on: "air*", "*irp*" and "*ort" are of "airport".
constexpr char kRestOfWord = '*';
/// A piece has so many characters, of which each end of its word counts as one.
constexpr std::size_t kShortestPiece = 3, kLongestPiece = 4;
/// Longer cells have words enough.
constexpr std::size_t kMaxMeanBytesForPieces = 200;
/// The share of the cells that must keep to one pattern.
constexpr double kMinPatternShare = 0.95;

/// Codes and numbers have no pieces, since those would tell which ids are close.
void for_each_term(std::string_view cell, bool with_pieces, const auto& visit) {
  std::vector<std::size_t> starts;
  std::string piece;
  for (const Word& word : words_in(cell)) {
    const std::string& letters = word.text;
    if (letters.size() > kMaxWordBytes) continue;
    visit(letters);
    if (!with_pieces || !word.spelled) continue;
    starts.assign(1, 0);  // Each end of the word is a character of no bytes.
    for (std::size_t at = 0; at < letters.size(); ++at) {
      if ((letters[at] & 0xC0) != 0x80) starts.push_back(at);
    }
    starts.insert(starts.end(), 2, letters.size());
    const std::size_t length = starts.size() - 1;
    for (std::size_t size = kShortestPiece; size <= kLongestPiece && size < length; ++size) {
      for (std::size_t first = 0; first + size <= length; ++first) {
        piece.assign(first > 0 ? 1 : 0, kRestOfWord);
        piece.append(letters, starts[first], starts[first + size] - starts[first]);
        if (first + size < length) piece += kRestOfWord;
        visit(piece);
      }
    }
  }
}

}  // namespace

bool is_whole_word(std::string_view term) {
  return term.find(kRestOfWord) == std::string_view::npos;
}

void learn_terms(const RowSet& table, Column& column) {
  std::size_t filled = 0, bytes = 0;
  column.cells.for_each([&](Index, std::string_view cell) {
    if (table.missing.among_text(cell)) return;
    ++filled;
    bytes += cell.size();
  });
  column.has_empty = filled < static_cast<std::size_t>(table.rows());
  const bool with_pieces = table.takes_wide_columns && bytes <= kMaxStudiedTextBytes &&
                           bytes <= kMaxMeanBytesForPieces * filled;

  struct Uses {
    Index rows = 0, last_row = -1;
  };
  tsl::robin_map<std::string, Uses> uses;
  Index studied = 0;
  column.cells.for_each([&](Index row, std::string_view cell) {
    if (table.missing.among_text(cell)) return;
    if (bytes > kMaxStudiedTextBytes && draw_of(cell, 0) % bytes >= kMaxStudiedTextBytes) return;
    ++studied;
    for_each_term(cell, with_pieces, [&](const std::string& term) {
      Uses& own = uses[term];
      own.rows += std::exchange(own.last_row, row) != row ? 1 : 0;
    });
  });

  std::vector<std::pair<Index, std::string>> ranked;
  for (const auto& [term, own] : uses) {
    if (own.rows > 1 && own.rows < studied) ranked.emplace_back(-own.rows, term);
  }
  std::ranges::sort(ranked);
  ranked.resize(std::min(ranked.size(), table.takes_wide_columns ? kMaxTerms : kMaxEdgeTerms));
  for (auto& [rows, term] : ranked) {
    column.categories.push_back(std::move(term));
    // In hundredths, which are short in JSON and the same on every machine.
    column.rarities.push_back(
        static_cast<int>(std::lround(100 * (1 + std::log(static_cast<double>(studied) / -rows)))));
  }
  if (ranked.empty()) column.leave_out_text("names or free text");
}

Features weigh_terms(const RowSet& table, const Column& column) {
  const auto count = static_cast<Index>(column.categories.size());
  tsl::robin_map<std::string, Index> places;
  for (Index at = 0; at < count; ++at) places.emplace(column.categories[at], at);
  const bool with_pieces = !std::ranges::all_of(column.categories, is_whole_word);

  Features terms = empty_matrix(count + (column.has_empty ? 1 : 0), /*sparse=*/true);
  std::vector<Index> found;
  std::vector<std::pair<Index, double>> weights;
  column.cells.for_each([&](Index, std::string_view cell) {
    const bool missing = table.missing.among_text(cell);
    found.clear();
    for_each_term(missing ? "" : cell, with_pieces, [&](const std::string& term) {
      if (const auto place = places.find(term); place != places.end())
        found.push_back(place->second);
    });
    std::ranges::sort(found);
    weights.clear();
    double squares = 0;
    for (auto first = found.begin(), end = first; first != found.end(); first = end) {
      end = std::upper_bound(first, found.end(), *first);
      const double weight = (1 + std::log(end - first)) * column.rarities[*first];
      weights.emplace_back(*first, weight);
      squares += weight * weight;
    }
    for (const auto& [place, weight] : weights)
      append_entry(place, static_cast<float>(weight / std::sqrt(squares)), terms);
    if (missing && column.has_empty) append_entry(count, 1, terms);
    end_row(terms);
  });
  return terms;
}

void leave_out_spelled_roles(RowSet& table, const Names& ids, const Names& classes) {
  std::set<std::string> class_words;
  std::size_t longest_class = 0;
  for (const std::string& name : classes) {
    if (parse_number(name)) continue;
    const std::vector<Word> words = words_in(name);
    for (const Word& word : words) class_words.insert(word.text);
    longest_class = std::max(longest_class, words.size());
  }
  // What is left of a cell without its id, a part of the split, one class and one number.
  const auto pattern_of = [&](Index row, std::string_view cell) {
    const std::vector<Word> of_id = words_in(ids.empty() ? "" : ids[row]);
    std::string pattern;
    std::size_t of_class = 0, numbers = 0;
    for (const Word& word : words_in(cell)) {
      if (std::ranges::count(of_id, word.text, &Word::text) > 0 || part_named(word.text)) continue;
      if (class_words.contains(word.text) && of_class++ < longest_class) continue;
      if (!parse_integer(word.text) || numbers++ > 0) pattern.append(word.text).push_back(' ');
    }
    return pattern;
  };
  for (Column& column : table.columns) {
    if (!may_be_idle(column) || column.role != Role::text) continue;
    tsl::robin_map<std::string, Index> patterns;
    Index filled = 0, commonest = 0;
    const double most_others = (1 - kMinPatternShare) * table.rows();
    const bool alike = column.cells.all_of([&](Index row, std::string_view cell) {
      if (table.missing.among_text(cell)) return true;
      commonest = std::max(commonest, ++patterns[pattern_of(row, cell)]);
      ++filled;
      return static_cast<double>(patterns.size()) <= 1 + most_others;
    });
    if (alike && commonest >= kMinPatternShare * filled)
      column.leave_out_text("it only spells the id, the split or the label");
  }
}

}  // namespace cugat
