// Two-sided graphs, whose edges all run from one set of nodes to another, as from users to items.
#include "host/data/column_names.h"
#include "host/data/levels.h"
#include "host/data/node_ids.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

/// By chance, each further edge of a node would have it at the other end about half of the time.
constexpr std::int64_t kMinRepeatedEnds = 30;
/// A star or two is no graph of two kinds.
constexpr std::int64_t kMinNodesOfSide = 3;

/// Which nodes are at each end of some edge.
struct EndMarks {
  std::vector<bool> sources, targets;

  explicit EndMarks(const Coo& edges) : sources(edges.nodes), targets(edges.nodes) {
    for (const Index node : edges.sources) sources[node] = true;
    for (const Index node : edges.targets) targets[node] = true;
  }

  std::optional<Index> first_shared() const {
    for (Index node = 0; node < std::ssize(sources); ++node) {
      if (sources[node] && targets[node]) return node;
    }
    return std::nullopt;
  }
};

bool is_no_accident(const EndMarks& marks, std::int64_t edges) {
  const std::int64_t sources = std::count(marks.sources.begin(), marks.sources.end(), true);
  const std::int64_t targets = std::count(marks.targets.begin(), marks.targets.end(), true);
  return std::min(sources, targets) >= kMinNodesOfSide &&
         2 * edges - sources - targets >= kMinRepeatedEnds;
}

/// The nodes at one end of the edges, as a set of their own. Numbers `ends` within it.
NodeSet set_at_end(const std::string& name, const std::vector<bool>& marked,
                   std::vector<Index>& ends, Dataset& dataset) {
  NodeSet side({}, {}, dataset.notes);
  side.name = name;
  std::vector<Index> numbers(marked.size());
  for (Index node = 0; node < dataset.nodes(); ++node) {
    if (marked[node]) numbers[node] = side.add(dataset.id(node));
  }
  for (Index& end : ends) end = numbers[end];
  return side;
}

/// Makes two sets the nodes of the data: the sources, then the targets. Each id gets its set's name
/// in front.
void flatten_sides(const NodeSet& sources, const NodeSet& targets, Dataset& dataset) {
  dataset.edges.nodes = checked_index(std::int64_t{sources.size} + targets.size, "nodes");
  for (Index& target : dataset.edges.targets) target += sources.size;
  dataset.sides.assign(sources.size, Side::source);
  dataset.sides.resize(dataset.nodes(), Side::target);
  dataset.ids.clear();
  for (const NodeSet* side : {&sources, &targets}) {
    for (const std::string& id : side->ids) append(dataset.ids, side->name + id);
  }
  note(dataset.notes, "kept the ids of the two sides apart, as in ", quote(dataset.ids.front()),
       " and ", quote(dataset.ids.back()));
}

bool names_both_sides(const Names& end_names) {
  return std::ranges::count(end_names, Side::source, side_named) > 0 &&
         std::ranges::count(end_names, Side::target, side_named) > 0;
}

/// A folder that was converted by itself may spell the ids of the sides otherwise than the model.
void respell_sides(const Names& prefixes, Dataset& dataset, Encoding& encoding) {
  if (prefixes.empty() || prefixes == encoding.side_prefixes) return;
  Names ids;
  for (Index node = 0; node < dataset.nodes(); ++node) {
    std::string id = dataset.id(node);
    if (dataset.sides[node] != Side::none) {
      const std::size_t end = dataset.sides[node] == Side::source ? 0 : 1;
      id.replace(0, encoding.side_prefixes.empty() ? 0 : encoding.side_prefixes[end].size(),
                 prefixes[end]);
    }
    append(ids, std::move(id));
  }
  dataset.ids = std::move(ids);
  encoding.side_prefixes = prefixes;
}

}  // namespace

