// The options that a user gave to one command. Each method throws UsageError for an option that is
// wrong or cannot apply: none is passed over.
#pragma once

#include "host/config/option.h"

namespace cugat {

class GivenOptions {
 public:
  GivenOptions(Command command, const Options& options);

  /// Null if it was not given.
  const Json& operator[](const std::string& name) const { return values_.at(name); }
  bool has(const std::string& name) const { return !(*this)[name].is_null(); }
  /// The flag of the first given option that only this model has, or empty.
  std::string flag_for(Architecture architecture) const;

  /// Lays all but the recipe's options over `settings`.
  Settings over(Settings settings) const;
  /// Lays the recipe's options over `recipe`.
  Recipe over(Recipe recipe) const;

  /// `subject` is what has the level, with its verb.
  void check_level(Level level, const char* subject = "this task predicts") const;
  /// `recipe` is the one that they gave.
  void check_batching(const Recipe& recipe, Level level) const;

 private:
  void take(const std::string& name, const std::string& word);
  void check_together() const;

  Command command_;
  Json values_;                       ///< With a key for every option.
  std::vector<const Option*> given_;  ///< In the table's order.
};

/// Whether a value asks for nothing, so that it suits any task and any model.
bool is_off(const Json& value);

}  // namespace cugat
