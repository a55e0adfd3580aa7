// The words of free text, in any script.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cugat {

struct Word {
  std::string text;     ///< With its case folded, in Unicode's form NFKC.
  bool spelled = true;  ///< Whether it is all letters of a script that puts blanks between words.
};

/// A word is a run of letters and digits, or one symbol such as an emoji. Of Chinese, Japanese,
/// Korean, Thai and their like, it is each character and each two neighbours. Text that is not
/// UTF-8 has none.
std::vector<Word> words_in(std::string_view prose);

}  // namespace cugat
