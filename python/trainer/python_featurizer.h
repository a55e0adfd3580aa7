// The Featurizer of the Python package, which _library.py gives as a callback.
#pragma once

#include <memory>

#include "cugat/error.h"
#include "cugat/molecules.h"

/// Calls that function of _chemistry.py, and gives its JSON to `send`, together with `reply`. A
/// failure is an object with `error`, and perhaps `missing_module`.
using CugatChemistry = void (*)(const char* function, const char* argument, void* reply,
                                void (*send)(void* reply, const char* json));

namespace cugat {

/// RDKit is not installed.
class MissingModule : public Error {
 public:
  using Error::Error;
};

std::shared_ptr<Featurizer> python_featurizer(CugatChemistry chemistry);

}  // namespace cugat
