#pragma once

#include <CLI/CLI.hpp>
#include <utility>

#include "host/cli/arguments.h"
#include "host/cli/values.h"

namespace cugat::cli {

/// Adds flags to a command, under one heading of its help.
class Group {
 public:
  Group(CLI::App& command, std::string heading) : command_(command), heading_(std::move(heading)) {}

  /// Gives `take` each value of the flag.
  template <class T, class Take>
  CLI::Option* each(const std::string& flag, const Value<T>& value, const std::string& help,
                    Take take) const {
    return add(flag, value.placeholder, help, [take, flag, value](const std::string& word) {
      const std::optional<T> read = value.read(word);
      if (!read) throw UsageError(text(flag, " needs ", value.expected, ", not ", quote(word)));
      take(*read);
    });
  }

  template <class Target, class T>
  CLI::Option* option(const std::string& flag, Target& target, const Value<T>& value,
                      const std::string& help) const {
    return each(flag, value, help, [&target](const T& read) { target = read; });
  }

  void names(const std::string& flag, std::vector<std::string>& target,
             const std::string& help) const {
    add(flag, "NAME,...", help, [&target, flag](const std::string& word) {
      const std::vector<std::string_view> pieces = split(word, ",");
      if (pieces.empty() || word.starts_with("--")) {
        throw UsageError(text(flag, " needs a name, not ", quote(word)));
      }
      target.insert(target.end(), pieces.begin(), pieces.end());
    });
  }

  template <class Target>
  void flag(const std::string& flag, Target& target, const std::string& help,
            bool value = true) const {
    const auto set = [&target, value](const CLI::results_t&) {
      target = value;
      return true;
    };
    command_.add_option(flag, set, help)
        ->expected(0)
        ->disable_flag_override()
        ->trigger_on_parse()
        ->group(heading_);
  }

 private:
  /// `take` sees each use of the flag in turn, so the last one holds.
  CLI::Option* add(const std::string& flag, const std::string& placeholder, const std::string& help,
                   const std::function<void(const std::string&)>& take) const {
    const auto take_all = [take](const CLI::results_t& words) {
      for (const std::string& word : words) take(word);
      return true;
    };
    return command_.add_option(flag, take_all, help)
        ->take_all()
        ->option_text(placeholder)
        ->group(heading_);
  }

  CLI::App& command_;
  std::string heading_;
};

}  // namespace cugat::cli
