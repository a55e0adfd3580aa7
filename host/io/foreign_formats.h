// Formats that cugat does not read, but can name.
#pragma once

#include <string_view>

namespace cugat {

/// Throws Error, with the format's name and a way to convert it, if a file that starts with
/// `bytes` has one of these formats.
void refuse_foreign_format(std::string_view bytes);

/// `extension` is in lower case, such as ".xlsx".
bool is_foreign_extension(std::string_view extension);

}  // namespace cugat
