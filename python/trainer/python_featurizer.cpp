#include "python/trainer/python_featurizer.h"

#include <nlohmann/json.hpp>

namespace cugat {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(MoleculeFeatures, record, of_atoms, of_bonds, notes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Molecule, problem, atom_numbers, atom_names,
                                                atom_features, bonds, bond_features, compound,
                                                scaffold)

namespace {

class PythonFeaturizer final : public Featurizer {
 public:
  explicit PythonFeaturizer(CugatChemistry chemistry) : chemistry_(chemistry) {}

  MoleculeFeatures start(const std::string& record) override { return call("start", record); }
  Molecule parse(const std::string& smiles) override { return call("parse", smiles); }

 private:
  nlohmann::json call(const char* function, const std::string& argument) const {
    std::string reply;
    chemistry_(function, argument.c_str(), &reply,
               [](void* text, const char* json) { *static_cast<std::string*>(text) = json; });
    if (reply.empty()) throw Error("interrupted");
    nlohmann::json object = nlohmann::json::parse(reply);
    const std::string error = object.value("error", "");
    if (object.contains("missing_module")) throw MissingModule(error);
    if (!error.empty()) throw Error(error);
    return object;
  }

  CugatChemistry chemistry_;
};

}  // namespace

std::shared_ptr<Featurizer> python_featurizer(CugatChemistry chemistry) {
  return std::make_shared<PythonFeaturizer>(chemistry);
}

}  // namespace cugat
