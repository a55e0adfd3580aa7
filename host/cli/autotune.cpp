#include "host/autotune/autotune.h"

#include "host/cli/commands.h"
#include "host/cli/json_output.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/variants.h"

namespace cugat::cli {
namespace {

Json finding_object(const autotune::Finding& finding) {
  Json object;
  object["name"] = finding.name;
  object["variants"] = variant_list(finding.tuning);
  object["verdict"] = autotune::verdict_name(finding.verdict);
  object["reason"] = finding.reason;
  object["speedups"] = Json::array();
  for (const auto& [workload, speedup] : finding.speedups) {
    Json& entry = object["speedups"].emplace_back();
    entry["workload"] = workload;
    entry["median"] = speedup.median;
    entry["low"] = speedup.low;
    entry["high"] = speedup.high;
    entry["plain_seconds"] = speedup.plain_seconds;
  }
  return object;
}

/// Empty if there is no GPU, or its variants are already settled.
std::optional<autotune::Gpu> untuned_gpu() {
  if (asked_tuning(std::nullopt)) return std::nullopt;
  try {
    autotune::Gpu gpu = autotune::find_gpu();
    return read_tuning_file(gpu.card) ? std::nullopt : std::optional(gpu);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

void run(const AutotuneCommand& command, Console& console) {
  const bool overridden = asked_tuning(std::nullopt).has_value();
  const std::optional<autotune::Gpu> gpu = command.if_needed ? untuned_gpu() : autotune::find_gpu();
  if (!gpu) {
    if (command.json) print(Json::object(), console);
    return;
  }
  const Card& card = gpu->card;
  const std::string file = autotune::writable_tuning_path(card).string();
  console.say("tuning", text(card_title(card), "; driver ", card.driver));
  if (card.emulated) console.say("note", "the emulated device is checked, and not timed");

  // With --json the lines are progress. Otherwise they are the result.
  const auto tell = [&](const char* topic, const std::string& line) {
    command.json ? console.say(topic, line) : console.result(topic, line);
  };
  autotune::Search search = autotune::usual_search(*gpu);
  if (command.time_limit) search.time_limit = *command.time_limit;
  search.on_start = [&](const std::string& name) { console.progress("trying " + name); };
  search.on_finding = [&](const autotune::Finding& each) { tell("variant", finding_line(each)); };
  const autotune::Choice choice = autotune::choose(card, search);
  autotune::store(card, choice.tuning);
  tell("chosen", variant_list(choice.tuning));
  tell("wrote", file);
  if (overridden) console.say("note", "while CUGAT_VARIANTS is set, it takes the file's place");
  if (!command.json) return;

  Json object;
  object["device_name"] = card.name;
  object["architecture"] = card.architecture;
  object["driver"] = card.driver;
  object["build"] = kKernelBuild;
  object["chosen"] = variant_list(choice.tuning);
  object["file"] = file;
  for (const autotune::Finding& each : choice.findings)
    object["findings"].push_back(finding_object(each));
  print(object, console);
}

}  // namespace cugat::cli
