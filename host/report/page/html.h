// Markup as a type of its own, so that text cannot reach the page unescaped.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace cugat {

/// Where names are cut: those of classes, and those that head a row.
inline constexpr std::size_t kNameCharacters = 22, kLongNameCharacters = 28;

struct Html {
  std::string markup;

  Html& operator+=(const Html& more) {
    markup += more.markup;
    return *this;
  }
};

/// Safe between tags and within a quoted attribute.
std::string escape(std::string_view value);

template <class T>
using Embedded = std::conditional_t<std::is_arithmetic_v<T>, T, std::string>;

template <class T>
Embedded<T> embed(const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else if constexpr (std::is_same_v<T, Html>) {
    return value.markup;
  } else {
    return escape(value);
  }
}

/// As fmt::format, but it escapes each argument that is not itself Html.
template <class... Parts>
Html html(fmt::format_string<Embedded<Parts>...> pattern, const Parts&... parts) {
  return {fmt::format(pattern, embed(parts)...)};
}

/// A titled box on the page, with a line on how to read it.
Html card(std::string_view title, std::string_view caption, const Html& body);

/// A card that holds a table. `head` names its columns, or is empty.
Html table_card(std::string_view title, std::string_view caption,
                const std::vector<std::string>& head, const Html& rows);

/// A row's heading, which shows the whole of a long name on hovering.
Html name_cell(std::string_view name);

/// A cell with `value` beside a bar, whose length is `share` of the longest.
Html bar_cell(double share, std::string_view value);

/// A dot of a CSS colour and what it stands for.
Html legend_entry(std::string_view colour, std::string_view meaning);

/// At most `characters` of `value`, ending in an ellipsis if some were cut.
std::string shorten(std::string_view value, std::size_t characters);

/// Shortens names that are shown together. If some are too long, a start that all share goes first.
std::vector<std::string> shorten(std::vector<std::string> names, std::size_t characters);

}  // namespace cugat
