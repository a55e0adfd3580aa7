#include "host/autotune/autotune.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <csignal>
#include <iomanip>

#include "host/autotune/child.h"
#include "host/io/atomic_file.h"
#include "kernels/base/runtime/engine.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/variants.h"

namespace cugat::autotune {
namespace {

/// The first children's time limit, as the driver may have to compile PTX and load its libraries.
constexpr double kFirstSeconds = 600;
constexpr double kLeastSeconds = 10;

/// Blocks all signals while it lives.
class HeldSignals {
 public:
  HeldSignals() {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &earlier_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() { sigprocmask(SIG_SETMASK, &earlier_, nullptr); }

 private:
  sigset_t earlier_{};
};

/// Checks that the plain path repeats its own bits, so that no variant is blamed for the card.
/// Returns the seconds that took.
double check_plain_path(const Search& search) {
  const auto start = std::chrono::steady_clock::now();
  const Finding plain =
      Trial{search.workloads, search.pairs, kFirstSeconds}.run(kPlain, {}, kEveryKind);
  if (!plain.reason.empty()) {
    fail("nothing was tuned, as the plain path ",
         plain.verdict == Verdict::wrong ? "does not repeat itself" : verdict_name(plain.verdict),
         ": ", plain.reason);
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

Finding try_variant(const Variant& variant, const Card& card, const Search& search,
                    const Trial& trial) {
  const std::string name(variant.name);
  if (card.architecture < variant.architecture) {
    return {name, {}, Verdict::unsupported, text("needs sm_", variant.architecture)};
  }
  Tuning tuning = variant.alone(search.shapes.value_or(kLaunchShapes));
  if (!variant.field && !search.shapes) {
    Finding sought = trial.search_shapes();
    if (sought.verdict != Verdict::agrees) return sought;
    tuning = sought.tuning;
  }
  if (tuning == Tuning{}) return {name, {}, Verdict::no_faster, "none beats the built-in ones"};
  return trial.run(name, tuning, variant.tried_on);
}

}  // namespace

Gpu find_gpu() {
  const auto ask = [] {
    const std::size_t free = cuda_engine({.variants = kPlain})->free_bytes();
    const Card card = cuda_card();
    return text(std::quoted(card.name), std::quoted(card.driver), card.architecture, ' ',
                card.multiprocessors, ' ', card.l2_bytes, ' ', card.emulated, ' ', free);
  };
  const ChildResult result = in_child(ask, kFirstSeconds);
  if (result.kind == ChildResult::Kind::threw) fail(result.text);
  if (result.kind != ChildResult::Kind::returned) fail("no usable GPU: ", result.text);
  Gpu gpu;
  Card& card = gpu.card;
  std::istringstream(result.text) >> std::quoted(card.name) >> std::quoted(card.driver) >>
      card.architecture >> card.multiprocessors >> card.l2_bytes >> card.emulated >> gpu.free_bytes;
  return gpu;
}

std::filesystem::path writable_tuning_path(const Card& card) {
  std::filesystem::path path = tuning_path(card);
  if (path.empty()) fail("neither HOME nor XDG_CACHE_HOME names a cache");
  std::error_code error;
  std::filesystem::create_directories(path.parent_path(), error);
  if (error) fail("cannot make ", path.parent_path().string(), ": ", error.message());
  const HeldSignals held;
  check_writable(path);
  return path;
}

Search usual_search(const Gpu& gpu) {
  Search search{usual_workloads(gpu.card, gpu.free_bytes)};
  if (gpu.card.emulated) search.pairs = 0;
  return search;
}

Choice choose(const Card& card, const Search& search) {
  const auto begin = [&](std::string_view name) {
    if (search.on_start) search.on_start(std::string(name));
  };
  Choice choice;
  const auto add = [&](Finding finding) {
    if (search.on_finding) search.on_finding(finding);
    return choice.findings.emplace_back(std::move(finding)).verdict == Verdict::faster;
  };
  begin(kPlain);
  const double usual_limit = std::max(std::ceil(4 * check_plain_path(search)), kLeastSeconds);
  const Trial trial{search.workloads, search.pairs, search.time_limit.value_or(usual_limit)};

  std::vector<std::size_t> winners;
  for (std::size_t each = 0; each < kVariants.size(); ++each) {
    begin(kVariants[each].name);
    if (add(try_variant(kVariants[each], card, search, trial))) winners.push_back(each);
  }
  std::ranges::stable_sort(winners, std::greater(),
                           [&](std::size_t each) { return choice.findings[each].best_speedup(); });
  // Even a lone winner is tried again, on every workload, so that luck must strike twice.
  for (; !winners.empty(); winners.pop_back()) {
    Tuning together;
    for (const std::size_t each : winners)
      together = kVariants[each].copied(together, choice.findings[each].tuning);
    begin("together");
    if (add(trial.run("together", together, kEveryKind))) {
      choice.tuning = together;
      break;
    }
  }
  return choice;
}

void store(const Card& card, const Tuning& tuning) {
  const std::filesystem::path path = writable_tuning_path(card);
  const HeldSignals held;
  write_atomically(path, [&](std::ostream& stream) { stream << tuning_file_text(card, tuning); });
}

}  // namespace cugat::autotune
