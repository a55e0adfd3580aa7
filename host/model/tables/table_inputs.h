// From the rows of one table to the x of docs/tables.md.
#pragma once

#include <unordered_map>

#include "cugat/database.h"
#include "host/model/preprocess/scaling.h"

namespace cugat {

class TableInputs {
 public:
  /// Both must outlive it. Throws Error if the table has other features than the model reads.
  TableInputs(const DatabaseTable& table, const TableReading& reading);
  TableInputs(const TableInputs&) = delete;
  TableInputs& operator=(const TableInputs&) = delete;

  /// A bound on the entries of all rows.
  std::int64_t most_entries() const;
  /// They last until the next call.
  const Scaler::Entries& of(Index row);

 private:
  const DatabaseTable& table_;
  const Preprocessing& scaling_;
  std::vector<Index> feature_of_;
  Scaler scaler_;
  Index scaled_;
  std::unordered_map<std::string_view, Index> vectors_;
  Scaler::Entries entries_;
};

}  // namespace cugat
