#include <cstdio>

#include "bench/native/cache_model.h"
#include "bench/native/numbering.h"
#include "bench/native/run.h"

int main(int count, char** arguments) try {
  using namespace cugat::bench;
  std::optional<Options> options = parse_options(count, arguments);
  if (!options) return 0;
#ifdef CUGAT_EMULATED  // Its times would mean nothing, and the usual graphs would take it hours.
  options->verify_only = true;
  if (options->data.empty()) options->data = {"powerlaw:24:100:20"};
#endif
  if (!options->export_folder.empty()) {
    Input input(options->data.front());
    export_arrays(input, options->export_folder);
    return 0;
  }
  if (options->cache_model) {
    print_cache_model(Rig(options->execution), options->data);
    return 0;
  }
  if (options->numbering) {
    if (options->verify_only)
      throw cugat::Error("--numbering only times, so it needs real hardware");
    print_numbering_times(Rig(options->execution), options->data);
    return 0;
  }
  return (options->tune ? tune(*options) : run_cases(Rig(options->execution), *options)) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "cugat-bench: %s\n", error.what());
  return 2;
}
