#include "host/cli/arguments.h"

#include <CLI/CLI.hpp>

#include "host/config/given_options.h"

namespace cugat::cli {
namespace {

/// Each use of a flag is added to `given` as it comes, so that the last one holds.
void add_option(CLI::App& command, const Option& option, Options& given) {
  const auto add = [&](const std::string& name, const std::string& help) {
    const bool is_switch = option.type.placeholder.empty();
    const auto take = [&given, name, is_switch](const CLI::results_t& words) {
      for (const std::string& word : words) given.emplace_back(name, is_switch ? "true" : word);
      return true;
    };
    CLI::Option* flag = command.add_option(flag_of(name), take, help)->group(option.heading);
    is_switch ? flag->expected(0)->disable_flag_override()->trigger_on_parse()
              : flag->take_all()->option_text(option.type.placeholder);
  };
  const std::string usual = option.usual(), off = option.off_name();
  const std::string help = option.help + (usual.empty() ? "" : " [" + usual + ']');
  const bool has_own_flag = off.empty() || option.type.turns_on;
  if (has_own_flag) add(option.name, help);
  if (!off.empty()) add(off, has_own_flag ? "The opposite" : help);
}

/// What the user may have meant by a word that the command has no place for.
std::string advice(const CLI::App& app, const CLI::App& command, const std::string& word) {
  const std::string flag = word.substr(0, word.find('='));
  if (!flag.starts_with('-')) {
    if (command.get_name() == "autotune") return "autotune makes its own data";
    return parse_number(word) ? "a list takes commas, as in 8,1"
                              : "DATA is one name or path; two tables take --nodes and --edges";
  }
  if (command.get_option_no_throw(flag) != nullptr) return "options follow the command";
  if (flag == "--model" && command.get_name() == "train") {
    return "train writes a model with --save, and starts from one with --init";
  }
  for (const CLI::App* other : app.get_subcommands(nullptr)) {
    if (other->get_option_no_throw(flag) != nullptr) return "it is for cugat " + other->get_name();
  }
  return text("see cugat ", command.get_name(), " --help");
}

void refuse_leftovers(const CLI::App& app) {
  const std::vector<std::string> words = app.remaining(true);
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  if (chosen.empty()) {
    throw UsageError(text("expected the command train, predict, info, convert or autotune",
                          words.empty() ? "" : ", not " + quote(words[0]), "; see cugat --help"));
  }
  for (const std::string& word : words) {
    if (word == "--") continue;
    throw UsageError(text(word.starts_with('-') ? "unexpected option " : "unexpected argument ",
                          quote(word), ": ", advice(app, *chosen[0], word)));
  }
}

/// What only the command line has: a default of standard output, and a folder that may stand alone.
void complete(Invocation& call, const GivenOptions& given) {
  if ((given.has("pairs") || given.has("top")) && !given.has("output"))
    call.request.options.emplace_back("output", "-");
  if (call.command != kConvert) return;
  if (call.folder.empty() && given.has("edges")) call.folder = std::exchange(call.request.data, "");
  if (call.folder.empty()) throw UsageError("FOLDER is missing: cugat convert DATA FOLDER");
}

}  // namespace

Invocation parse_arguments(int argc, const char* const* argv, const std::string& version) {
  CLI::App app("Graph Attention Networks, on an NVIDIA GPU or the CPU.", "cugat");
  app.set_version_flag("--version", version, "Print the version and exit");
  app.get_formatter()->column_width(42);
  app.allow_extras()->require_subcommand(0, 1);
  app.footer("Try: cugat train cora --report cora.html\nEach command has its own --help.");

  Invocation call;
  const auto add_command = [&](Command command, const char* name, const char* help) {
    CLI::App& parser = *app.add_subcommand(name, help)->footer("")->callback([&call, command] {
      call.command = command;
    });
    if (command != kAutotune)
      parser
          .add_option("DATA", call.request.data,
                      "cora, citeseer, pubmed, synthetic, a file or a folder")
          ->option_text(" ");
    if (command == kConvert)
      parser.add_option("FOLDER", call.folder, "Where to write it")->option_text(" ");
    for (const Option& option : all_options()) {
      if (option.is_for(command)) add_option(parser, option, call.request.options);
    }
  };
  add_command(kTrain, "train", "Train a model and test it");
  add_command(kPredict, "predict", "Apply a saved model");
  add_command(kInfo, "info", "Describe a data set");
  add_command(kConvert, "convert", "Store a data set so that it opens at once");
  add_command(kAutotune, "autotune", "Choose the fastest kernels for this GPU");

  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForVersion&) {
    return {.text = version + '\n'};
  } catch (const CLI::CallForHelp&) {
    return {.text = app.help()};
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  if (argc > 1 && std::string_view(argv[1]) == "help") return {.text = app.help()};
  // A forgotten value takes the next flag's place, and that is the cause of the word left over.
  const GivenOptions given(call.command, call.request.options);
  refuse_leftovers(app);
  complete(call, given);
  return call;
}

}  // namespace cugat::cli
