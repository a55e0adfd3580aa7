// How many of a batch's rows cuBLAS multiplies. A CUDA graph must fix that number, and the capacity
// is a worst case of two or three times the usual batch.
#pragma once

#include "host/batches/batch_source.h"
#include "host/model/live_pass.h"

namespace cugat {

/// Makes some trial batches in `memory`, and gives budgets that most batches fit. The trials have a
/// seed of their own, so every run of a job, and one that resumes, gets the same.
RowBudgets find_row_budgets(Engine& engine, const BatchSource& source, Purpose purpose,
                            std::byte* memory, std::byte* workspace);

}  // namespace cugat
