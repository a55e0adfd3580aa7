// The batches of related tables.
#pragma once

#include "host/batches/batch_source.h"

namespace cugat {

/// The whole database at once, or if the model has a fan-out, the trees of `batch_size` items.
std::unique_ptr<BatchSource> table_batches(Engine& engine, const PreparedData& prepared,
                                           Index batch_size, Split validating);

}  // namespace cugat
