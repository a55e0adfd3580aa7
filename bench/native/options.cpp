#include "bench/native/options.h"

#include <CLI/CLI.hpp>

#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/variants.h"

namespace cugat::bench {

std::optional<Options> parse_options(int count, char** arguments) {
  Options options;
  std::string device = "auto";
  std::string filter;
  CLI::App app("Verifies cugat's kernels and training, then times them.", "cugat-bench");
  app.add_option("DATA", options.data,
                 "What cugat train takes; pubmed-shape, arxiv-shape, reddit-shape or "
                 "products-shape; or powerlaw:NODES:EDGES:LONGEST_ROW. These may go on with "
                 "-communities or -band, and then -shuffled");
  auto* filtered = app.add_option("--filter", filter, "Of all cases, those whose name matches")
                       ->type_name("REGEX");
  auto* all = app.add_flag("--all", options.all, "Every case, not the one-minute selection");
  auto* list = app.add_flag("--list", options.list, "Print the cases' names");
  app.add_flag("--verify", options.verify_only, "Verify the cases, and time none");
  app.add_flag("--tune", options.tune, "As cugat autotune, with a longer sweep of launch shapes")
      ->excludes(filtered, all, list);
  app.add_option("--device", device, "Where to run [auto]")
      ->check(CLI::IsMember({"auto", "cuda", "cpu"}));
  app.add_option("--threads", options.execution.threads, "CPU threads [all]");
  auto* sampled =
      app.add_option("--sample-time", options.sample_seconds, "Least length of a sample [0.02]")
          ->type_name("SECONDS");
  auto* limited = app.add_option("--time-limit", options.time_limit,
                                 "Start no case after this long [50 if none is chosen]")
                      ->type_name("SECONDS");
  app.add_flag("--json", options.json, "Print one JSON object; the table goes to standard error");
  app.add_option("--output", options.output, "Write that object here, anew after each case")
      ->type_name("FILE");
  app.add_option("--export", options.export_folder, "Write one DATA as raw arrays, for peers")
      ->type_name("FOLDER");
  app.add_flag("--cache-model", options.cache_model, "Replay each DATA through a model of L2")
      ->needs("DATA");
  app.add_flag("--numbering", options.numbering, "Time an epoch on each DATA, renumbered and not")
      ->needs("DATA");
  try {
    app.parse(count, arguments);
  } catch (const CLI::Success& help) {
    app.exit(help);
    return std::nullopt;
  }

  if (!(options.sample_seconds > 0 && options.sample_seconds <= 60)) {
    fail("--sample-time must be above 0 and at most 60, not ", options.sample_seconds);
  }
  if (!(options.time_limit > 0)) fail("--time-limit must be above 0, not ", options.time_limit);
  if (!options.export_folder.empty() && options.data.size() != 1) {
    fail("--export takes one DATA, not ", options.data.size());
  }
  if (options.tune && sampled->count() == 0) options.sample_seconds = 0.002;  // It takes thousands.
  const bool plain =
      !options.all && !options.tune && filtered->count() == 0 && options.data.empty();
  if (plain && limited->count() == 0) options.time_limit = 50;
  asked_tuning(std::nullopt);  // A mistake in the list is no reason to turn to the CPU.
  if (filtered->count() > 0) options.filter = filter;
  if (device != "auto") options.execution.device = device == "cpu" ? Device::cpu : Device::cuda;
  return options;
}

}  // namespace cugat::bench
