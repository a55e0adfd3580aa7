#include "host/data/load_options.h"

#include "host/data/formats/layouts.h"
#include "host/io/context.h"
#include "host/io/strings.h"

namespace cugat {
namespace {

Encoding at_level(Encoding earlier, std::optional<Level> level) {
  if (level.value_or(earlier.level) == earlier.level) return earlier;
  earlier.task.reset();
  earlier.class_names.clear();
  earlier.label_form = earlier.graph_label_form = LabelForm::numbers;
  earlier.split_index = earlier.folds = 0;
  earlier.split_digest.clear();
  earlier.pinned_draws.clear();
  earlier.witnesses.clear();
  earlier.old_split = false;
  // A label that the model left out may be the one to predict now.
  const auto is_left_out = [](const ColumnEncoding& column) {
    return column.role == Role::ignored;
  };
  std::erase_if(earlier.columns, is_left_out);
  std::erase_if(earlier.graph_columns, is_left_out);
  return earlier;
}

void check_array_options(const Source& source, const LoadOptions& options) {
  const auto refuse = [&](bool given, const char* option) {
    if (!given) return;
    fail(option, " is for tables, and ", quote(source.name),
         " is a folder of arrays; give it when the tables are converted");
  };
  refuse(!options.id_column.empty(), "--id-column");
  refuse(!options.label_columns.empty(), "--label-column");
  refuse(!options.split_column.empty(), "--split-column");
  refuse(!options.graph_column.empty(), "--graph-column");
  refuse(!options.source_column.empty(), "--source-column");
  refuse(!options.target_column.empty(), "--target-column");
  refuse(!options.ignored_columns.empty(), "--ignore-column");
  refuse(!options.column_kinds.empty(), "--column");
  refuse(options.unknown_nodes.has_value(), "--unknown-nodes");
  refuse(options.decimal_mark.has_value(), "--decimal");
  refuse(options.date_order.has_value(), "--date-order");
  refuse(options.missing_marks.has_value(), "--missing");
}

}  // namespace

Encoding earlier_encoding(const LoadOptions& options) {
  return at_level(read_encoding(options.encoding), options.level);
}

Encoding stored_encoding(const Manifest& manifest, std::optional<Level> level) {
  Encoding stored = read_encoding(manifest.encoding);
  if (!manifest.files.empty()) stored.level = manifest.level.value_or(stored.level);
  return at_level(std::move(stored), level);
}

ReadOptions with_stored(const std::filesystem::path& folder, const LoadOptions& options,
                        const Encoding& earlier) {
  const Manifest manifest = read_manifest(folder);
  const Encoding stored =
      naming(folder.string(), [&] { return stored_encoding(manifest, options.level); });
  LoadOptions asked = options;
  if (options.encoding.empty() && !asked.level) asked.level = manifest.level;
  ReadOptions merged = with_earlier(asked, options.encoding.empty() ? stored : earlier);
  if (merged.folds > 0 || stored.folds > 0 || manifest.splits <= 1) return merged;
  if (const int index = asked.split_index.value_or(0); index != 0 && index != stored.split_index) {
    fail("--split-index is ", index, ", but ", folder.string(), " holds only split ",
         stored.split_index, "; convert the data again with that option");
  }
  merged.split_index = 0;
  return merged;
}

ReadOptions with_earlier(const LoadOptions& asked, const Encoding& earlier) {
  ReadOptions options{asked, earlier.split_index};
  if (!options.split_seed) options.split_seed = earlier.split_seed;
  if (!options.task) options.task = earlier.task;
  if (!options.unknown_nodes) options.unknown_nodes = earlier.unknown_nodes;
  if (!options.missing_marks) options.missing_marks = earlier.missing_marks;
  if (!options.level && !options.encoding.empty()) options.level = earlier.level;
  if (options.folds == 0) options.folds = earlier.folds;
  if (!options.two_sided && earlier.level == Level::links) options.two_sided = earlier.two_sided;
  if (options.level == Level::links) options.task.reset();
  return options;
}

void check_options(const Source& source, const LoadOptions& options, std::optional<Level> level) {
  const bool links = level == Level::links;
  if (options.folds < 0 || options.folds == 1)
    fail("--folds is ", options.folds, ", but must be at least 2");
  if (links && options.folds > 0) {
    fail(
        "--folds deals out labelled nodes or graphs, not links; --split-seed holds out other "
        "edges");
  }
  if (links && !options.graphs_file.empty()) fail("--graphs is of no use to --task links");
  if (!links && options.two_sided == true) fail("--two-sided is for --task links");

  if (source.layout == Layout::arrays) check_array_options(source, options);
  const bool tables = source.layout == Layout::tables;
  const bool edge_columns = !options.source_column.empty() || !options.target_column.empty();
  if (!tables && (!options.nodes_file.empty() || !options.edges_file.empty() || edge_columns)) {
    fail("--nodes, --edges and the column options are for tables, and ", quote(source.name),
         " is not one");
  }
  if (!tables && !options.graphs_file.empty()) {
    fail("--graphs is for tables, and ", quote(source.name), " is not one");
  }
  const bool has_graphs = !source.graphs.empty();
  const bool node_columns =
      !options.id_column.empty() ||
      (!options.label_columns.empty() && !has_graphs && !(tables && links)) ||
      (!options.split_column.empty() && !has_graphs && !(tables && links)) ||
      (!options.graph_column.empty() && !has_graphs && !(tables && level == Level::graphs));
  if (node_columns && (source.nodes.empty() || extension_of(source.nodes) == ".content")) {
    fail("the options that name node columns need a node table with a header, and ",
         quote(source.name), " has none");
  }
  if (options.unknown_nodes && source.nodes.empty() && !has_graphs) {
    fail("--unknown-nodes needs a node table, and ", quote(source.name), " has none");
  }
}

void check_cell_options(const Source& source, const LoadOptions& options, const EdgeCells& cells) {
  if (!source.nodes.empty() || !source.graphs.empty() || !cells.columns.empty()) return;
  if (options.decimal_mark || options.date_order || options.missing_marks) {
    fail("--decimal, --date-order and --missing need a node table or edges with columns, and ",
         quote(source.name), " has neither");
  }
}

}  // namespace cugat
