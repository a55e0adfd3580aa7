// Sampling by time: see kernels/base/tables/trees.h.
#include "kernels/cpu/runtime/for_each.h"

namespace cugat::cpu::CUGAT_ISA {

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

}  // namespace cugat::cpu::CUGAT_ISA
