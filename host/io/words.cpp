#include "host/io/words.h"

#include <utf8proc.h>
#include <cstdlib>
#include <memory>

#include "host/io/strings.h"

namespace cugat {
namespace {

enum class Glyph { gap, letter, digit, mark, symbol, unspaced };

const utf8proc_uint8_t* unsigned_bytes(std::string_view bytes) {
  return reinterpret_cast<const utf8proc_uint8_t*>(bytes.data());
}

std::string folded(std::string_view prose) {
  if (is_ascii(prose)) return lower(prose);
  constexpr int kFolding =
      UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE;
  utf8proc_uint8_t* bytes = nullptr;
  const utf8proc_ssize_t size = utf8proc_map(unsigned_bytes(prose), std::ssize(prose), &bytes,
                                             static_cast<utf8proc_option_t>(kFolding));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(bytes, std::free);
  return size < 0 ? std::string() : std::string(bytes, bytes + size);
}

/// The wide scripts of East Asia; Thai and Lao; Burmese; Khmer.
bool is_unspaced(utf8proc_int32_t code) {
  return utf8proc_charwidth(code) == 2 || (code >= 0x0E00 && code < 0x0F00) ||
         (code >= 0x1000 && code < 0x10A0) || (code >= 0x1780 && code < 0x1800);
}

Glyph glyph_of(utf8proc_int32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  if (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO)
    return is_unspaced(code) ? Glyph::unspaced : Glyph::letter;
  if (category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME) return Glyph::mark;
  if (category >= UTF8PROC_CATEGORY_ND && category <= UTF8PROC_CATEGORY_NO) return Glyph::digit;
  return category == UTF8PROC_CATEGORY_SO ? Glyph::symbol : Glyph::gap;
}

}  // namespace

std::vector<Word> words_in(std::string_view prose) {
  const std::string whole = folded(prose);
  std::vector<Word> words;
  std::vector<std::size_t> followers;  // The unspaced characters that come right after another.
  Glyph last = Glyph::gap;
  for (std::string_view rest = whole; !rest.empty();) {
    utf8proc_int32_t code = 0;
    const auto size =
        static_cast<std::size_t>(utf8proc_iterate(unsigned_bytes(rest), std::ssize(rest), &code));
    const std::string_view character = rest.substr(0, size);
    rest.remove_prefix(size);
    const Glyph glyph = glyph_of(code);
    if (glyph == Glyph::mark) {
      if (last != Glyph::gap) words.back().text += character;
      continue;
    }
    const auto runs = [](Glyph each) { return each == Glyph::letter || each == Glyph::digit; };
    if (glyph == Glyph::unspaced && last == glyph) followers.push_back(words.size());
    if (glyph != Glyph::gap) {
      if (!runs(glyph) || !runs(last)) words.emplace_back();
      words.back().text += character;
      words.back().spelled &= glyph == Glyph::letter;
    }
    last = glyph;
  }
  for (const std::size_t at : followers)
    words.push_back({words[at - 1].text + words[at].text, false});
  return words;
}

}  // namespace cugat
