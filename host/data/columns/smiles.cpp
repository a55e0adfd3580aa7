#include "host/data/columns/smiles.h"

#include <bitset>

namespace cugat {
namespace {

constexpr int kMinPlainAtoms = 3;
constexpr double kMinSmilesShare = 0.7;

/// The atoms of a SMILES, or 0 for other text. What follows a blank is a name or an extension.
int count_smiles_atoms(std::string_view cell) {
  const auto among = [](std::string_view set, char letter) {
    return set.find(letter) != std::string_view::npos;
  };
  cell = cell.substr(0, cell.find(' '));
  int atoms = 0, depth = 0;
  std::bitset<10> open_digits;  // Each ring's number comes twice, and so each digit does.
  for (std::size_t at = 0; at < cell.size(); ++at) {
    const char letter = cell[at];
    const std::string_view rest = cell.substr(at);
    if (letter == '[') {
      const std::size_t symbol = rest.find_first_not_of("0123456789", 1), end = rest.find(']');
      if (end == std::string_view::npos || rest[symbol] < 'A' || symbol == end) return 0;
      at += end;
      ++atoms;
    } else if (among("BCNOPSFIbcnops*", letter)) {
      if (rest.starts_with("Cl") || rest.starts_with("Br")) ++at;
      ++atoms;
    } else if (atoms > 0 && letter >= '0' && letter <= '9') {
      open_digits.flip(letter - '0');
    } else if (atoms > 0 && (letter == '(' || (letter == ')' && depth > 0))) {
      depth += letter == '(' ? 1 : -1;
    } else if (atoms == 0 || !among("-=#$:/\\.%<>", letter)) {
      return 0;
    }
  }
  return depth == 0 && open_digits.none() ? atoms : 0;
}

}  // namespace

bool names_smiles(const std::string& column) {
  const std::string name = lower(column);
  return name == "smi" || name == "smile" || name.find("smiles") != std::string::npos;
}

bool holds_smiles(const std::string& column, std::span<const std::string> cells) {
  int filled = 0, valid = 0, organic = 0;
  bool branches = false;
  for (const std::string& cell : cells) {
    if (cell.empty()) continue;
    const int atoms = count_smiles_atoms(cell);
    ++filled;
    if (atoms > 0) ++valid;
    if (atoms < kMinPlainAtoms || cell.find_first_of("Cc") == std::string::npos) continue;
    ++organic;
    branches |=
        cell.find_first_of("(=#") != std::string::npos || cell.find("c1c") != std::string::npos;
  }
  if (names_smiles(column)) return valid > 0;
  return branches && valid >= kMinSmilesShare * filled && 2 * organic >= valid;
}

void note_smiles_columns(const RowSet& table) {
  for (const Column& column : table.columns) {
    if (column.chosen || (column.replayed && !table.replays_itself) || column.cells.is_numeric())
      continue;
    Names cells;
    column.cells.all_of([&](Index, std::string_view cell) {
      if (!table.missing.among_text(cell)) cells.emplace_back(cell);
      return cells.size() < kSmilesSample;
    });
    if (!holds_smiles(column.name, cells)) continue;
    note(table.notes, quote(column.name),
         " holds SMILES, but is read here as any other text; only one column of a table that is "
         "given alone becomes molecules");
  }
}

}  // namespace cugat
