// Sampling by time: see kernels/base/tables/trees.h.
#include "kernels/cuda/runtime/for_each.cuh"

namespace cugat::cuda {

template <>
void run(const Context& context, const PlantRoots& op) {
  for_each(context, op);
}

template <>
void run(const Context& context, const PickLatest& op) {
  for_each(context, op);
}

template <>
void run(const Context& context, const ListTreeEdges& op) {
  for_each(context, op);
}

template <>
void run(const Context& context, const DescribeRows& op) {
  for_each(context, op);
}

}  // namespace cugat::cuda
