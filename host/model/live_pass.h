// A pass over a batch whose sizes may be known only to the device.
#pragma once

#include <functional>
#include <map>

#include "host/model/pass.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {

/// The rows that cuBLAS multiplies (RowCount::budget), by the address of a count of live rows.
using RowBudgets = std::map<const Index*, Index>;

class LivePass {
 public:
  /// Takes the arguments of Pass. The network must outlive it. `find_budgets` is called only if the
  /// engine needs them; without it, such an engine computes the whole capacity.
  LivePass(Engine& engine, const Network& network, BatchView batch, const PassOptions& options,
           std::byte* scratch, const std::function<RowBudgets()>& find_budgets = {})
      : engine_(engine),
        network_(network),
        batch_(std::move(batch)),
        options_(options),
        scratch_(scratch),
        pass_(engine, network, batch_, options, scratch),
        scratch_bytes_(pass_.scratch_bytes()) {
    if (engine.on_cpu() || scratch == nullptr || !batch_.has_live_sizes()) return;
    const bool budgeted = engine.needs_budget(pass_.steps());
    if (budgeted && !find_budgets) return;
    RowBudgets budgets = budgeted ? find_budgets() : RowBudgets();
    const BatchView bounded = batch_.bounded([&](const Index* live) { return budgets[live]; });
    pass_ = Pass(engine, network, bounded, options, scratch);
  }

  std::size_t scratch_bytes() const { return scratch_bytes_; }

  /// Enqueues the pass, after the operations that fill the batch. A GPU's kernels read the sizes
  /// from device memory. On the CPU they are known by now, so the pass is rebuilt to fit them.
  const Pass& enqueue() {
    if (engine_.on_cpu() && batch_.has_live_sizes())
      pass_ = Pass(engine_, network_, batch_.fitted(), options_, scratch_);
    if (pass_.scratch_bytes() > scratch_bytes_) fail("a batch needs more memory than its capacity");
    pass_.enqueue();
    return pass_;
  }
  /// The pass as it was last built.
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
