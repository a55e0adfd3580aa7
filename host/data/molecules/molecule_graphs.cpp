// Making the graphs of a table's molecules, through the Featurizer of the options.
#include "cugat/molecules.h"
#include "host/data/molecules/molecule_table.h"
#include "host/data/molecules/molecules.h"
#include "host/data/tables/tables.h"
#include "host/io/arrow_table.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

/// So many rows that do not parse get a note each.
constexpr std::size_t kMaxProblemsNoted = 10;

/// The columns that features of these names stand for.
std::vector<ColumnEncoding> columns_of_features(const Names& features) {
  std::vector<ColumnEncoding> columns;
  for (const std::string& feature : features) {
    const std::size_t mark = feature.find('=');
    const std::string name = feature.substr(0, mark);
    if (columns.empty() || columns.back().name != name) {
      columns.push_back(
          {.name = name, .role = mark == std::string::npos ? Role::number : Role::category});
    }
    if (mark != std::string::npos) columns.back().categories.push_back(feature.substr(mark + 1));
  }
  return columns;
}

void start_featurizer(Reading& reading) {
  MoleculeFeatures made = reading.asked.featurizer->start(reading.earlier.molecules.features);
  reading.encoding.molecules.features = std::move(made.record);
  for (const std::string& each : made.notes) note(reading.dataset.notes, each);
  const auto set_names = [](Names names, RowSet& set, TableEncoding& encoding) {
    encoding.columns = columns_of_features(names);
    set.features.columns = static_cast<Index>(names.size());
    set.feature_names = std::move(names);
  };
  set_names(std::move(made.of_atoms), reading.nodes, reading.encoding.nodes);
  if (*reading.merged.edge_features)
    set_names(std::move(made.of_bonds), reading.edges, reading.encoding.edges);
}

void append_values(const std::vector<float>& values, Features& to) {
  make_room(to.values, values.size());
  to.values.insert(to.values.end(), values.begin(), values.end());
}

void add_molecule(Molecule molecule, const std::string& id, Reading& reading) {
  NodeSet& nodes = reading.nodes;
  EdgeSet& edges = reading.edges;
  const std::size_t atoms = molecule.atom_numbers.size(), bonds = molecule.bonds.size() / 2;
  const auto is_atom = [&](Index atom) { return static_cast<std::size_t>(atom) < atoms; };
  const bool has_bond_features = edges.features.columns > 0;
  if (atoms == 0 || molecule.atom_names.size() != atoms ||
      molecule.atom_features.size() != atoms * nodes.features.columns ||
      molecule.bonds.size() != 2 * bonds || !std::ranges::all_of(molecule.bonds, is_atom) ||
      (has_bond_features && molecule.bond_features.size() != bonds * edges.features.columns))
    fail("the featurizer's graph of ", quote(id), " does not have the sizes of cugat/molecules.h");

  const Index first = nodes.size;
  checked_index(first + static_cast<std::int64_t>(atoms), "atoms");
  for (std::size_t atom = 0; atom < atoms; ++atom) {
    nodes.add(text(id, ':', molecule.atom_numbers[atom]));
    append(nodes.names, std::move(molecule.atom_names[atom]));
    append(nodes.graph_ids, static_cast<Index>(nodes.graph_names.size()));
  }
  append(nodes.graph_names, id);
  append_values(molecule.atom_features, nodes.features);
  for (std::size_t bond = 0; bond < bonds; ++bond) {
    append(edges.ends.sources, first + molecule.bonds[2 * bond]);
    append(edges.ends.targets, first + molecule.bonds[2 * bond + 1]);
  }
  if (has_bond_features) append_values(molecule.bond_features, edges.features);
  append(reading.compounds, std::move(molecule.compound));
  append(reading.scaffolds, std::move(molecule.scaffold));
}

/// Returns a line about each row that has no molecule.
Names add_molecules(const MoleculeTable& table, Reading& reading, MoleculeRows& rows) {
  std::uint64_t done = 0, total = 0;
  for (const Names& row : table.rows) total += row[table.smiles].size();
  Names problems;
  for (std::size_t at = 0; at < table.rows.size(); ++at) {
    const std::string& id = rows.ids.emplace_back(plain_id(table.rows[at][table.id]));
    const std::string& smiles = rows.smiles.emplace_back(table.rows[at][table.smiles]);
    Molecule molecule = smiles.empty() ? Molecule{.problem = "it is empty"}
                                       : reading.asked.featurizer->parse(smiles);
    report_reading(reading.source.graphs, done += smiles.size(), total);
    rows.graphs.push_back(molecule.problem.empty() ? static_cast<Index>(reading.compounds.size())
                                                   : -1);
    if (molecule.problem.empty()) {
      add_molecule(std::move(molecule), id, reading);
    } else {
      problems.push_back(text("row ", quote(id),
                              reading.asked.graphs_table ? "" : text(" on line ", table.lines[at]),
                              ", ", quote(smiles), ": ", molecule.problem));
    }
  }
  return problems;
}

