#include "host/data/reading.h"

#include "host/data/column_names.h"
#include "host/data/formats/manifest.h"
#include "host/data/labels.h"
#include "host/data/levels.h"
#include "host/data/molecules/molecules.h"
#include "host/io/context.h"
#include "host/io/made_features.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

/// The encoding, less what it says of labels and splits if `level` is another than its own.
Encoding at_level(Encoding earlier, std::optional<Level> level) {
  if (level.value_or(earlier.level) == earlier.level) return earlier;
  earlier.task.reset();
  earlier.class_names.clear();
  earlier.nodes.label_form = earlier.graphs.label_form = LabelForm::numbers;
  earlier.split_index = 0;
  earlier.forget_split();
  // A label that the model left out may be the one to predict now.
  const auto is_left_out = [](const ColumnEncoding& column) {
    return column.role == Role::ignored;
  };
  std::erase_if(earlier.nodes.columns, is_left_out);
  std::erase_if(earlier.graphs.columns, is_left_out);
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
  refuse(!options.time_column.empty(), "--time-column");
  refuse(!options.ignored_columns.empty(), "--ignore-column");
  refuse(!options.column_kinds.empty(), "--column");
  refuse(options.unknown_nodes.has_value(), "--unknown-nodes");
  refuse(options.decimal_mark.has_value(), "--decimal");
  refuse(options.date_order.has_value(), "--date-order");
  refuse(options.missing_marks.has_value(), "--missing");
}

void check_database_options(const Source& source, const LoadOptions& options, bool links) {
  const auto refuse = [&](bool given, const char* option, const char* advice = "") {
    if (given) fail(option, " is not for related tables, as ", quote(source.name), " is", advice);
  };
  constexpr const char* kSeeSchema = "; --schema names their keys and times";
  refuse(!options.nodes_file.empty(), "--nodes");
  refuse(!options.edges_file.empty(), "--edges");
  refuse(!options.graphs_file.empty(), "--graphs");
  refuse(!options.id_column.empty(), "--id-column", kSeeSchema);
  refuse(!links && !options.source_column.empty(), "--source-column", kSeeSchema);
  refuse(!links && !options.target_column.empty(), "--target-column", kSeeSchema);
  refuse(!options.time_column.empty(), "--time-column", kSeeSchema);
  refuse(!options.graph_column.empty(), "--graph-column");
  refuse(options.unknown_nodes.has_value(), "--unknown-nodes");
  refuse(options.two_sided == true, "--two-sided");
  refuse(options.level == Level::graphs, "--level graphs");
  if (links) link_rules().check_options(options);
  if (!links && !options.link_table.empty()) fail("--link-table is for --task links");
}

void check_options(const Source& source, const LoadOptions& options, const LevelRules& level) {
  if (options.folds < 0 || options.folds == 1)
    fail("--folds is ", options.folds, ", but must be at least 2");
  if (source.layout != Layout::molecules && (!options.smiles_column.empty() || options.split_by)) {
    fail("--smiles-column and --split-by are for a table of molecules, given alone, and ",
         quote(source.name), " is not one");
  }
  if (source.layout == Layout::database)
    return check_database_options(source, options, !level.needs_labels());
  if (!options.link_table.empty())
    fail("--link-table is for related tables, and ", quote(source.name), " is no folder of them");
  if (!options.schema_file.empty() || !options.schema.empty())
    fail("--schema is for related tables, and ", quote(source.name), " is no folder of them");
  level.check_options(options);
  if (source.layout == Layout::molecules) return check_molecule_options(options);

  if (source.layout == Layout::arrays) check_array_options(source, options);
  const bool tables = source.layout == Layout::tables;
  const bool edge_columns = !options.source_column.empty() || !options.target_column.empty();
  if (!tables && (!options.nodes_file.empty() || !options.edges_file.empty() || edge_columns)) {
    fail("--nodes, --edges and the column options are for tables, and ", quote(source.name),
         " is not one");
  }
  if (!tables && !options.time_column.empty() && !disowns_times(options.time_column))
    fail("--time-column is for tables, and ", quote(source.name), " is not one");
  if (!tables && !options.graphs_file.empty()) {
    fail("--graphs is for tables, and ", quote(source.name), " is not one");
  }
  const bool has_graphs = !source.graphs.empty();
  LoadOptions own = options;
  if (tables) level.drop_edge_columns(own);
  const bool node_columns =
      !own.id_column.empty() ||
      (!has_graphs &&
       (!own.label_columns.empty() || !own.split_column.empty() || !own.graph_column.empty()));
  if (node_columns && (source.nodes.empty() || extension_of(source.nodes) == ".content")) {
    fail("the options that name node columns need a node table with a header, and ",
         quote(source.name), " has none");
  }
  if (options.unknown_nodes && source.nodes.empty() && !has_graphs) {
    fail("--unknown-nodes needs a node table, and ", quote(source.name), " has none");
  }
}

Encoding stored_encoding(const Source& source, std::optional<Level> level) {
  if (source.layout != Layout::arrays) return {};
  const Manifest manifest = read_manifest(source.path);
  Encoding stored = naming(source.path.string(), [&] { return read_encoding(manifest.encoding); });
  if (!manifest.files.empty()) stored.level = manifest.level.value_or(stored.level);
  return at_level(std::move(stored), level);
}

