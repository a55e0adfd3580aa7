// Choosing among the split of the files, that of a model or a converted folder, and a new one.
#pragma once

#include "host/data/encoding.h"
#include "host/data/read_options.h"

namespace cugat {

class SplitChoice {
 public:
  /// `asked` are the options as given, and `merged` the same as an encoding has filled them.
  /// `earlier` is that of the model, and `stored` that of the converted folder; each may be empty.
  SplitChoice(const LoadOptions& asked, const ReadOptions& merged, const Encoding& earlier,
              Encoding stored)
      : asked_(asked), merged_(merged), earlier_(earlier), stored_(std::move(stored)) {}

  /// For valid nodes or graphs. `has_split` is whether the files gave one.
  void settle_items(bool has_split, Dataset& dataset, Encoding& encoding) const;
  /// For links, which have `edge_split` if the files gave one.
  void settle_links(Dataset& dataset, Encoding& encoding) const;

 private:
  /// The encoding whose drawn split this one is to be: the model's, or else the folder's.
  const Encoding& precedent() const { return earlier_.has_task() ? earlier_ : stored_; }
  bool asks_for(const Encoding& drawn, int index) const;
  bool keeps_stored() const;
  bool deals_by_rows(int folds, int index, Dataset& dataset) const;
  void draw(Dataset& dataset, Encoding& encoding) const;
  void mark_if_new(bool same, Dataset& dataset, const Encoding& encoding) const;

  const LoadOptions& asked_;
  const ReadOptions& merged_;
  const Encoding& earlier_;
  Encoding stored_;
};

}  // namespace cugat
