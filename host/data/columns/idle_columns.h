// Leaving out the text, the long lists and the rare categories that tell nothing of the training
// labels.
#pragma once

#include "host/data/columns/label_probe.h"
#include "host/data/reading.h"

namespace cugat {

/// Whether the column has text, or very many categories or items, that neither an option nor a
/// model asks for.
bool may_be_idle(const Column& column);

/// Whether the features in the range tell anything. The others are those of all wide columns.
using SignalTest = std::function<bool(FeatureRange, std::span<const FeatureRange>)>;

/// Narrows each encoded column of the set that may be idle and fails `tells`, and notes what became
/// of each. `first` is the place of the set's first feature. Returns whether any changed.
bool narrow_idle_columns(RowSet& set, Index first, const SignalTest& tells);

/// Does that to the nodes, the graphs and the edges of data that has its split, and makes their
/// features and encodings follow. Returns whether any changed. A converted folder keeps them all,
/// and is narrowed each time that it is read.
bool leave_out_idle_columns(Reading& reading);

}  // namespace cugat
