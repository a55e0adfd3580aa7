#include "host/model/tables/table_inputs.h"

#include "host/io/strings.h"
#include "host/model/preprocess/matching.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

std::vector<Index> match_table_features(const DatabaseTable& table, const TableReading& reading) {
  Matching matching = match_names(table.feature_names, reading.feature_names, lower);
  if (!matching.missing.empty())
    fail("the model takes features that ", quote(table.name),
         " lacks: ", quote_list(matching.missing));
  if (!matching.unknown.empty()) {
    fail(quote(table.name),
         " has features that the model does not take: ", quote_list(matching.unknown));
  }
  return std::move(matching.positions);
}

}  // namespace

TableInputs::TableInputs(const DatabaseTable& table, const TableReading& reading)
    : table_(table),
      scaling_(reading.scaling),
      feature_of_(match_table_features(table, reading)),
      scaler_({table.features, table.feature_offsets, feature_of_}, scaling_),
      scaled_(scaled_count(scaling_, table.features.columns)) {
  for (Index input = scaled_; const std::string& id : scaling_.node_ids)
    vectors_.emplace(id, input++);
}

std::int64_t TableInputs::most_entries() const {
  std::vector<bool> is_dense(table_.features.columns);
  for (std::size_t column = 0; column < is_dense.size(); ++column)
    is_dense[column] = scaler_.is_dense(feature_of_[column]);
  std::int64_t entries =
      std::int64_t{table_.rows} * (scaler_.dense_inputs() + (vectors_.empty() ? 0 : 1));
  for (Index row = 0; row < table_.rows; ++row) {
    // A missing value trades its entries for a flag.
    for_each_value(table_.features, row,
                   [&](Index column, float /*value*/) { entries += is_dense[column] ? 0 : 1; });
  }
  return entries;
}

const Scaler::Entries& TableInputs::of(Index row) {
  scaler_.scale(row, entries_);
  scaler_.flag_gaps(row, scaled_ - static_cast<Index>(scaling_.missing_flags.size()), entries_);
  if (vectors_.empty() || table_.ids.empty()) return entries_;
  if (const auto found = vectors_.find(table_.ids[row]); found != vectors_.end())
    entries_.emplace_back(found->second, 1.0F);
  return entries_;
}

}  // namespace cugat
