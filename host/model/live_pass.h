// A pass over a batch whose sizes only the device knows.
#pragma once

#include "host/model/pass.h"
#include "kernels/base/fail.h"

namespace cugat {

class LivePass {
 public:
  /// As for Pass. The network must outlive it.
  LivePass(Engine& engine, const Network& network, BatchView batch, const PassOptions& options,
           std::byte* scratch)
      : engine_(engine),
        network_(network),
        batch_(std::move(batch)),
        options_(options),
        scratch_(scratch),
        pass_(engine, network, batch_, options, scratch),
        scratch_bytes_(pass_.scratch_bytes()) {}

  std::size_t scratch_bytes() const { return scratch_bytes_; }

  /// Once the batch's own operations are enqueued. A GPU runs the pass that was bound to the
  /// capacities. The CPU has the sizes at hand, so it binds the pass to those and pads nothing.
  const Pass& enqueue() {
    if (engine_.on_cpu()) pass_ = Pass(engine_, network_, batch_.fitted(), options_, scratch_);
    if (pass_.scratch_bytes() > scratch_bytes_) fail("a batch needs more memory than its capacity");
    pass_.enqueue();
    return pass_;
  }
  /// For its outputs' widths.
  const Pass& pass() const { return pass_; }

 private:
  Engine& engine_;
  const Network& network_;
  BatchView batch_;
  PassOptions options_;
  std::byte* scratch_;
  Pass pass_;
  std::size_t scratch_bytes_;
};

}  // namespace cugat
