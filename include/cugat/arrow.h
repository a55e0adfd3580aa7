// Tables in memory, as Apache Arrow's C stream interface hands them over. No Arrow library is
// needed.
#pragma once

#include <cstdint>
#include <memory>

#include "cugat/export.h"

// The declarations and their guards are those of the specification, so they agree with any other
// copy: https://arrow.apache.org/docs/format/CStreamInterface.html
extern "C" {

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  int64_t flags;
  int64_t n_children;
  struct ArrowSchema** children;
  struct ArrowSchema* dictionary;
  void (*release)(struct ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  int64_t length;
  int64_t null_count;
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void** buffers;
  struct ArrowArray** children;
  struct ArrowArray* dictionary;
  void (*release)(struct ArrowArray*);
  void* private_data;
};

#endif  // ARROW_C_DATA_INTERFACE

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
  int (*get_schema)(struct ArrowArrayStream*, struct ArrowSchema* out);
  int (*get_next)(struct ArrowArrayStream*, struct ArrowArray* out);
  const char* (*get_last_error)(struct ArrowArrayStream*);
  void (*release)(struct ArrowArrayStream*);
  void* private_data;
};

#endif  // ARROW_C_STREAM_INTERFACE
}

namespace cugat {

struct ArrowTable;

/// A table in memory, which any number of loads may read. The last copy releases its buffers, on
/// the thread that destroys it.
using SharedTable = std::shared_ptr<const ArrowTable>;

/// Takes all the record batches of a stream, without copying their buffers, and releases the
/// stream, even if it throws Error.
CUGAT_EXPORT SharedTable import_table(ArrowArrayStream* stream);

}  // namespace cugat
