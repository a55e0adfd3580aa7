#pragma once

#include <nvtx3/nvToolsExt.h>

namespace cugat::cuda {

/// While it lives, profilers show this thread's launches under `name`.
class NvtxRange {
 public:
  explicit NvtxRange(const char* name) { nvtxRangePushA(name); }
  NvtxRange(const NvtxRange&) = delete;
  NvtxRange& operator=(const NvtxRange&) = delete;
  ~NvtxRange() { nvtxRangePop(); }
};

}  // namespace cugat::cuda
