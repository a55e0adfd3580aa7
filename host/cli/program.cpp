#include <csignal>
#include <iostream>
#include <new>

#include "host/cli/arguments.h"
#include "host/cli/commands.h"
#include "host/cli/interrupt.h"
#include "kernels/base/runtime/fail.h"

namespace cugat::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;
constexpr int kSignalBase = 128;

}  // namespace

int run_program(int argc, const char* const* argv, const std::string& version) {
  // A closed pipe or a file size limit becomes a failed write, which can be reported and undone.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  Terminal console;
  try {
    std::visit([&](const auto& command) { run(command, console); },
               parse_arguments(argc, argv, "cugat " + version));
    if (!std::cout.flush()) fail("cannot write to standard output");
    return caught_signal() == 0 ? 0 : kSignalBase + caught_signal();
  } catch (const UsageError& error) {
    console.error(error.what());
    return kBadUsage;
  } catch (const std::bad_alloc&) {
    console.error("out of memory; try a smaller model, fewer --runs or fewer --hops");
  } catch (const std::exception& error) {
    console.error(error.what());
  }
  return kFailure;
}

}  // namespace cugat::cli
