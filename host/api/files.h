// Checks on a command's files, made before any work is done.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "host/config/option.h"

namespace cugat {

struct NamedFile {
  std::string flag;
  std::filesystem::path path;  ///< Empty if the flag was not given.
};

/// True also through links, and for a file that is yet to be made.
bool same_file(const std::filesystem::path& first, const std::filesystem::path& second);

/// Throws Error if an output cannot be written, or is also an input, a part of the data or another
/// output. Returns whether one of them is standard output, which --json forbids.
bool check_files(const Settings& settings, std::vector<NamedFile> inputs,
                 const std::vector<NamedFile>& outputs);

}  // namespace cugat
