// Writing a file so that a kill or a full disk leaves the earlier one whole.
#pragma once

#include <filesystem>
#include <functional>
#include <ostream>

namespace cugat {

/// Calls `write` on a temporary file beside `path`, flushes it to the disk and renames it over
/// `path`. Throws an Error that names the file and the cause.
void write_atomically(const std::filesystem::path& path,
                      const std::function<void(std::ostream&)>& write);

/// Throws the Error that writing `path` would, so that a long job can fail before it starts.
void check_writable(const std::filesystem::path& path);

}  // namespace cugat
