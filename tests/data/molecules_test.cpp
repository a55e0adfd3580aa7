// Tables of molecules, with a featurizer that knows no chemistry.
#include "cugat/molecules.h"

#include <gtest/gtest.h>

#include <set>

#include "host/data/columns/smiles.h"
#include "kernels/base/runtime/fail.h"
#include "tests/data/support.h"

namespace cugat::test {
namespace {

/// Makes a chain of a SMILES' letters. Its scaffold is what stands in the first brackets, and a
/// salt follows a point.
class ChainFeaturizer final : public Featurizer {
 public:
  MoleculeFeatures start(const std::string& record) override {
    return {record.empty() ? "chains" : record, {"element=C", "element=other"}, {"order"}};
  }

  Molecule parse(const std::string& smiles) override {
    if (smiles.find('?') != std::string::npos) return {.problem = "it has a question"};
    Molecule molecule{.compound = smiles.substr(0, smiles.find('.')),
                      .scaffold = smiles.substr(0, smiles.find(')') + 1)};
    for (Index atom = 0; atom < std::ssize(smiles); ++atom) {
      molecule.atom_numbers.push_back(atom);
      molecule.atom_names.emplace_back(1, smiles[atom]);
      const float carbon = smiles[atom] == 'C' ? 1 : 0;
      molecule.atom_features.insert(molecule.atom_features.end(), {carbon, 1 - carbon});
      if (atom == 0) continue;
      molecule.bonds.insert(molecule.bonds.end(), {atom - 1, atom});
      molecule.bond_features.push_back(1);
    }
    return molecule;
  }
};

Dataset load_molecules(const std::string& table, LoadOptions options = {}) {
  options.featurizer = std::make_shared<ChainFeaturizer>();
  return load({{"m.csv", table}}, options, "m.csv");
}

/// Each scaffold has that many compounds, and each compound a salt too.
Strings molecule_rows(const std::vector<int>& scaffolds) {
  Strings rows;
  for (std::size_t scaffold = 0; scaffold < scaffolds.size(); ++scaffold) {
    for (int compound = 1; compound <= scaffolds[scaffold]; ++compound) {
      for (const char* salt : {"", ".Cl"}) {
        rows.push_back(text("C(", repeated("N", scaffold + 1), ')', repeated("C", compound), salt,
                            ',', compound, ".5\n"));
      }
    }
  }
  return rows;
}

std::string molecule_table(const Strings& rows) {
  std::string table = "smiles,label\n";
  for (const std::string& row : rows) table += row;
  return table;
}

Strings usual_molecule_rows() {
  std::vector<int> scaffolds(40, 1);
  scaffolds.insert(scaffolds.end(), {20, 15, 10, 5, 4, 3, 3});
  return molecule_rows(scaffolds);
}

/// The part of each scaffold or compound, of which none may have two.
std::map<std::string, Split> parts_by(std::string Molecule::* key, const Dataset& dataset) {
  std::map<std::string, Split> parts;
  for (Index graph = 0; graph < dataset.items(); ++graph) {
    const std::string name = ChainFeaturizer().parse(dataset.molecules->smiles[graph]).*key;
    EXPECT_EQ(parts.emplace(name, dataset.split[graph]).first->second, dataset.split[graph]);
  }
  return parts;
}

TEST(Molecules, BecomeGraphsWithTheirRowsOwnColumns) {
  const Dataset data = load_molecules(
      "SMILES of my compounds\nCompound ID,label,Smiles,heat,inchikey\na,1.5,CO,7,X\nb,2.5,C?,8,Y\n"
      "c,3.5,,9,Z\nd,4.5,N,6,W\n",
      {.edge_features = true});
  EXPECT_EQ(data.feature_names, (Strings{"element=C", "element=other", "heat"}));
  EXPECT_EQ(dense_features_of(data), (Floats{1, 0, 7, 0, 1, 7, 0, 1, 6}));
  EXPECT_EQ(edges_of(data), "a:0>a:1");
  EXPECT_EQ(data.edge_features.values, Floats{1});
  EXPECT_EQ(data.targets, (Floats{1.5, 4.5}));
  EXPECT_EQ(data.molecules->graphs, (Indices{0, -1, -1, 1}));
  expect_note(data, "row 'b' on line 4, 'C?': it has a question");
  expect_note(data, "left out 'inchikey'");
}

TEST(Molecules, AreSplitByScaffoldWhateverTheOrder) {
  Strings rows = usual_molecule_rows();
  const Dataset data = load_molecules(molecule_table(rows));
  EXPECT_EQ(std::ranges::count(data.split, Split::test), 20);
  EXPECT_EQ(std::ranges::count(data.split, Split::validation), 20);
  const auto parts = parts_by(&Molecule::scaffold, data);
  EXPECT_NE(parts,
            parts_by(&Molecule::scaffold, load_molecules(molecule_table(rows), {.split_seed = 1})));

  std::ranges::reverse(rows);
  const Dataset reversed = load_molecules(molecule_table(rows), {.encoding = data.encoding});
  EXPECT_EQ(parts, parts_by(&Molecule::scaffold, reversed));
  EXPECT_FALSE(reversed.split_is_new);
  rows.resize(100);
  EXPECT_TRUE(load_molecules(molecule_table(rows), {.encoding = data.encoding}).split_is_new);
}

TEST(Molecules, FoldsTestEachScaffoldOnce) {
  std::multiset<std::string> tested;
  for (int fold = 0; fold < 4; ++fold) {
    const Dataset data =
        load_molecules(molecule_table(usual_molecule_rows()), {.split_index = fold, .folds = 4});
    EXPECT_EQ(std::ranges::count(data.split, Split::test), 50);
    EXPECT_EQ(std::ranges::count(data.split, Split::validation), 14);
    for (const auto& [scaffold, part] : parts_by(&Molecule::scaffold, data)) {
      if (part == Split::test) tested.insert(scaffold);
    }
  }
  EXPECT_EQ(tested.size(), 47);
  EXPECT_EQ(std::set(tested.begin(), tested.end()).size(), 47);
}

TEST(Molecules, OfOneScaffoldAreSplitByCompound) {
  const std::string series = molecule_table(molecule_rows({30}));
  const Dataset data = load_molecules(series),
                asked = load_molecules(series, {.split_by = SplitBy::molecule});
  expect_note(data, "too few scaffolds");
  EXPECT_EQ(std::ranges::count(data.split, Split::test), 6);
  EXPECT_EQ(parts_by(&Molecule::compound, data), parts_by(&Molecule::compound, asked));
  expect_error([&] { load_molecules(series, {.split_by = SplitBy::scaffold}); }, "too few");
}

TEST(Molecules, KeepTheirOwnSplitButTellOfSharedCompounds) {
  const Dataset data =
      load_molecules("smiles,label,split\nCCO,0,train\nCCN,1,val\nCCO.Cl,0,test\nCC,1,train\n");
  EXPECT_EQ(split_of(data), "TVET");
  expect_note(data, "of 1 held-out row, which flatters the score: '2'");
}

TEST(Molecules, InDoubtAreRefused) {
  const auto expect = [](const char* table, const char* fragment, const LoadOptions& options = {}) {
    expect_error([&] { load_molecules(table, options); }, fragment);
  };
  const char* two = "solute,solvent,label\nCC(=O)O,CC(C)O,1\nCCC#N,CC(C)=O,0\n";
  expect(two, "all hold SMILES; --smiles-column");
  expect_note(load_molecules(two, {.smiles_column = "solute"}), "'solvent' holds SMILES");
  expect("CC(=O)O,1\nCC(C)O,0\nCCC#N,1\n", "expected a header");
  expect("smiles,label\nCCO,1\n", "no column is named 'mass'", {.ignored_columns = {"mass"}});
  expect("smiles,label,k\nCCO,1,a\nC?,0,a\n", "line 3: the id 'a' is repeated", {.id_column = "k"});
  expect_error([] { load({{"m.csv", "smiles,label\nCCO,1\n"}}, {}, "m.csv"); },
               "pip install rdkit");
  expect_refused(nodes_alone("id,x\na,1\n"), "not one", {.split_by = SplitBy::molecule});
}

TEST(Molecules, AreNotSeenInOtherText) {
  for (const Strings& cells : {Strings{"CN", "NO", "CO", "IS"}, Strings{"CCC", "BBB", "BB", "CC"},
                               Strings{"C1", "C22", "C33"}, Strings{"Bob (no)", "[1, 2]", "[]"}})
    EXPECT_FALSE(holds_smiles("code", cells)) << cells[0];
  EXPECT_FALSE(holds_smiles("smiles", Strings{"3", "12"}));
  const Dataset pairs = load_molecules("source,target\nCC(=O)O,CC(C)O\nCC(C)O,CCC#N\n");
  EXPECT_EQ(edges_of(pairs), "CC(=O)O>CC(C)O CC(C)O>CCC#N");
  expect_note(load(column_of({"CC(=O)O", "c1ccccc1", "CCO"}, "drug")), "'drug' holds SMILES");
}

}  // namespace
}  // namespace cugat::test
