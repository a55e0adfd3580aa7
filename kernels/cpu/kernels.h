// The CPU kernels of one instruction set. They mirror kernels/cuda, where the formulas are.
#pragma once

#include "kernels/cpu/context.h"

namespace cugat::cpu::CUGAT_ISA {

// fp32 only: the back end converts other precisions.
void run(const Context& context, const GraphView& graph, const Attend& op);
void run(const Context& context, const GraphView& graph, const AttendBackward& op);
void run(const Context& context, const GraphView& graph, const EdgeLogitsForward& op);
void run(const Context& context, const GraphView& graph, const EdgeLogitsBackward& op);
void run(const Context& context, const GraphView& graph, const SoftmaxForward& op);
void run(const Context& context, const GraphView& graph, const SoftmaxBackward& op);
void run(const Context& context, const GraphView& graph, const AggregateForward& op);
void run(const Context& context, const GraphView& graph, const AggregateBackward& op);

void run(const Context& context, const ProjectSparse& op);
void run(const Context& context, const ProjectSparseBackward& op);
void run(const Context& context, const ProjectDense& op);
void run(const Context& context, const ProjectDenseBackward& op);
void run(const Context& context, const Multiply& op);
void run(const Context& context, const ScoresBackward& op);
void run(const Context& context, const Activate& op);
void run(const Context& context, const ActivateBackward& op);
void run(const Context& context, const Loss& op);
void run(const Context& context, const Adam& op);
void run(const Context& context, const KeepBest& op);

}  // namespace cugat::cpu::CUGAT_ISA
