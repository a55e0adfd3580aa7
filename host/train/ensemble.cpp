#include "host/train/ensemble.h"

#include <algorithm>

namespace cugat {

KeptRun join_runs(std::vector<KeptRun> members, int planned) {
  if (planned == 1) return std::move(members.front());
  std::ranges::sort(members, {}, [](const KeptRun& member) { return member.run.seed; });
  const auto is_cut_short = [](const KeptRun& member) { return !member.run.finished; };
  if (!std::ranges::all_of(members, is_cut_short)) std::erase_if(members, is_cut_short);
  KeptRun joined{members.front().run, std::move(members.front().model)};
  joined.run.finished &= std::ssize(members) == planned;
  for (KeptRun& member : members) {
    if (!joined.run.members.empty())
      joined.model.other_members.push_back(std::move(member.model.tensors));
    joined.run.members.push_back(std::move(member.run));
    joined.score += member.score / static_cast<double>(members.size());
  }
  return joined;
}

Model member_alone(Model ensemble, std::size_t member) {
  if (member > 0) ensemble.tensors = std::move(ensemble.other_members[member - 1]);
  ensemble.other_members.clear();
  return ensemble;
}

}  // namespace cugat
