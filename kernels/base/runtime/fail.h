#pragma once

#include <sstream>
#include <string>

#include "cugat/error.h"

namespace cugat {

/// The arguments, printed one after another.
template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream stream;
  (stream << ... << parts);
  return stream.str();
}

template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  throw Error(text(parts...));
}

}  // namespace cugat
