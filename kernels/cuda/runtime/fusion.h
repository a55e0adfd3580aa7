// Neighbouring operations that share launches. fusion.cpp finds them in a sequence, and the files
// of the operations launch them.
#pragma once

#include "kernels/base/runtime/engine.h"
#include "kernels/cuda/runtime/context.h"

namespace cugat::cuda {

/// Fills the context's queue.
void run_fused(const Context& context, const Sequence& sequence);

/// The first step, and those whose workspaces may be in use together with its own.
std::span<const Step> fused_with_first(std::span<const Step> steps);

// The two halves of AttendBackward. With `scores`, the gather also takes each source's gradient
// back through them, and leaves only their sums to do.
void prepare_targets(const Context& context, const OnGraph<AttendBackward>& op);
void gather_sources(const Context& context, const OnGraph<AttendBackward>& op,
                    const ScoresBackward* scores);

// In each launcher below, an operation that is given by pointer may be null. Of `scores` it takes
// the sums, and of `next` it prepares the targets.
void sum_scores(const Context& context, const ScoresBackward& scores);
void project_backward(const Context& context, const ScoresBackward* scores,
                      const OnGraph<ProjectSparseBackward>& op);

/// Whether one launch of ours does the projection, and not cuBLAS. Only then may it be fused.
bool is_direct(const Context& context, const ProjectDenseBackward& op);
void project_backward(const Context& context, const ScoresBackward* scores,
                      const ProjectDenseBackward& op, const OnGraph<AttendBackward>* next);

/// Whether it is direct, and a block has whole rows.
bool takes_whole_rows(const Context& context, const ProjectDense& op);
void project(const Context& context, const Normalize* before, const ProjectDense& op);

/// Whether it may be given a `next`.
bool can_prepare(const Loss& op);
void take_loss(const Context& context, const Loss& op, const OnGraph<AttendBackward>* next);

}  // namespace cugat::cuda
