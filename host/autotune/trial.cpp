#include "host/autotune/trial.h"

#include <algorithm>
#include <cstring>

#include <array>
#include <iomanip>
#include "host/autotune/child.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/variants.h"

namespace cugat::autotune {
namespace {

/// Starts a child's answer in place of its speed-ups.
constexpr std::string_view kDiffers = "differs: ";

/// The candidates, each a step or two from one of kLaunchShapes. `cugat-bench --tune` tries 75.
constexpr std::array<LaunchShape, 5> kSmallShapes{{{0, 128, 16, 1024},
                                                   {0, 128, 32, 2048},
                                                   {0, 256, 16, 2048},
                                                   {0, 256, 64, 2048},
                                                   {0, 256, 32, 512}}};
constexpr std::array<LaunchShape, 5> kLargeShapes{{{0, 128, 64, 1024},
                                                   {0, 128, 128, 2048},
                                                   {0, 256, 64, 2048},
                                                   {0, 256, 256, 4096},
                                                   {0, 256, 128, 512}}};

/// The finding for a child that did not return.
Finding unfinished(std::string name, const Tuning& tuning, const ChildResult& result) {
  const Verdict verdict = result.kind == ChildResult::Kind::threw     ? Verdict::failed
                          : result.kind == ChildResult::Kind::crashed ? Verdict::crashed
                                                                      : Verdict::timed_out;
  return {std::move(name), tuning, verdict, result.text};
}

/// A child's work: checks a tuning, and returns its speed-ups as bytes, or how it differs. Its
/// choices that change rounding are held to the tolerance, and the others must change no bit.
std::string try_tuning(const std::vector<const Workload*>& workloads, const Tuning& tuning,
                       int pairs) {
  const Tuning rounded = with_rounding_of({}, tuning);
  std::vector<Tuning> tunings{{}, rounded, tuning};
  tunings.erase(std::unique(tunings.begin(), tunings.end()), tunings.end());
  std::string answer;
  for (const Workload* workload : workloads) {
    const std::vector<Runner> runners = workload->prepare(tunings);
    const bool rounds = rounded != Tuning{};
    const Runner &plain = runners.front(), &reference = runners[rounds ? 1 : 0];
    std::string found = rounds ? rounding_difference(*workload, plain, reference) : "";
    if (found.empty()) found = bit_difference(*workload, reference, runners.back());
    if (!found.empty()) return text(kDiffers, "on ", workload->name, ", ", found);
    if (pairs == 0) continue;
    const Speedup speedup = measure_speedup(plain, runners.back(), pairs);
    answer.append(reinterpret_cast<const char*>(&speedup), sizeof speedup);
  }
  return answer;
}

Tuning with_shape(Tuning tuning, bool large, LaunchShape shape) {
  LaunchShape& place = tuning.shapes[large ? 1 : 0];
  shape.max_edges = place.max_edges;
  place = shape;
  return tuning;
}

/// Finds the launch shape for small or for large graphs, on the first workloads of that size. Of
/// the candidates that gain on some and lose on none, it has the best product of speed-ups.
LaunchShape fastest_shape(const std::vector<Workload>& workloads, bool large, int pairs) {
  std::vector<Tuning> tunings(1);
  for (const LaunchShape& shape : large ? kLargeShapes : kSmallShapes)
    tunings.push_back(with_shape({}, large, shape));
  std::vector<double> products(tunings.size(), 1);
  std::vector<bool> gains(tunings.size());
  for (int left = large ? 1 : 2; const Workload& workload : workloads) {
    if ((workload.kind & (large ? kLargeGraphs : kFp32Epochs)) == 0 || left-- <= 0) continue;
    const std::vector<Runner> runners = workload.prepare(tunings);
    for (std::size_t each = 1; each < tunings.size(); ++each) {
      const Speedup speedup = measure_speedup(runners.front(), runners[each], pairs);
      products[each] *= speedup.loses() ? 0 : speedup.median;
      if (speedup.gains()) gains[each] = true;
    }
  }
  std::size_t best = 0;
  for (std::size_t each = 1; each < tunings.size(); ++each) {
    if (gains[each] && products[each] > products[best]) best = each;
  }
  return tunings[best].shapes[large ? 1 : 0];
}

}  // namespace

Finding Trial::run(std::string name, const Tuning& tuning, unsigned kinds) const {
  std::vector<const Workload*> chosen;
  for (const Workload& workload : workloads) {
    if ((workload.kind & kinds) != 0) chosen.push_back(&workload);
  }
  const ChildResult result = in_child([&] { return try_tuning(chosen, tuning, pairs); }, seconds);
  if (result.kind != ChildResult::Kind::returned)
    return unfinished(std::move(name), tuning, result);
  if (result.text.starts_with(kDiffers)) {
    return {std::move(name), tuning, Verdict::wrong, result.text.substr(kDiffers.size())};
  }
  Finding finding{std::move(name), tuning};
  if (pairs == 0) return finding;
  bool gains = false, loses = false;
  for (std::size_t each = 0; each < chosen.size(); ++each) {
    Speedup speedup;
    std::memcpy(static_cast<void*>(&speedup), &result.text.at(each * sizeof speedup),
                sizeof speedup);
    finding.speedups.emplace_back(chosen[each]->name, speedup);
    gains |= speedup.gains();
    loses |= speedup.loses();
  }
  finding.verdict = loses ? Verdict::slower : gains ? Verdict::faster : Verdict::no_faster;
  return finding;
}

Finding Trial::search_shapes() const {
  if (pairs == 0) {
    return {"shapes", with_shape(with_shape({}, false, kSmallShapes[0]), true, kLargeShapes[0])};
  }
  const auto search = [&] {
    return variant_list({.shapes = {fastest_shape(workloads, false, pairs),
                                    fastest_shape(workloads, true, pairs)}});
  };
  const ChildResult result = in_child(search, seconds);
  if (result.kind != ChildResult::Kind::returned) return unfinished("shapes", {}, result);
  return {"shapes", parse_variants(result.text)};
}

double Finding::best_speedup() const {
  double best = 0;
  for (const auto& [workload, speedup] : speedups) best = std::max(best, speedup.median);
  return best;
}

const char* verdict_name(Verdict verdict) {
  constexpr std::array kNames{"faster", "no faster", "slower",  "agrees",   "unsupported",
                              "wrong",  "failed",    "crashed", "timed out"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

std::string finding_line(const Finding& finding) {
  std::string details = finding.reason;
  for (const auto& [workload, speedup] : finding.speedups) {
    if (!speedup.gains() && !speedup.loses()) continue;
    details += text(details.empty() ? "" : ", ", std::fixed, std::setprecision(2), speedup.median,
                    " x on ", workload);
  }
  const std::string list = variant_list(finding.tuning);
  const bool names_more = list != finding.name && list != kPlain;
  return text(std::left, std::setw(21), finding.name, verdict_name(finding.verdict),
              details.empty() ? "" : ": ", details, names_more ? " (" + list + ")" : "");
}

}  // namespace cugat::autotune
