// PPI as PyTorch Geometric and DGL download it: four files for each part of the split.
#include "host/data/formats/layouts.h"
#include "host/data/labels.h"
#include "host/data/levels.h"
#include "host/io/context.h"
#include "host/io/input_file.h"
#include "host/io/json_scanner.h"
#include "host/io/npy.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

namespace fs = std::filesystem;

/// Reads NetworkX's node-link JSON, whose node ids are rows of the arrays.
class LinkScanner : public JsonScanner {
 public:
  explicit LinkScanner(Index nodes) : links_{.nodes = nodes} {}

  /// Reads the links, in both directions if the file says that it is not directed.
  Coo read(std::string_view json) {
    scan(json);
    if (listed_nodes_ != links_.nodes) {
      fail("it lists ", listed_nodes_, " nodes, but the features have ", links_.nodes, " rows");
    }
    for (std::size_t link = 0, count = links_.sources.size(); !directed_ && link < count; ++link) {
      if (links_.sources[link] != links_.targets[link]) {
        add(links_.targets[link], links_.sources[link]);
      }
    }
    return std::move(links_);
  }

 private:
  bool in_link() const {
    return path().size() == 3 && (path()[0] == "links" || path()[0] == "edges");
  }

  void add(Index source, Index target) {
    append(links_.sources, source);
    append(links_.targets, target);
  }

  void on_scalar(std::optional<std::int64_t> integer) override {
    if (path().size() == 1 && path()[0] == "directed") directed_ = integer != 0;
    if (!in_link() || (path()[2] != "source" && path()[2] != "target")) return;
    if (!integer || *integer < 0 || *integer >= links_.nodes) {
      fail("link ", links_.sources.size(), ": expected a ", path()[2], " in [0, ", links_.nodes,
           "), but found ", integer ? std::to_string(*integer) : "no whole number");
    }
    (path()[2] == "source" ? source_ : target_) = static_cast<Index>(*integer);
  }

  void on_object_end() override {
    if (path().size() == 3 && path()[0] == "nodes") ++listed_nodes_;
    if (!in_link()) return;
    if (source_ < 0 || target_ < 0) {
      fail("link ", links_.sources.size(), " lacks a source or a target");
    }
    add(source_, target_);
    source_ = target_ = -1;
  }

  Coo links_;
  bool directed_ = true;
  std::int64_t listed_nodes_ = 0;
  Index source_ = -1, target_ = -1;
};

void with_file(const std::string& name, const auto& use) {
  const std::string path = plain_or_gzip(name);
  naming(path, [&] { use(read_file(path)); });
}

/// Calls `use` with the file's array, which has that shape. An expected size of 0 takes the
/// array's.
void with_matrix(const std::string& name, Index& rows, Index& columns, const auto& use) {
  with_file(name, [&](std::string bytes) {
    const Array array = parse_npy(std::move(bytes));
    if (rows == 0) rows = array.rows();
    if (columns == 0) columns = array.columns();
    if (array.rows() != rows || array.columns() != columns) {
      fail("expected the shape [", rows, ", ", columns, "], but found ",
           describe_shape(array.shape()));
    }
    use(array);
  });
}

/// Numbers a part's graphs from `graphs` on, and counts them there.
void add_graph_ids(const Array& ids, Index& graphs, NodeSet& nodes) {
  std::map<Index, Index> renumbered;
  for (const Index id : ids.indices()) {
    const auto [entry, is_new] = renumbered.emplace(id, graphs);
    if (is_new) ++graphs;
    nodes.graph_ids.push_back(entry->second);
  }
}

/// Adds the links of the part that starts at node `first`, less those between two graphs. Returns
/// how many it left out.
std::int64_t add_links(const Coo& links, Index first, const NodeSet& nodes, Coo& edges) {
  const std::int64_t with_all = std::ssize(edges.sources) + std::ssize(links.sources);
  for (std::size_t link = 0; link < links.sources.size(); ++link) {
    const Index source = first + links.sources[link], target = first + links.targets[link];
    if (nodes.graph_ids[source] != nodes.graph_ids[target]) continue;
    append(edges.sources, source);
    append(edges.targets, target);
  }
  return with_all - std::ssize(edges.sources);
}

}  // namespace

void read_ppi(Reading& reading) {
  NodeSet& nodes = reading.nodes;
  std::vector<double> labels;
  Index label_columns = 0, id_columns = 1, graphs = 0;
  std::int64_t crossing = 0;
  const auto read_part = [&](const char* stem, Split part) {
    const std::string prefix = reading.source.path / stem;
    const Index first = nodes.size;
    Index rows = 0;
    with_matrix(prefix + "_feats.npy", rows, nodes.features.columns, [&](const Array& features) {
      if (rows == 0) fail("it has no rows");
      extend(nodes.features.values, features.floats());
    });
    with_matrix(prefix + "_labels.npy", rows, label_columns,
                [&](const Array& array) { extend(labels, array.doubles()); });
    with_matrix(prefix + "_graph_id.npy", rows, id_columns,
                [&](const Array& ids) { add_graph_ids(ids, graphs, nodes); });
    nodes.size = checked_index(std::int64_t{first} + rows, "nodes");
    nodes.split.resize(nodes.size, part);
    with_file(prefix + "_graph.json", [&](const std::string& json) {
      crossing += add_links(LinkScanner(rows).read(json), first, nodes, reading.edges.ends);
    });
  };
  read_part("train", Split::train);
  read_part("valid", Split::validation);
  read_part("test", Split::test);
  const auto of_nodes = [&] {
    set_numeric_labels(nodes, labels, numbered_names(label_columns), nodes.options.task);
  };
  naming(reading.source.path.string(), [&] { read_labels(reading.options.level, {of_nodes}); });
  if (crossing > 0)
    note(nodes.notes, "left out ", counted(crossing, "edge"), " between different graphs");
  reading.flatten();
}

}  // namespace cugat