void note_problems(const Names& problems, Notes notes) {
  if (problems.empty()) return;
  note(notes, "left out ", counted(std::ssize(problems), "row"),
       " whose SMILES does not parse; such a row gets no prediction");
  for (std::size_t at = 0; at < std::min(problems.size(), kMaxProblemsNoted); ++at)
    note(notes, problems[at]);
  if (problems.size() > kMaxProblemsNoted)
    note(notes, "and ", problems.size() - kMaxProblemsNoted,
         " more; the JSON's 'unparsed' has all");
}

/// A split of the table's own is kept as it is, but the user should know if it flatters.
void note_shared_compounds(Reading& reading) {
  const std::vector<Split>& split = reading.dataset.split;
  if (reading.asked.folds > 0) return;
  NodeIds trained;
  for (std::size_t graph = 0; graph < split.size(); ++graph) {
    if (split[graph] == Split::train) trained.add(reading.compounds[graph]);
  }
  Names shared;
  for (std::size_t graph = 0; graph < split.size(); ++graph) {
    if (split[graph] > Split::train && trained.find(reading.compounds[graph]))
      shared.push_back(reading.dataset.graph_names[graph]);
  }
  if (shared.empty()) return;
  note(reading.dataset.notes,
       "the table's split trains on the molecule, or a salt or stereoisomer, of ",
       counted(std::ssize(shared), "held-out row"),
       ", which flatters the score: ", quote_list(shared));
}

}  // namespace

void check_molecule_options(const LoadOptions& options) {
  const auto refuse = [](bool given, const char* option) {
    if (given) fail(option, " is not for a table of molecules");
  };
  refuse(!options.nodes_file.empty(), "--nodes");
  refuse(!options.graphs_file.empty() && !options.graphs_table, "--graphs");
  refuse(!options.source_column.empty(), "--source-column");
  refuse(!options.target_column.empty(), "--target-column");
  refuse(!options.graph_column.empty(), "--graph-column");
  refuse(options.unknown_nodes.has_value(), "--unknown-nodes");
  refuse(options.level == Level::nodes, "--level nodes");
  refuse(options.level == Level::links, "--task links");
}

void read_molecules(Reading& reading) {
  const std::filesystem::path& path = reading.source.graphs;
  Dataset& dataset = reading.dataset;
  if (reading.converts) fail(path.string(), ": a table of molecules cannot be converted");
  TableFile file(path, reading.asked.graphs_table);
  const MoleculeTable table =
      file.use([&](Table& cells) { return read_molecule_table(cells, reading, dataset.notes); });
  file.note_skipped_lines(dataset.notes);
  const std::string& column = reading.encoding.molecules.column = table.header[table.smiles];
  if (!reading.asked.featurizer) {
    fail(path.string(), ": ", quote(column),
         " holds SMILES, which take RDKit; use the cugat command or cugat.fit of the Python "
         "package, after pip install rdkit");
  }
  start_featurizer(reading);

  const auto rows = std::make_shared<MoleculeRows>(table.header[table.id], column);
  const Names problems = add_molecules(table, reading, *rows);
  if (reading.compounds.empty()) fail(path.string(), ": no SMILES parses; ", problems[0]);
  if (column != reading.earlier.molecules.column)
    note(dataset.notes, "took ", quote(column), " as the SMILES of molecules");
  note_problems(problems, dataset.notes);
  reading.flatten();

  std::vector<Index> parsed;
  for (Index row = 0; row < std::ssize(rows->graphs); ++row) {
    if (rows->graphs[row] >= 0) parsed.push_back(row);
  }
  reading.graphs.options.id_column.clear();
  reading.graphs.options.graph_column = rows->id_column;
  TableFile graph_file(open_graph_rows(table, parsed), path);
  join_graph_table(graph_file, /*labels_graphs=*/true, reading);
  dataset.molecules = rows;
  note_shared_compounds(reading);
  if (reading.asked.split_by && !dataset.split.empty() && reading.asked.folds == 0)
    fail("--split-by draws a split, but the table has one; --ignore-column leaves that out");
}

}  // namespace cugat
