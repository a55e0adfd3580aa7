#include <csignal>
#include <iostream>
#include <new>

#include "host/cli/arguments.h"
#include "host/cli/commands.h"
#include "host/cli/interrupt.h"
#include "host/cli/terminal.h"
#include "kernels/base/runtime/fail.h"

namespace cugat::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;
constexpr int kSignalBase = 128;

void run(Invocation call, Terminal& terminal) {
  Request& request = call.request;
  request.on_event = [&](const Event& event) { return terminal.show(event); };
  Console console(request.on_event);
  if (!call.text.empty()) {
    std::cout << call.text;
  } else if (call.command == kTrain) {
    if (const std::string failure = fit(request).output_error; !failure.empty()) fail(failure);
  } else if (call.command == kPredict) {
    predict(request);
  } else if (call.command == kInfo) {
    run_info(request, console);
  } else if (call.command == kConvert) {
    run_convert(request, call.folder, console);
  } else {
    run_autotune(request, console);
  }
}

}  // namespace

int run_program(int argc, const char* const* argv, const std::string& version,
                std::shared_ptr<Featurizer> featurizer) {
  // A closed pipe or a file size limit becomes a failed write, which can be reported and undone.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  Terminal terminal;
  try {
    Invocation call = parse_arguments(argc, argv, "cugat " + version);
    call.request.load.featurizer = std::move(featurizer);
    run(std::move(call), terminal);
    if (!std::cout.flush()) fail("cannot write to standard output");
    return caught_signal() == 0 ? 0 : kSignalBase + caught_signal();
  } catch (const UsageError& error) {
    terminal.error(error.what());
    return kBadUsage;
  } catch (const std::bad_alloc&) {
    terminal.error("out of memory; try a smaller model, fewer --runs or fewer --hops");
  } catch (const std::exception& error) {
    terminal.error(error.what());
  }
  return kFailure;
}

}  // namespace cugat::cli
