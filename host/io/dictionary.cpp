// The dictionary with which NetworkX ends a line of an edge list, such as {'weight': 0.5}.
#include "host/io/strings.h"
#include "host/io/table.h"

namespace cugat {
namespace {

/// The position of the first `mark` outside quotes and brackets, or the end. Unset if a quote or a
/// bracket is left open.
std::optional<std::size_t> find_outermost(std::string_view literal, char mark) {
  int depth = 0;
  char open_quote = 0;
  for (std::size_t at = 0; at < literal.size(); ++at) {
    const char next = literal[at];
    if (open_quote != 0) {
      if (next == '\\') ++at;
      if (next == open_quote) open_quote = 0;
    } else if (next == mark && depth == 0) {
      return at;
    } else if (next == '\'' || next == '"') {
      open_quote = next;
    } else if (next == '(' || next == '[' || next == '{') {
      ++depth;
    } else if (next == ')' || next == ']' || next == '}') {
      --depth;
    }
  }
  return depth == 0 && open_quote == 0 ? std::optional(literal.size()) : std::nullopt;
}

/// NumPy's scalars print as np.float64(0.5) or np.True_.
std::string_view plain_literal(std::string_view literal) {
  literal = trim(literal);
  if (literal == "None" || literal == "null") return {};
  if (literal == "np.True_" || literal == "np.False_") return literal.substr(3, literal.size() - 4);
  const std::size_t bracket = literal.find('(');
  if (literal.starts_with("np.") && literal.ends_with(')') && bracket != std::string_view::npos) {
    literal = literal.substr(bracket + 1, literal.size() - bracket - 2);
  }
  const bool quoted = literal.size() >= 2 && literal.front() == literal.back() &&
                      (literal.front() == '\'' || literal.front() == '"');
  return quoted ? trim(literal.substr(1, literal.size() - 2)) : literal;
}

}  // namespace

std::optional<DictionaryEntries> split_dictionary(std::string_view dictionary) {
  if (!dictionary.starts_with('{') || !dictionary.ends_with('}')) return std::nullopt;
  DictionaryEntries entries;
  std::string_view rest = trim(dictionary.substr(1, dictionary.size() - 2));
  while (!rest.empty()) {
    const std::optional<std::size_t> comma = find_outermost(rest, ',');
    if (!comma) return std::nullopt;
    const std::string_view entry = rest.substr(0, *comma);
    const std::size_t colon = find_outermost(entry, ':').value_or(entry.size());
    if (colon == entry.size()) return std::nullopt;
    entries.emplace_back(plain_literal(entry.substr(0, colon)),
                         plain_literal(entry.substr(colon + 1)));
    rest = trim(rest.substr(std::min(*comma + 1, rest.size())));
  }
  return entries;
}

}  // namespace cugat