void refuse_doubtful_kinds(const Reading& reading) {
  const Dataset& dataset = reading.dataset;
  const bool has_node_table = !reading.source.nodes.empty();
  const Names& names = reading.encoding.end_names;
  if (names.empty() || dataset.edges.sources.empty() || name_one_kind(names[0], names[1])) return;
  const bool known = names_both_sides(names);
  if (known && reading.serves_links && !has_node_table && dataset.graph_ids.empty()) return;
  const EndMarks marks(dataset.edges);
  const std::optional<Index> shared = marks.first_shared();
  const char* two_sided = "--task links --two-sided";
  const std::string both = text(quote(names[0]), " and ", quote(names[1]));
  if (!has_node_table && !known) {
    const auto never_repeat = [&](const std::vector<bool>& ends) {
      return std::count(ends.begin(), ends.end(), true) == std::ssize(dataset.edges.sources);
    };
    if (find_column(names, {"label", "labels", "split"}) ||
        (!shared && (never_repeat(marks.sources) || never_repeat(marks.targets)))) {
      fail("it is not an edge list: its columns ", both,
           " look like a thing and its value; give a table of nodes with --nodes, "
           "or if each row is an edge, say ",
           two_sided, " or --no-two-sided");
    }
  }
  if (!shared) return;
  const ColumnEncoding* id = reading.encoding.nodes.find(Role::id);
  const bool lists_one_end = id != nullptr && find_column(names, {id->name});
  // A table gives each name one row. Numbers, though, start at 1 in every table of a database.
  if (has_node_table && !known && !lists_one_end && !is_whole_id(dataset.id(*shared))) return;
  fail("the columns ", both, " name different things, yet both hold the id ",
       quote(dataset.id(*shared)),
       has_node_table ? "; if those are two nodes, give them different ids, or leave out the node "
                        "table and say "
                      : "; if those are two nodes, say ",
       two_sided, ", and if one, --no-two-sided");
}

void find_sides(Reading& reading) {
  const ReadOptions& options = reading.merged;
  const Encoding& earlier = reading.earlier;
  Dataset& dataset = reading.dataset;
  Encoding& encoding = reading.encoding;
  const bool ids_are_free = reading.source.nodes.empty() && encoding.nodes.columns.empty() &&
                            dataset.features.columns == 0 && dataset.graph_ids.empty();
  if (options.two_sided == false) dataset.sides.clear();
  if (!dataset.sides.empty()) return respell_sides(earlier.side_prefixes, dataset, encoding);
  if (options.two_sided == false || dataset.edges.sources.empty()) return;
  const Names& end_names = encoding.end_names;
  const bool stated = options.two_sided.has_value();
  const bool named = names_both_sides(end_names);
  const EndMarks marks(dataset.edges);
  const std::optional<Index> shared = marks.first_shared();
  if (!stated && !named && (shared || !is_no_accident(marks, std::ssize(dataset.edges.sources))))
    return;

  if (shared && !ids_are_free) {
    const std::string doubt =
        text("the node ", quote(dataset.id(*shared)), " is both a source and a target");
    fail(doubt, ", but a two-sided graph needs a row, with its own id, for each",
         stated ? "" : "; --no-two-sided takes the two columns for one kind of node");
  }
  if (!stated) {
    note(dataset.notes, "took the graph as two-sided, since ",
         named ? "its columns are " + quote_list(end_names)
               : "no node is both a source and a target",
         "; --no-two-sided overrides this");
  }
  if (ids_are_free && (shared || !earlier.side_prefixes.empty())) {
    encoding.side_prefixes =
        earlier.side_prefixes.empty() ? prefixes_of_sides(end_names) : earlier.side_prefixes;
    if (!dataset.unlinked.sources.empty()) fail("convert the data again with --two-sided");
    const Names& names = encoding.side_prefixes;
    return flatten_sides(set_at_end(names[0], marks.sources, dataset.edges.sources, dataset),
                         set_at_end(names[1], marks.targets, dataset.edges.targets, dataset),
                         dataset);
  }
  for (Index node = 0; node < dataset.nodes(); ++node) {
    append(dataset.sides, marks.sources[node]   ? Side::source
                          : marks.targets[node] ? Side::target
                                                : Side::none);
  }
}

}  // namespace cugat
