#include "bench/native/run.h"

#include <fmt/core.h>

#include <cstdlib>
#include <regex>

#include "kernels/base/runtime/fail.h"

namespace cugat::bench {
namespace {

Choice choose(const std::string& source, Selection selection) {
  return {std::make_shared<Input>(source), selection};
}

std::vector<Case> usual_cases(const Rig& rig, bool small) {
  const Choice cora = choose("cora", Selection::broad);
  const Choice citeseer = choose("citeseer", Selection::headline);
  const char* data = std::getenv("CUGAT_DATA");
  const std::filesystem::path folder = data != nullptr ? data : "data";
  const auto tolokers = folder / "npz/tolokers.npz";
  const bool real = std::filesystem::exists(tolokers);
  const Selection large = rig.on_gpu() ? Selection::headline : Selection::none;

  std::vector<Case> cases;
  add_training_cases(cases, rig, {cora, citeseer, choose("synthetic", Selection::headline)});
  cases.push_back(load_case(small));
  add_layer_cases(cases, rig,
                  {{cora.input, Selection::headline},
                   choose("pubmed-shape", real ? Selection::none : Selection::broad),
                   choose(tolokers, real ? Selection::broad : Selection::none),
                   choose("arxiv-shape", rig.on_gpu() ? Selection::broad : Selection::headline),
                   choose("products-shape", large),
                   choose("products-shape-communities", Selection::none),
                   choose("products-shape-communities-shuffled", Selection::none),
                   choose(folder / "../tasks/links/gowalla.csv.gz", Selection::none),
                   choose("reddit-shape", Selection::none)},
                  /*scaling=*/true);
  return cases;
}

std::vector<Case> cases_on(const Rig& rig, const std::vector<std::string>& sources) {
  std::vector<Choice> graphs;
  std::vector<Choice> labelled;
  for (const std::string& source : sources) {
    const Choice& choice = graphs.emplace_back(choose(source, Selection::broad));
    // This also makes data that was asked for, and cannot be read, an error.
    if (choice.input->has_dataset() && choice.input->dataset().outputs() > 0) {
      labelled.push_back(choice);
    }
  }
  std::vector<Case> cases;
  add_training_cases(cases, rig, labelled);
  for (const Choice& choice : labelled) cases.push_back(sampled_case(rig, choice.input));
  add_layer_cases(cases, rig, graphs, /*scaling=*/false);
  return cases;
}

std::regex compile(const std::string& filter) {
  try {
    return std::regex(filter);
  } catch (const std::regex_error&) {
    fail("--filter is not a regular expression: ", filter);
  }
}

std::vector<Case> select_cases(const Rig& rig, const Options& options) {
  std::vector<Case> cases =
      options.data.empty() ? usual_cases(rig, options.verify_only) : cases_on(rig, options.data);
  if (options.filter) {
    const std::regex filter = compile(*options.filter);
    std::erase_if(cases, [&](const Case& each) { return !std::regex_search(each.name, filter); });
    if (cases.empty()) fail("no case matches ", *options.filter, "; --all --list names them");
  } else if (!options.all) {
    std::erase_if(cases, [](const Case& each) { return !each.quick; });
  }
  cases.insert(cases.begin(), copy_case(rig, options.verify_only));
  return cases;
}

}  // namespace

Result run_case(const Rig& rig, const Options& options, const Case& chosen) {
  Result result{chosen.name, chosen.generated};
  try {
    const Trial trial = chosen.prepare();
    if (options.verify_only) {
      rehearse(rig, trial);
    } else {
      result.timing = measure(rig, trial, options.sample_seconds);
    }
    result.figures = trial;
    result.figures.action = nullptr;
  } catch (const std::exception& error) {
    result.status = dynamic_cast<const Skip*>(&error) != nullptr ? Status::skipped : Status::failed;
    result.reason = error.what();
  }
  return result;
}

bool run_cases(const Rig& rig, const Options& options) {
  const std::vector<Case> cases = select_cases(rig, options);
  if (options.list) {
    for (const Case& each : cases) fmt::print("{}\n", each.name);
    return true;
  }
  std::size_t name_width = 0;
  for (const Case& each : cases) name_width = std::max(name_width, each.name.size());
  Report report(rig, options, name_width);
  double elapsed = 0;
  for (const Case& each : cases) {
    if (elapsed > options.time_limit) {
      report.add({each.name, each.generated, Status::skipped, "past the time limit"});
    } else {
      elapsed += wall_seconds([&] { report.add(run_case(rig, options, each)); });
    }
  }
  return report.finish();
}

}  // namespace cugat::bench
