// Which training labels each row of related tables may explain.
#pragma once

#include "host/data/columns/label_probe.h"
#include "host/data/database/related_tables.h"

namespace cugat {

/// Follows the keys outwards from the items, by the shortest ways, once it is first asked.
class LabelReach {
 public:
  /// A row and an item.
  using Pairs = std::vector<std::pair<Index, Index>>;

  /// The tables need their keys and times, and `dataset` its labels and split. `item_times` may be
  /// empty. All must outlive it. Of the other rows, only those before `end` are passed through.
  LabelReach(const RelatedTables& tables, const Dataset& dataset,
             std::span<const double> item_times, double end)
      : tables_(tables), dataset_(dataset), item_times_(item_times), end_(end) {}

  /// Says which rows of a table are the items. No way enters that table from another.
  void start_at(const RelatedTable& table, Pairs items) { ways_[table.name] = {std::move(items)}; }

  const Names& class_names() const { return dataset_.class_names; }

  /// Whether LabelProbe finds a signal along any way to the table. `features` are of its `rows`,
  /// which rise.
  bool finds_signal(const RelatedTable& table, std::span<const Index> rows,
                    const Features& features, FeatureRange range,
                    std::span<const FeatureRange> wide);

 private:
  void walk();
  Pairs to_named_rows(const Pairs& from, const RelatedTable& table,
                      std::span<const Index> referred) const;
  Pairs to_referring_rows(Pairs from, const RelatedTable& table, std::size_t key) const;

  const RelatedTables& tables_;
  const Dataset& dataset_;
  std::span<const double> item_times_;
  double end_;
  std::optional<LabelProbe> probe_;
  std::map<std::string, std::vector<Pairs>> ways_;  ///< By table.
};

}  // namespace cugat
