#include "host/cli/commands.h"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only reporting can throw
  return cugat::cli::run_program(argc, argv, CUGAT_VERSION);
}
