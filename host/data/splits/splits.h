// Drawing splits, and choosing between a drawn one and that of the files. The draws are the same on
// every platform. Each function needs a valid data set.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/data/random.h"
#include "host/data/reading.h"
#include "kernels/base/runtime/dropout.h"

namespace cugat {

struct SplitRequest {
  int folds = 0;
  int index = 0;  ///< The fold to test on.
  std::uint64_t seed = 0;
  const Encoding* same = nullptr;  ///< The encoding of an earlier draw of this split, or null.
};

// These fill Dataset::split. A part follows from the id and the seed, and equal graphs share one.
// What a later draw needs goes into `encoding`.

/// Draws 60/20/20 of the labelled nodes, or with folds validates on a fifth of the others.
void draw_node_split(const SplitRequest& request, Dataset& dataset, Encoding& encoding);
/// Draws 80/10/10 of the labelled graphs, or with folds validates on a tenth of the others.
void draw_graph_split(const SplitRequest& request, Dataset& dataset, Encoding& encoding);

/// Draws 80/10/10 of the labelled molecules, or the folds, by scaffold unless the options say
/// otherwise. Also sets the digest. Returns how, as in " by scaffold".
std::string draw_molecule_split(const SplitRequest& request, Reading& reading);

inline constexpr std::size_t kDigestLength = 16;

/// A digest of the ids and their parts, in the order of the rows.
std::string digest_of_split(const Dataset& dataset);

/// Hashes of what nodes or graphs hold, which no id and no order changes.
using Hashes = std::vector<std::uint64_t>;

/// Hashes each graph's shape and the features of its nodes and edges, by Weisfeiler-Leman
/// refinement. It reads the first `columns` features of the nodes. Only with `as_listed` do the
/// directions and the repeats of the edges count.
Hashes hash_graphs(const Dataset& dataset, Index columns, bool as_listed);
/// Hashes each graph with its label.
Hashes hash_whole_graphs(const Dataset& dataset);
/// Hashes each node's features and label. With only the constant feature, its neighbourhood counts.
Hashes hash_nodes(const Dataset& dataset);

/// The ids and hashes of a few labelled nodes or graphs that no other equals. They show whether ids
/// were given out anew, as when a sorted table is numbered again. A split follows the ids, so it
/// would then put what a model trained on among its test.
using Fingerprints = std::map<std::string, std::uint64_t>;

Fingerprints take_fingerprints(const Dataset& dataset, const Hashes& hashes);
/// Whether most of the fingerprints that are in the data have another id there.
bool were_renamed(const Fingerprints& fingerprints, const Dataset& dataset, const Hashes& hashes);

/// Gives the edges between two nodes the last of their parts, and notes where they had several.
void unify_edge_split(Dataset& dataset);
/// Holds out 5% of the pairs for validation and 10% for test, less those without which a node would
/// have no training edge. The choice follows from the seed and the ids, whatever their order.
/// Returns a digest of it. `old_split` is as in migration.h.
std::string make_edge_split(Dataset& dataset, std::uint64_t seed, bool old_split);

/// When validation and the test begin.
struct Periods {
  double validation = std::numeric_limits<double>::infinity(), test = validation;

  Split part_at(double time) const {
    return time >= test ? Split::test : time >= validation ? Split::validation : Split::train;
  }
};

/// Puts each boundary at the change of time that is nearest to the share that is to come before it,
/// and that leaves no part empty. Returns nothing if there are fewer than three different times.
std::optional<Periods> choose_periods(std::vector<double> times, double before_validation,
                                      double before_test);

/// Holds out the newest 10% of the links for test and the 5% before them for validation, as nearly
/// as equal times allow. Throws Error if there are too few times, unless a model reads the data.
void make_time_split(Reading& reading);
/// If no link that the files hold out is older than a training link, gives each link the part of
/// its first edge. Returns whether it did, and notes either.
bool unify_by_time(Dataset& dataset, const TimeEncoding& encoding);
/// A digest of the held-out links, whatever their order.
std::string digest_of_time_split(const Dataset& dataset);

/// How a level splits its labelled rows.
struct SplitMethod {
  void (*draw)(const SplitRequest&, Dataset&, Encoding&);
  Hashes (*hash)(const Dataset&);
};

// These choose among the split of the files, that of a model or a converted folder, and a new one.

/// `has_split` is whether the files gave one.
void settle_item_split(const SplitMethod& method, bool has_split, Reading& reading);
/// Dataset::edge_split is that of the files, if any. `unified` is whether its pairs agree already.
void settle_link_split(bool unified, Reading& reading);

}  // namespace cugat
