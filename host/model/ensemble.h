// The members of a model. One that is no ensemble is its own only member.
#pragma once

#include "cugat/model.h"

namespace cugat {

using NamedTensors = decltype(Model::tensors);

inline std::size_t member_count(const Model& model) { return 1 + model.other_members.size(); }

inline const NamedTensors& member_tensors(const Model& model, std::size_t member) {
  return member == 0 ? model.tensors : model.other_members[member - 1];
}

}  // namespace cugat
