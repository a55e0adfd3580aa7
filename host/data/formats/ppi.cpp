// PPI as PyTorch Geometric and DGL download it: four files for each part of the split.
#include "host/data/formats/layouts.h"
#include "host/data/labels.h"
#include "host/data/levels.h"
#include "host/io/array.h"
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

template <class Use>
void with_file(const std::string& name, const Use& use) {
  const std::string path = plain_or_gzip(name);
  naming(path, [&] { use(read_file(path)); });
}

/// An expected size of 0 takes the array's.
void check_shape(const Array& array, Index& rows, Index& columns) {
  if (rows == 0) rows = array.rows();
  if (columns == 0) columns = array.columns();
  if (array.rows() != rows || array.columns() != columns) {
    fail("expected the shape [", rows, ", ", columns, "], but found ",
         describe_shape(array.shape()));
  }
}

template <class Value>
void extend(std::vector<Value>& values, const std::vector<Value>& more) {
  make_room(values, more.size());
  values.insert(values.end(), more.begin(), more.end());
}

class PartReader {
 public:
  PartReader(NodeSet& nodes, Coo& edges) : nodes_(nodes), edges_(edges) {}

  void read(const std::string& prefix, Split part) {
    const Index first = nodes_.size;
    Index nodes = 0;
    with_file(prefix + "_feats.npy", [&](std::string bytes) {
      const Array features = parse_npy(std::move(bytes));
      check_shape(features, nodes, nodes_.features.columns);
      if (nodes == 0) fail("it has no rows");
      extend(nodes_.features.values, features.floats());
    });
    with_file(prefix + "_labels.npy", [&](std::string bytes) {
      const Array labels = parse_npy(std::move(bytes));
      check_shape(labels, nodes, label_columns_);
      extend(labels_, labels.doubles());
    });
    with_file(prefix + "_graph_id.npy",
              [&](std::string bytes) { add_graph_ids(parse_npy(std::move(bytes)), nodes); });
    nodes_.size = checked_index(std::int64_t{first} + nodes, "nodes");
    nodes_.split.resize(nodes_.size, part);
    with_file(prefix + "_graph.json",
              [&](const std::string& json) { add_links(LinkScanner(nodes).read(json), first); });
  }

  void finish(std::optional<Level> level) {
    const auto of_nodes = [&] {
      set_numeric_labels(nodes_, labels_, numbered_names(label_columns_), nodes_.options.task);
    };
    read_labels(level, {of_nodes});
    if (crossing_ > 0)
      note(nodes_.notes, "left out ", counted(crossing_, "edge"), " between different graphs");
  }

 private:
  void add_graph_ids(const Array& ids, Index nodes) {
    Index one = 1;
    check_shape(ids, nodes, one);
    std::map<Index, Index> renumbered;
    for (const Index id : ids.indices()) {
      const auto [entry, is_new] = renumbered.emplace(id, graphs_);
      if (is_new) ++graphs_;
      nodes_.graph_ids.push_back(entry->second);
    }
  }

  void add_links(const Coo& links, Index first) {
    for (std::size_t link = 0; link < links.sources.size(); ++link) {
      const Index source = first + links.sources[link], target = first + links.targets[link];
      if (nodes_.graph_ids[source] != nodes_.graph_ids[target]) {
        ++crossing_;
        continue;
      }
      append(edges_.sources, source);
      append(edges_.targets, target);
    }
  }

  NodeSet& nodes_;
  Coo& edges_;
  std::vector<double> labels_;
  Index label_columns_ = 0;
  Index graphs_ = 0;
  std::int64_t crossing_ = 0;
};

}  // namespace

void read_ppi(Reading& reading) {
  const fs::path& folder = reading.source.path;
  PartReader reader(reading.nodes, reading.edges.ends);
  reader.read(folder / "train", Split::train);
  reader.read(folder / "valid", Split::validation);
  reader.read(folder / "test", Split::test);
  naming(folder.string(), [&] { reader.finish(reading.options.level); });
  reading.flatten();
}

}  // namespace cugat
