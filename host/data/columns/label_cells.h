#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "host/data/sets.h"

namespace cugat {

/// The label columns of a node table.
class LabelCells {
 public:
  /// Decides how to read them. If as numbers, they add to the table's evidence of a decimal mark.
  explicit LabelCells(NodeSet& nodes);

  const Names& columns() const { return columns_; }

  /// Sets the set's task and labels, and returns how the cells were read.
  LabelForm store(DecimalMark mark);

 private:
  /// Counts of the cells that are not missing in any reading.
  struct Tally {
    std::size_t numbers = 0, booleans = 0, texts = 0, first_text = 0;
    bool fractions = false;
    bool plain = true;   ///< Every number is digits and a point alone.
    bool units = false;  ///< Some have a currency or a percent sign.
    bool binary = true;
    Evidence decimal_marks;
  };

  bool take_numbers();
  Tally tally() const;
  LabelForm choose_form() const;
  void clear_missing();
  void refuse_doubtful_classes() const;
  void refuse_doubtful_minus_one() const;
  void store_names();
  LabelForm store_numbers(DecimalMark mark);
  bool are_codes() const;
  std::int64_t line_of(std::size_t cell) const { return nodes_.lines[cell / columns_.size()]; }

  NodeSet& nodes_;
  std::optional<Task> task_;
  Names columns_;
  std::vector<std::string> cells_;  ///< [nodes, columns]
  std::vector<double> values_;      ///< The same as numbers, with NaN for none, once they are read.
  Tally tally_;
  LabelForm form_ = LabelForm::numbers;
};

}  // namespace cugat
