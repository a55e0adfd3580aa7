// A projection with a dropout mask for each head: see kernels/base/dense/head_masks.h.
#include "kernels/cuda/runtime/for_each.cuh"

namespace cugat::cuda {

template <>
void run(const Context& context, const ProjectHeads& op) {
  for_each(context, op);
}

template <>
void run(const Context& context, const ProjectHeadsWeightBackward& op) {
  for_each(context, op);
}

template <>
void run(const Context& context, const ProjectHeadsInputBackward& op) {
  for_each(context, op);
}

}  // namespace cugat::cuda
