#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace cugat {

/// The body at `url`. `on_progress` gets the bytes received and the total, or 0 if that is not
/// known. An Error gives the cause alone.
std::string download(const std::string& url,
                     const std::function<void(std::int64_t, std::int64_t)>& on_progress);

/// The digest in lower-case hexadecimal.
std::string sha256(std::string_view bytes);

}  // namespace cugat
