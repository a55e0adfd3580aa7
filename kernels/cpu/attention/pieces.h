// A long row is shared out among threads in pieces. Each leaves its sums in the workspace, and they
// are then merged in order. The cuts depend on the row's length alone, so the threads change no
// bit.
#pragma once

#include "kernels/cpu/attention/rows.h"
#include "kernels/cpu/runtime/workspace.h"

namespace cugat::cpu::CUGAT_ISA {

/// The pieces in use. A list that PlanRows writes has room for more, from its first idle one.
CUGAT_PORTABLE Index piece_count(const WorkList& work) {
  Index count = 0;
  while (count < work.chunks && is_piece(work.items[count])) ++count;
  return count;
}

/// Calls function(strip, begin, end) with the items of each task: first each piece, then the rows,
/// of which it must pass over those that are split.
template <Strips kStrips, class Function>
CUGAT_PORTABLE void for_each_task_of(const Context& context, const Rows& rows, Index heads,
                                     Index width, const Function& function) {
  const WorkList& work = rows.work;
  bool of_pieces = true;  // Both rounds run one copy of the code.
  const auto run_task = [&](Index task) {
    const Function local = function;
    const WorkItem* begin = of_pieces ? work.items + task : whole_rows(work) + work.task_rows[task];
    const WorkItem* end = of_pieces ? begin + 1 : whole_rows(work) + work.task_rows[task + 1];
    for_each_strip_of<kStrips>(heads, width,
                               [&](const auto& strip) CUGAT_INLINED { local(strip, begin, end); });
  };
  if (const Index count = piece_count(work)) for_each_task(context, count, run_task);
  of_pieces = false;
  for_each_task(context, work.tasks, run_task);
}

/// As for_each_row, but gives a split row's pieces in its place.
template <Strips kStrips = Strips::general, class Function>
CUGAT_PORTABLE void for_each_piece(const Context& context, const Rows& rows, Index heads,
                                   Index width, const Function& function) {
  for_each_task_of<kStrips>(
      context, rows, heads, width,
      [function](const auto& strip, const WorkItem* begin, const WorkItem* end) CUGAT_INLINED {
        for (const WorkItem* item = begin; item < end; ++item) {
          if (!is_split(*item)) function(strip, WorkItem(*item));
        }
      });
}

/// A row, and the range of its pieces.
struct SplitRow {
  WorkItem whole;
  Index begin;
  Index end;

  template <class Term>
  CUGAT_PORTABLE auto sum(Term term) const {
    auto total = term(begin);
    for (Index piece = begin + 1; piece < end; ++piece) total += term(piece);
    return total;
  }
};

/// Calls merge(strip, split_row) for each strip of each split row.
template <class Merge>
CUGAT_PORTABLE void for_each_split_row(const Context& context, const Rows& rows, Index heads,
                                       Index width, const Merge& merge) {
  const Index count = piece_count(rows.work);
  if (count == 0) return;
  for_each_task(context, count, [&](Index first) {
    const WorkItem piece = rows.work.items[first], whole = whole_row_of(rows.work, piece);
    if (piece.begin != whole.begin) return;
    const SplitRow row{whole, first, first + pieces_in(whole)};
    for_each_strip(heads, width, [&](const auto& strip) CUGAT_INLINED { merge(strip, row); });
  });
}

/// A result of [rows, heads, width] that is a sum over each row's edges.
struct Summed {
  float* result;
  float* partials;
  std::int64_t columns;

  CUGAT_PORTABLE Summed(void* array, float* of_pieces, const Shape& shape)
      : result(static_cast<float*>(array)),
        partials(of_pieces),
        columns(std::int64_t{shape.heads} * shape.width) {}

  /// The row that takes an item's sums.
  CUGAT_PORTABLE float* of(const WorkItem& item) const {
    return is_piece(item) ? partials + item.partial * columns : result + item.row * columns;
  }

  /// Gives each split row the total of its pieces.
  void add_pieces(const Context& context, const Rows& rows) const;
};

/// The softmax of a split row, from each piece's highest logit and its sum of exp(logit - highest).
template <class S>
class MergedSoftmax {
 public:
  CUGAT_PORTABLE MergedSoftmax(const S& strip, const Partials& partials, const SplitRow& row)
      : strip_(strip), row_(row), piece_highest_(partials.highest) {
    for (Index piece = row.begin; piece < row.end; ++piece)
      highest_ = highest_of(highest_, strip.load_heads(piece_highest_, piece));
  }

  CUGAT_PORTABLE Floats highest() const { return highest_; }

  /// Totals relative to that, of [pieces, heads] and of [pieces, heads, width].
  CUGAT_PORTABLE Floats of_heads(const float* sums) const {
    return row_.sum([&](Index piece)
                        CUGAT_INLINED { return strip_.load_heads(sums, piece) * shrink(piece); });
  }
  CUGAT_PORTABLE ValuesOf<S> of_values(const float* sums) const {
    return row_.sum([&](Index piece) CUGAT_INLINED {
      return strip_.load(sums, piece) * strip_.spread(shrink(piece));
    });
  }

 private:
  CUGAT_PORTABLE Floats shrink(Index piece) const {
    return exp(strip_.load_heads(piece_highest_, piece) - highest_);
  }

  const S& strip_;
  SplitRow row_;
  const float* piece_highest_;
  Floats highest_ = Floats{} + kLowestLogit;
};

}  // namespace cugat::cpu::CUGAT_ISA
