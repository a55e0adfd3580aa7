#include "host/config/option.h"

#include <algorithm>

namespace cugat {

std::string flag_of(std::string name) {
  std::ranges::replace(name, '_', '-');
  return "--" + name;
}

bool Option::suits(Level level) const {
  return rules.levels.empty() || std::ranges::count(rules.levels, level) > 0;
}

bool Option::suits(const Recipe& recipe) const {
  return rules.architecture != (recipe.blocks ? Architecture::paper : Architecture::general);
}

std::string Option::usual() const {
  if (rules.usual != nullptr) return rules.usual;
  Settings initial;
  if (rules.architecture == Architecture::general) initial.train.recipe.blocks.emplace();
  const Json value = field.get(initial);
  return value.is_number() || value.is_string() ? spell(value) : "";
}

std::string Option::flag_with(const Json& value) const {
  if (!value.is_boolean()) return text(flag_of(name), ' ', spell(value));
  return flag_of(value == true ? name : off_name().empty() ? "no_" + name : off_name());
}

Json values_of(const TrainOptions& options, Level level,
               const std::function<bool(const Option&)>& chosen) {
  const Settings settings{.load = {.level = level}, .train = options};
  Json values = Json::object();
  for (const Option& option : all_options()) {
    if ((*option.rules.commands == 0 || option.is_for(kTrain)) && option.suits(options.recipe) &&
        chosen(option)) {
      if (Json value = option.field.get(settings); !value.is_null())
        values[option.name] = std::move(value);
    }
  }
  return values;
}

void set_values(const Json& values, TrainOptions& options) {
  Settings settings{.train = std::move(options)};
  for (const Option& option : all_options()) {
    if (option.rules.stored != Stored::no && values.contains(option.name) &&
        option.suits(settings.train.recipe))
      option.field.set(settings, values[option.name]);
  }
  options = std::move(settings.train);
}

void check_ranges(const TrainOptions& options, Level level) {
  const Settings settings{.load = {.level = level}, .train = options};
  Settings initial;
  if (options.recipe.blocks) initial.train.recipe.blocks.emplace();
  for (const Option& option : all_options()) {
    if (!option.is_for(kTrain) || !option.suits(options.recipe)) continue;
    const Json value = option.field.get(settings);
    // Only a seed is unsigned, and any will do.
    const bool has_range = (value.is_number() && !value.is_number_unsigned()) || value.is_array();
    const bool is_initial = value == option.field.get(initial);  // Unlike !=, this minds a NaN.
    if (has_range && !is_initial && option.type.parse(spell(value)).is_null())
      fail(flag_of(option.name), " needs ", option.type.expected, ", not ", spell(value));
  }
}

Json describe_options() {
  Json list = Json::array();
  for (const Option& option : all_options()) {
    Json levels = Json::array();
    for (const Level level : option.rules.levels) levels.push_back(name_of(level));
    list.push_back({{"name", option.name},
                    {"placeholder", option.type.placeholder},
                    {"python", option.type.python},
                    {"turns_on", option.type.turns_on},
                    {"off_name", option.off_name()},
                    {"help", option.help},
                    {"usual", option.usual()},
                    {"heading", option.heading},
                    {"commands", *option.rules.commands},
                    {"levels", levels}});
  }
  return list;
}

}  // namespace cugat
