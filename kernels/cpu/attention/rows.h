// Loops over the rows of a graph or a matrix, and over a row's edges.
#pragma once

#include "kernels/cpu/graph/cuts.h"
#include "kernels/cpu/runtime/kernels.h"
#include "kernels/cpu/runtime/wide_strip.h"

namespace cugat::cpu::CUGAT_ISA {

/// The kinds of strip that a loop is compiled for, beside those that serve any shape.
enum class Strips { general, whole, wide };

template <Strips kStrips, class Function>
CUGAT_PORTABLE void for_each_strip_of(Index heads, Index width, Function function) {
  if constexpr (kStrips == Strips::wide) {
    for_each_wide_strip(heads, width, function);
  } else {
    for_each_strip<kStrips == Strips::whole>(heads, width, function);
  }
}

/// Calls function(strip, item) for each strip of each row. A row stays on one thread.
template <Strips kStrips = Strips::general, class Function>
CUGAT_PORTABLE void for_each_row(const Context& context, const Rows& rows, Index heads, Index width,
                                 const Function& function) {
  const WorkList& work = rows.work;
  for_each_task(context, work.tasks, [&](Index task) {
    const Function local = function;  // A store cannot alias this copy, so it stays in registers.
    for_each_strip_of<kStrips>(heads, width, [&](const auto& strip) CUGAT_INLINED {
      for (Index row = work.task_rows[task]; row < work.task_rows[task + 1]; ++row) {
        local(strip, WorkItem(whole_rows(work)[row]));
      }
    });
  });
}

/// How many rows of equal work make a task.
CUGAT_PORTABLE Index map_grain(Index heads, Index width) {
  return larger(8192 / larger(heads * width, 32), 1);
}

/// Calls function(strip, row) likewise, for rows of equal work.
template <Strips kStrips = Strips::general, class Function>
CUGAT_PORTABLE void map_rows(const Context& context, Index rows, Index heads, Index width,
                             const Function& function) {
  for_each_range(context, rows, map_grain(heads, width), [&](Index begin, Index end) {
    const Function local = function;
    for_each_strip_of<kStrips>(heads, width, [&](const auto& strip) CUGAT_INLINED {
      for (Index row = begin; row < end; ++row) local(strip, row);
    });
  });
}

/// Sums over a row's entries by add(sums, entry). A long row is summed in runs, or a hub's last
/// terms would be lost to rounding.
template <class Sums, class Add>
CUGAT_PORTABLE Sums sum_entries(const WorkItem& item, Add add) {
  constexpr Index kRun = 256;
  Index entry = item.begin;
  const auto sum_run = [&]() CUGAT_INLINED {
    Sums sums{};
    for (const Index end = entry + smaller(kRun, item.end - entry); entry < end; ++entry) {
      add(sums, entry);
    }
    return sums;
  };
  Sums total = sum_run();
  while (entry < item.end) total += sum_run();
  return total;
}

/// The score before LeakyReLU: `own` plus the neighbour's and, if there is one, the edge's.
template <class S>
CUGAT_PORTABLE Floats edge_score(const S& strip, Floats own, Floats neighbour, const Scores& scores,
                                 const Rows& rows, Index entry) {
  const Floats sum = own + neighbour;
  return scores.edge != nullptr ? sum + strip.load_heads(scores.edge, rows.edge(entry)) : sum;
}

/// Written as a choice, so that no pass fuses the product into what follows and all agree.
CUGAT_PORTABLE Floats leaky_relu(Floats score, float negative_slope) {
  return score > 0.0F ? score : score * negative_slope;
}

/// 1 / sum, or 0 for a row without edges.
CUGAT_PORTABLE Floats normalizer_of(Floats sum) { return sum == 0.0F ? Floats{} : 1.0F / sum; }

}  // namespace cugat::cpu::CUGAT_ISA
