// An option is declared once, in options.cpp. The flags, their checks, --help, the JSON's recipe, a
// checkpoint's settings, Python's keywords and the tables of docs/cli.md all follow from that.
#pragma once

#include <filesystem>
#include <optional>

#include "cugat/fit.h"
#include "host/config/values.h"

namespace cugat {

/// Everything that options set.
struct Settings {
  std::string data;
  LoadOptions load;
  TrainOptions train;  ///< `predict` and `info` read its execution too.

  std::string preset;
  bool tune = false;
  bool refit = false;
  bool all_splits = false;
  std::optional<bool> baselines, importances;
  std::filesystem::path init, save;

  std::filesystem::path model, output, logits, attention, embeddings, pooling_weights, pairs,
      top_for;
  int top = 0;
  std::optional<bool> all_edges;
  std::string explain;

  std::filesystem::path report;
  std::string report_id;  ///< The node or graph that the report draws.
  bool json = false;

  bool if_needed = false;
  std::optional<float> time_limit;
};

/// A set of commands is the sum of these.
enum Command : unsigned { kTrain = 1, kPredict = 2, kInfo = 4, kConvert = 8, kAutotune = 16 };

/// Where an option's value lies in the settings.
struct Field {
  std::function<Json(const Settings&)> get;
  std::function<void(Settings&, const Json&)> set;
};

enum class Architecture { either, general, paper };

/// Whether a step takes a bounded batch of sampled seeds or labelled graphs, or whole graphs.
enum class Batching { either, bounded, unsampled };

/// What a checkpoint does with an option.
enum class Stored { no, may_change, fixed };

/// Where an option applies. To give it elsewhere is an error, unless it is turned off.
struct Rules {
  const char* usual = nullptr;  ///< The default in words, if it is not the field's initial value.
  std::vector<Level> levels;    ///< Empty for all.
  Architecture architecture = Architecture::either;
  Batching batching = Batching::either;
  const char* needs = nullptr;  ///< Another option.
  const char* advice = "";      ///< For the error about the level.
  bool of_model = false;        ///< A model that training starts from decides it.
  // Unset, these two are those of the section. With no command, only C++ and presets set it.
  std::optional<unsigned> commands;
  std::optional<Stored> stored;
};

struct Option {
  std::string name;  ///< As Python spells it.
  ValueType type;
  Field field;
  const char* help;
  Rules rules;
  // From its section.
  const char* heading = "";
  bool of_recipe = false;

  bool is_for(Command command) const { return (*rules.commands & command) != 0; }
  bool suits(Level level) const;
  bool suits(const Recipe& recipe) const;
  /// The name that turns a switch off, or empty.
  std::string off_name() const { return type.off_prefix != nullptr ? type.off_prefix + name : ""; }
  /// Its default, for people; empty if there is nothing to say.
  std::string usual() const;
  /// Such as "--lr 0.01" or "--no-residual".
  std::string flag_with(const Json& value) const;
};

/// In the order in which they are applied and listed.
const std::vector<Option>& all_options();

/// "--split-seed" for "split_seed".
std::string flag_of(std::string name);

/// The values of those of train's options that `chosen` takes, and that suit the recipe's model.
Json values_of(const TrainOptions& options, Level level,
               const std::function<bool(const Option&)>& chosen);

/// The reverse of `values_of`. An option that `values` lacks stays as it is.
void set_values(const Json& values, TrainOptions& options);

/// Throws Error for a number that its option does not take.
void check_ranges(const TrainOptions& options, Level level);

/// The table itself, for the scripts that write Python's keywords and the docs.
Json describe_options();

}  // namespace cugat
