// Tables of molecules. The library reads the table and draws the split, and a Featurizer makes the
// graph of each SMILES. The Python package has one that uses RDKit.
#pragma once

#include <string>
#include <vector>

#include "cugat/graph.h"

namespace cugat {

/// The inputs that a Featurizer makes. Those named COLUMN=VALUE are the 0/1 marks of a category.
struct MoleculeFeatures {
  std::string record;  ///< How they are made, in the featurizer's own words. A model keeps this.
  std::vector<std::string> of_atoms, of_bonds;
  std::vector<std::string> notes;  ///< For the user.
};

/// The graph of one SMILES. Only `atom_numbers` may depend on how the molecule is spelled.
struct Molecule {
  std::string problem;                  ///< Why there is no graph; else empty.
  std::vector<Index> atom_numbers;      ///< [atoms]: each one's place in the SMILES, from 0.
  std::vector<std::string> atom_names;  ///< [atoms], for reports.
  std::vector<float> atom_features;     ///< [atoms, of_atoms]
  std::vector<Index> bonds;             ///< [bonds, 2]: the two atoms of each.
  std::vector<float> bond_features;     ///< [bonds, of_bonds]
  std::string compound;                 ///< The same for a molecule's salts and stereoisomers.
  std::string scaffold;  ///< The same for one compound, and for others with the same rings.
};

class Featurizer {
 public:
  virtual ~Featurizer() = default;
  /// Comes first in each load. `record` is that of a model, whose inputs are to be made again, or
  /// empty. Throws Error if it cannot make them.
  virtual MoleculeFeatures start(const std::string& record) = 0;
  virtual Molecule parse(const std::string& smiles) = 0;
};

/// The rows of a table of molecules, in its order.
struct MoleculeRows {
  std::string id_column, smiles_column;  ///< The first is "row" if the rows are counted, from 0.
  std::vector<std::string> ids, smiles;
  std::vector<Index> graphs;  ///< That of each row, or -1 if it has no molecule.
};

}  // namespace cugat
