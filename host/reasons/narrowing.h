// Finding the few inputs that matter among more than can be tried one by one.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

namespace cugat {

/// What was measured of some adjacent inputs together.
template <class Input, class Result>
struct Tried {
  std::span<const Input> inputs;
  Result result;
};

/// Calls `measure` on each input if `tries` allow that. Otherwise it measures groups, and splits
/// those of the greatest `strength` until they are single. That takes `tries`, or if it is more
/// four for each round. Every input is in one of the groups that are returned.
template <class Input>
auto narrow_down(std::span<const Input> inputs, std::size_t tries, const auto& measure,
                 const auto& strength) {
  constexpr std::size_t kParts = 4;
  using Group = Tried<Input, decltype(measure(inputs))>;
  const auto width_for = [&](std::size_t rounds) { return std::max(tries / rounds, kParts); };
  std::size_t rounds = 1;
  for (std::size_t reach = 1; width_for(rounds) * reach < inputs.size(); reach *= kParts) ++rounds;

  std::vector<Group> settled, latest;
  const auto split = [&](std::span<const Input> whole, std::size_t most) {
    const std::size_t parts = std::min(most, whole.size());
    for (std::size_t part = 0; part < parts; ++part) {
      const std::size_t first = whole.size() * part / parts,
                        end = whole.size() * (part + 1) / parts;
      const std::span<const Input> own = whole.subspan(first, end - first);
      (own.size() == 1 ? settled : latest).push_back({own, measure(own)});
    }
  };
  split(inputs, width_for(rounds));
  while (!latest.empty()) {
    std::vector<Group> open = std::move(latest);
    latest.clear();
    std::ranges::stable_sort(open, std::greater(),
                             [&](const Group& group) { return strength(group.result); });
    for (std::size_t rank = 0; rank < open.size(); ++rank) {
      if (rank < width_for(rounds) / kParts) {
        split(open[rank].inputs, kParts);
      } else {
        settled.push_back(std::move(open[rank]));
      }
    }
  }
  return settled;
}

}  // namespace cugat
