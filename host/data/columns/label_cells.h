#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "host/data/columns/column_table.h"

namespace cugat {

/// The label columns of a node table.
class LabelCells {
 public:
  /// Decides how to read them. If as numbers, they add to the table's evidence of a decimal mark.
  LabelCells(ColumnTable& table, Dataset& dataset);

  const Names& columns() const { return columns_; }

  /// Sets the data set's task and labels, and returns how the cells were read.
  LabelForm store(DecimalMark mark, Dataset& dataset);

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

  Tally tally() const;
  LabelForm choose_form() const;
  void clear_missing(Dataset& dataset);
  void refuse_doubtful_classes() const;
  void refuse_doubtful_minus_one(std::span<const double> values, const Dataset& dataset) const;
  void store_names(Dataset& dataset);
  LabelForm store_numbers(DecimalMark mark, Dataset& dataset);
  bool are_codes(const Dataset& dataset) const;
  std::int64_t line_of(std::size_t cell) const { return table_.lines[cell / columns_.size()]; }

  const ColumnTable& table_;
  std::optional<Task> task_;
  Names columns_;
  std::vector<std::string> cells_;  ///< [nodes, columns]
  Tally tally_;
  LabelForm form_ = LabelForm::numbers;
};

}  // namespace cugat
