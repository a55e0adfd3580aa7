#include "host/report/page/html.h"

#include <algorithm>

#include "host/report/console.h"

namespace cugat {
namespace {

bool continues_a_character(char byte) { return (byte & 0xC0) == 0x80; }

}  // namespace

std::string escape(std::string_view value) {
  std::string escaped;
  for (const char character : printable(value)) {
    if (std::string_view("<>&\"'").find(character) == std::string_view::npos) {
      escaped += character;
    } else {
      escaped += fmt::format("&#{};", static_cast<int>(character));
    }
  }
  return escaped;
}

Html card(std::string_view title, std::string_view caption, const Html& body) {
  return html("<section><h2>{}</h2><p>{}</p>{}</section>\n", title, caption, body);
}

Html table_card(std::string_view title, std::string_view caption,
                const std::vector<std::string>& head, const Html& rows) {
  Html names;
  for (const std::string& name : head) names += html("<th>{}</th>", name);
  return card(title, caption,
              html("<table>{}<tbody>{}</tbody></table>",
                   head.empty() ? Html{} : html("<thead><tr>{}</tr></thead>", names), rows));
}

Html name_cell(std::string_view name) {
  return html(R"(<th title="{}">{}</th>)", name, shorten(name, kLongNameCharacters));
}

Html bar_cell(double share, std::string_view value) {
  return html(R"(<td class="bar" style="--share:{:.3f}">{}</td>)", share, value);
}

Html legend_entry(std::string_view colour, std::string_view meaning) {
  return html(R"(<span class="key"><i style="background:{}"></i>{}</span> )", colour, meaning);
}

std::string shorten(std::string_view value, std::size_t characters) {
  std::size_t seen = 0, cut = 0;
  for (std::size_t byte = 0; byte < value.size(); ++byte) {
    if (continues_a_character(value[byte])) continue;
    if (++seen == characters) cut = byte;
    if (seen > characters) return std::string(value.substr(0, cut)) + "…";
  }
  return std::string(value);
}

std::vector<std::string> shorten(std::vector<std::string> names, std::size_t characters) {
  const auto fits = [&](const std::string& name) { return shorten(name, characters) == name; };
  if (std::ranges::all_of(names, fits)) return names;
  const auto [first, last] = std::ranges::minmax(names);
  auto shared = std::ranges::mismatch(first, last).in1 - first.begin();
  while (shared > 0 && continues_a_character(first[shared])) --shared;
  const bool worth_cutting = shared > 2 && first != last;
  for (std::string& name : names) {
    name = shorten(worth_cutting ? "…" + name.substr(shared) : name, characters);
  }
  return names;
}

}  // namespace cugat
