// libFuzzer's entry point, for the target that $CUGAT_FUZZ_TARGET names.
#include <cstdint>
#include <cstdlib>
#include <map>

#include "cugat/error.h"
#include "tests/fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace fuzz = cugat::fuzz;
  static const std::map<std::string, void (*)(const std::string&)> targets{
      {"pickle", fuzz::pickle},
      {"npy", fuzz::npy},
      {"safetensors", fuzz::safetensors},
      {"npz", fuzz::npz},
      {"nodes", fuzz::nodes},
      {"edges", fuzz::edges},
      {"encoding", fuzz::encoding},
      {"graphs", fuzz::graphs},
      {"links", fuzz::links},
      {"tu", fuzz::tu},
      {"arrays", fuzz::arrays},
      {"manifest", fuzz::manifest},
      {"tables", fuzz::tables},
      {"link_tables", fuzz::link_tables},
      {"typed_ogb", fuzz::typed_ogb},
      {"triples", fuzz::triples},
      {"sqlite", fuzz::sqlite},
      {"schema", fuzz::schema}};
  static const char* const name = std::getenv("CUGAT_FUZZ_TARGET");
  try {
    targets.at(name != nullptr ? name : "pickle")({data, data + size});
  } catch (const cugat::Error& error) {
    if (std::string_view(error.what()).find('\n') != std::string_view::npos) throw;
  }
  return 0;
}
