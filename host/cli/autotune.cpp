#include "host/autotune/autotune.h"

#include "host/cli/commands.h"
#include "host/report/json_output.h"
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

void run_autotune(const Request& request, Console& console) {
  const Settings settings = GivenOptions(kAutotune, request.options).over(Settings{});
  const bool overridden = asked_tuning(std::nullopt).has_value();
  const std::optional<autotune::Gpu> gpu =
      settings.if_needed ? untuned_gpu() : autotune::find_gpu();
  if (!gpu) {
    if (settings.json) console.json("{}");
    return;
  }
  const Card& card = gpu->card;
  const std::string file = autotune::writable_tuning_path(card).string();
  console.say("tuning", text(card_title(card), "; driver ", card.driver));
  if (card.emulated) console.say("note", "the emulated device is checked, and not timed");

  // With --json the lines are progress. Otherwise they are the result.
  const auto tell = [&](const char* topic, const std::string& line) {
    settings.json ? console.say(topic, line) : console.result(topic, line);
  };
  autotune::Search search = autotune::usual_search(*gpu);
  if (settings.time_limit) search.time_limit = *settings.time_limit;
  search.on_start = [&](const std::string& name) { console.progress("trying " + name); };
  search.on_finding = [&](const autotune::Finding& each) { tell("variant", finding_line(each)); };
  const autotune::Choice choice = autotune::choose(card, search);
  autotune::store(card, choice.tuning);
  tell("chosen", variant_list(choice.tuning));
  tell("wrote", file);
  if (overridden) console.say("note", "while CUGAT_VARIANTS is set, it takes the file's place");
  if (!settings.json) return;

  Json object;
  object["device_name"] = card.name;
  object["architecture"] = card.architecture;
  object["driver"] = card.driver;
  object["build"] = kKernelBuild;
  object["chosen"] = variant_list(choice.tuning);
  object["file"] = file;
  for (const autotune::Finding& each : choice.findings)
    object["findings"].push_back(finding_object(each));
  console.json(one_line(object));
}

}  // namespace cugat::cli
