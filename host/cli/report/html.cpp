#include "host/cli/report/html.h"

#include "host/cli/wording.h"

namespace cugat::cli {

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

Html svg(double width, double height, std::string_view description, const Html& body) {
  return html(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg>)", width, height,
              description, body);
}

Html legend_entry(std::string_view colour, std::string_view meaning) {
  return html(R"(<span class="key"><i style="background:{}"></i>{}</span> )", colour, meaning);
}

std::string shorten(std::string_view value, std::size_t characters) {
  std::size_t seen = 0, cut = 0;
  for (std::size_t byte = 0; byte < value.size(); ++byte) {
    const bool continues_a_character = (value[byte] & 0xC0) == 0x80;
    if (continues_a_character) continue;
    if (++seen == characters) cut = byte;
    if (seen > characters) return std::string(value.substr(0, cut)) + "…";
  }
  return std::string(value);
}

}  // namespace cugat::cli
