// A data set of the TU collection (Morris et al. 2020), as a folder or as its zip.

#include "host/data/formats/layouts.h"
#include "host/data/formats/plain_files.h"
#include "host/data/labels.h"
#include "host/data/levels.h"
#include "host/io/archive.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kIndicator = "graph_indicator";

/// Finds the files NAME_PART.txt.
class TuFiles {
 public:
  explicit TuFiles(const Source& source) : path_(source.path), name_(source.name) {
    if (fs::is_directory(path_)) return;
    naming(path_.string(), [&] {
      archive_.emplace(path_, "a zip archive");
      members_ = archive_->names();
    });
  }

  std::optional<PlainFile> find(std::string_view part) const {
    const std::string file = text(name_, '_', part, ".txt");
    if (!archive_) {
      const std::optional<fs::path> found = find_file(path_ / file);
      return found ? std::optional(plain_file(*found)) : std::nullopt;
    }
    const auto found = std::ranges::find_if(
        members_, [&](const std::string& member) { return fs::path(member).filename() == file; });
    if (found == members_.end()) return std::nullopt;
    return PlainFile{text(path_.string(), ": ", quote(file)),
                     [this, member = found - members_.begin()] {
                       return InputFile::holding(archive_->expand(member));
                     }};
  }

  PlainFile require(std::string_view part) const {
    std::optional<PlainFile> file = find(part);
    if (!file) fail(path_.string(), " has no ", quote(text(name_, '_', part, ".txt")));
    return std::move(*file);
  }

 private:
  fs::path path_;
  std::string name_;
  std::optional<Archive> archive_;
  Names members_;
};

/// The files count nodes and graphs from 1, and so do the ids.
void read_indicator(const PlainFile& file, NodeSet& nodes) {
  for_each_row(file, 1, [&](Table& table) {
    append(nodes.graph_ids, read_within(table, 0, 1, kMaxIndex) - 1);
    append(nodes.ids, std::to_string(nodes.graph_ids.size()));
  });
  nodes.size = checked_index(std::ssize(nodes.ids), "nodes");
  if (nodes.size == 0) fail(file.name, ": it lists no nodes");
  const Index graphs = std::ranges::max(nodes.graph_ids) + 1;
  if (graphs > nodes.size) {
    fail(file.name, ": it numbers a graph ", graphs, ", but has only ",
         counted(nodes.size, "node"));
  }
  nodes.graph_names.assign(nodes.ids.begin(), nodes.ids.begin() + graphs);
}

/// Reads labels of which any whole number is a class, -1 too.
void read_tu_labels(const PlainFile& file, const RowCount& count, std::optional<Task> task,
                    NodeSet& labelled) {
  std::vector<double> values;
  const Index width = read_number_rows(file, count, EmptyEnd::missing_column, values);
  naming(file.name, [&] {
    if (width > 1 || task.value_or(Task::classes) != Task::classes) {
      return set_numeric_labels(labelled, values,
                                width > 1 ? numbered_names(width) : Names{"label"}, task);
    }
    set_numbered_classes(labelled, values);
  });
}

/// The indicator cannot show graphs with no node at the end, so a file of the graphs may add those.
RowCount count_tu_graphs(const PlainFile& file, NodeSet& nodes) {
  const std::int64_t graphs = count_item_rows(file, std::ssize(nodes.graph_names));
  if (graphs > nodes.size) {
    fail(file.name, ": it has rows for ", graphs, " graphs, but there are only ",
         counted(nodes.size, "node"));
  }
  nodes.graph_names.assign(nodes.ids.begin(), nodes.ids.begin() + graphs);
  return {graphs, "the graph indicator"};
}

/// Labels the graphs by their labels, or by their attributes if there are only those or the task is
/// regression.
void read_tu_graphs(const TuFiles& files, NodeSet& nodes, NodeSet& graphs) {
  const std::optional<Task> task = graphs.options.task;
  const std::optional<PlainFile> labels = files.find("graph_labels"),
                                 targets = files.find("graph_attributes");
  if (targets && (!labels || task == Task::regression)) {
    read_tu_labels(*targets, count_tu_graphs(*targets, nodes), task.value_or(Task::regression),
                   graphs);
  } else if (labels) {
    read_tu_labels(*labels, count_tu_graphs(*labels, nodes), task, graphs);
    if (targets)
      note(graphs.notes, "ignored the graphs' attributes; --task regression predicts them");
  }
}

/// Reads the columns of the nodes and the edges. The nodes' labels are one unless they are read.
void read_tu_columns(const TuFiles& files, Reading& reading) {
  const auto read = [&](const char* part, const char* name, bool coded, const RowCount& count,
                        RowSet& set) {
    if (const std::optional<PlainFile> file = files.find(part))
      read_plain_columns(*file, name, coded, count, set);
  };
  NodeSet& nodes = reading.nodes;
  const RowCount each_node{nodes.size, "the graph indicator"};
  if (!nodes.labelled) read("node_labels", "node_label", /*coded=*/true, each_node, nodes);
  read("node_attributes", "node_attribute", /*coded=*/false, each_node, nodes);
  EdgeSet& edges = reading.edges;
  edges.name = reading.source.path.string();
  reading.encoding.nodes = naming(edges.name, [&] { return encode_plain_columns(nodes); });
  const RowCount each_edge{std::ssize(edges.ends.sources), "the edges"};
  read("edge_labels", "edge_type", /*coded=*/true, each_edge, edges);
  read("edge_attributes", "edge_attribute", /*coded=*/false, each_edge, edges);
}

}  // namespace

std::optional<std::string> tu_name(const fs::path& file) {
  std::string name = file.filename();
  if (name.ends_with(".gz")) name.resize(name.size() - 3);
  const std::string ending = text('_', kIndicator, ".txt");
  // macOS adds a hidden twin of each file to an archive.
  if (!name.ends_with(ending) || name.starts_with('.')) return std::nullopt;
  return name.substr(0, name.size() - ending.size());
}

void read_tu(Reading& reading) {
  const TuFiles files(reading.source);
  NodeSet& nodes = reading.nodes;
  read_indicator(files.require(kIndicator), nodes);
  for_each_row(files.require("A"), 2, [&](Table& table) {
    const Index from = read_within(table, 0, 1, nodes.size + 1) - 1;
    reading.edges.connect(nodes, from, read_within(table, 1, 1, nodes.size + 1) - 1, table.line());
  });

  nodes.labelled = false;
  const auto of_links = [&] {
    read_tu_columns(files, reading);
    reading.flatten();
  };
  const auto of_nodes = [&] {
    nodes.labelled = true;
    read_tu_labels(files.require("node_labels"), {nodes.size, "the graph indicator"},
                   nodes.options.task, nodes);
    of_links();
  };
  const auto of_graphs = [&] {
    read_tu_columns(files, reading);
    read_tu_graphs(files, nodes, reading.graphs);
    reading.flatten();
    raise_to_graphs(reading.dataset, reading.graphs);
  };
  read_labels(reading.options.level, {of_nodes, of_graphs, of_links, /*prefers_graphs=*/true});
}

}  // namespace cugat