/// Fills the options that are unset from an encoding.
void fill_options(ReadOptions& options, const Encoding& earlier) {
  options.default_split = earlier.split_index;
  if (!options.split_seed) options.split_seed = earlier.split_seed;
  if (!options.task) options.task = earlier.task;
  if (!options.unknown_nodes) options.unknown_nodes = earlier.unknown_nodes;
  if (!options.missing_marks) options.missing_marks = earlier.missing_marks;
  if (!options.level && !options.encoding.empty()) options.level = earlier.level;
  if (options.folds == 0) options.folds = earlier.folds;
  rules_of(options.level).fill_options(options, earlier);
}

/// The options as the model's encoding fills them, or with no model that of a converted folder.
ReadOptions merge_options(const LoadOptions& asked, const Source& source, const Encoding& earlier,
                          const Encoding& stored) {
  ReadOptions merged{asked};
  merged.known_classes = earlier.class_names;
  merged.old_cells = earlier.old_cells;
  if (!merged.edge_features) merged.edge_features = earlier.edges.has_features();
  const bool arrays = source.layout == Layout::arrays, by_folder = arrays && asked.encoding.empty();
  const Manifest manifest = arrays ? read_manifest(source.path) : Manifest();
  if (by_folder && !merged.level) merged.level = manifest.level;
  fill_options(merged, by_folder ? stored : earlier);
  if (merged.folds > 0 || stored.folds > 0 || manifest.splits <= 1) return merged;
  if (const int index = asked.split_index.value_or(0); index != 0 && index != stored.split_index) {
    fail("--split-index is ", index, ", but ", source.path.string(), " holds only split ",
         stored.split_index, "; convert the data again with that option");
  }
  merged.split_index = 0;
  return merged;
}

/// The files' own splits go unused under folds that are asked for. Folds that an encoding remembers
/// give way to them.
ReadOptions for_readers(const LoadOptions& asked, ReadOptions merged, Layout layout) {
  if (merged.folds > 0) {
    merged.default_split = asked.folds > 0 ? 0 : asked.split_index.value_or(0);
    merged.split_index.reset();
    merged.folds = asked.folds;
  }
  if (!rules_of(merged.level).needs_labels() && layout != Layout::ogb) merged.split_index = 0;
  return merged;
}

}  // namespace

int ReadOptions::split_among(int splits) const {
  const int index = split_index.value_or(default_split);
  if (index >= 0 && index < splits) return index;
  if (!split_index) return 0;
  fail("--split-index is ", index, ", but the data has ", counted(splits, "split"),
       ", counted from 0");
}

int ReadOptions::choose_split(std::int64_t count, int& splits) const {
  splits = checked_index(std::max<std::int64_t>(count, 1), "splits");
  return split_among(splits);
}

Reading::Reading(const std::string& named, const LoadOptions& given, bool to_convert)
    : asked(with_table_names(given)),
      source(identify(named, asked)),
      shown(named.empty() ? source.name : named),
      converts(to_convert),
      earlier(at_level(read_encoding(asked.encoding), asked.level)),
      stored(stored_encoding(source, asked.level)),
      merged(merge_options(asked, source, earlier, stored)),
      options(for_readers(asked, merged, source.layout)) {
  const LevelRules& level = rules_of(merged.level);
  if (const bool related = source.layout == Layout::database;
      !asked.encoding.empty() && related == earlier.database.tables.empty()) {
    fail("the model was trained on ", related ? "a graph" : "related tables", ", but ",
         quote(source.name), " is ", related ? "related tables" : "a graph");
  }
  if (const bool molecules = source.layout == Layout::molecules;
      !asked.encoding.empty() && molecules == earlier.molecules.column.empty()) {
    fail("the model was ", molecules ? "not " : "", "trained on a table of SMILES, but ",
         quote(source.name), " is ", molecules ? "" : "not ", "one");
  }
  check_options(source, asked, level);
  if (!earlier.database.tables.empty() && merged.level != earlier.level)
    fail("a model of related tables serves only its own task, whether that is labels or links");
  // The level of a model may be another than the folder's.
  encoding = stored = at_level(std::move(stored), merged.level);
  serves_links |= !level.needs_labels();
  graphs.of_graphs = true;
  edges.takes_wide_columns = false;
  // The columns of an edge table may say which rows are links, and their split.
  edges.wanted = *merged.edge_features || (serves_links && source.has_tables());
}

void Reading::flatten() {
  dataset.edges = std::move(edges.ends);
  dataset.edges.nodes = nodes.size;
  dataset.ids = std::move(nodes.ids);
  dataset.names = std::move(nodes.names);
  dataset.graph_ids = std::move(nodes.graph_ids);
  dataset.graph_names = std::move(nodes.graph_names);
  dataset.features = std::move(nodes.features);
  dataset.feature_names = std::move(nodes.feature_names);
  dataset.feature_offsets = std::move(nodes.feature_offsets);
  dataset.split = std::move(nodes.split);
  dataset.splits = nodes.splits;
  move_labels(nodes, dataset);
}

void set_constant_feature(Dataset& dataset) {
  dataset.features = {.columns = 1, .values = std::vector(dataset.nodes(), 1.0F)};
  dataset.feature_names = {kConstantFeature};
  dataset.feature_offsets.clear();
}

void make_constant_feature(Dataset& dataset) {
  set_constant_feature(dataset);
  note(dataset.notes, "the data has no features, so each node got the constant 1");
}

}  // namespace cugat
