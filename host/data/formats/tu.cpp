// A data set of the TU collection (Morris et al. 2020), as a folder or as its zip.
#include <algorithm>

#include "host/data/formats/item_rows.h"
#include "host/data/formats/layouts.h"
#include "host/data/formats/plain_files.h"
#include "host/data/graph_level.h"
#include "host/data/labels.h"
#include "host/data/tables/tables.h"
#include "host/io/archive.h"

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
void read_indicator(const PlainFile& file, Dataset& dataset) {
  for_each_row(file, 1, [&](Table& table) {
    append(dataset.graph_ids, read_within(table, 0, 1, std::numeric_limits<Index>::max()) - 1);
    append(dataset.ids, std::to_string(dataset.graph_ids.size()));
  });
  dataset.edges.nodes = checked_index(std::ssize(dataset.ids), "nodes");
  if (dataset.nodes() == 0) fail(file.name, ": it lists no nodes");
  const Index graphs = std::ranges::max(dataset.graph_ids) + 1;
  if (graphs > dataset.nodes()) {
    fail(file.name, ": it numbers a graph ", graphs, ", but has only ",
         counted(dataset.nodes(), "node"));
  }
  dataset.graph_names.assign(dataset.ids.begin(), dataset.ids.begin() + graphs);
}

/// Any whole number is a class here, -1 too.
void read_tu_labels(const PlainFile& file, const RowCount& count, std::optional<Task> task,
                    Dataset& labelled) {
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
RowCount count_tu_graphs(const PlainFile& file, Dataset& dataset) {
  const std::int64_t graphs = count_item_rows(file, std::ssize(dataset.graph_names));
  if (graphs > dataset.nodes()) {
    fail(file.name, ": it has rows for ", graphs, " graphs, but there are only ",
         counted(dataset.nodes(), "node"));
  }
  dataset.graph_names.assign(dataset.ids.begin(), dataset.ids.begin() + graphs);
  return {graphs, "the graph indicator"};
}

/// The labels are the task, unless there are only attributes or it is regression.
Dataset read_tu_graphs(const TuFiles& files, std::optional<Task> task, Dataset& dataset) {
  Dataset graphs{.level = Level::graphs};
  const std::optional<PlainFile> labels = files.find("graph_labels"),
                                 targets = files.find("graph_attributes");
  if (targets && (!labels || task == Task::regression)) {
    read_tu_labels(*targets, count_tu_graphs(*targets, dataset), task.value_or(Task::regression),
                   graphs);
  } else if (labels) {
    read_tu_labels(*labels, count_tu_graphs(*labels, dataset), task, graphs);
    if (targets)
      graphs.notes.emplace_back("ignored the graphs' attributes; --task regression predicts them");
  }
  return graphs;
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

Dataset read_tu(const Source& source, const ReadOptions& options, const Encoding& earlier,
                Encoding& encoding, EdgeCells& cells) {
  const TuFiles files(source);
  const Level level = options.level.value_or(Level::graphs);
  Dataset dataset;
  read_indicator(files.require(kIndicator), dataset);
  for_each_row(files.require("A"), 2, [&](Table& table) {
    const Index from = read_within(table, 0, 1, dataset.nodes() + 1) - 1;
    add_edge(table.line(), from, read_within(table, 1, 1, dataset.nodes() + 1) - 1, dataset);
  });

  const RowCount nodes{dataset.nodes(), "the graph indicator"};
  std::vector<Column> columns;
  std::vector<std::int64_t> lines;
  if (level == Level::nodes) {
    read_tu_labels(files.require("node_labels"), nodes, options.task, dataset);
  } else if (const std::optional<PlainFile> file = files.find("node_labels")) {
    read_plain_columns(*file, "node_label", /*coded=*/true, nodes, columns, lines);
  }
  if (const std::optional<PlainFile> file = files.find("node_attributes")) {
    read_plain_columns(*file, "node_attribute", /*coded=*/false, nodes, columns, lines);
  }
  naming(source.path.string(), [&] {
    encode_plain_columns(std::move(columns), std::move(lines), options, earlier, dataset, encoding);
  });

  cells.file = source.path.string();
  const RowCount edges{std::ssize(dataset.edges.sources), "the edges"};
  if (const std::optional<PlainFile> file = files.find("edge_labels")) {
    read_plain_columns(*file, "edge_type", /*coded=*/true, edges, cells.columns, cells.lines);
  }
  if (const std::optional<PlainFile> file = files.find("edge_attributes")) {
    read_plain_columns(*file, "edge_attribute", /*coded=*/false, edges, cells.columns, cells.lines);
  }

  if (level != Level::graphs) return dataset;
  const Dataset graphs = read_tu_graphs(files, options.task, dataset);
  dataset.notes.insert(dataset.notes.end(), graphs.notes.begin(), graphs.notes.end());
  raise_to_graphs(dataset, graphs);
  return dataset;
}

}  // namespace cugat
