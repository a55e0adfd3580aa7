#include "host/data/columns/column.h"

#include "host/data/matrices.h"
#include "host/io/strings.h"

namespace cugat {

void Cells::keep(std::span<const Index> rows) {
  Cells kept(pick_rows(numbers_, rows));
  auto next = rows.begin();
  const auto take = [&](Index row, std::string_view cell) {
    if (next == rows.end() || *next != row) return;
    kept.add(cell);
    ++next;
  };
  if (!is_numeric()) for_each(take);
  *this = std::move(kept);
}

void Cells::spell_numbers() const {
  for (const double number : numbers_) {
    const std::string cell = spell_number(number);
    make_room(bytes_, cell.size() + 1);
    bytes_.append(cell).push_back('\0');
  }
}

Role role_of(ColumnKind kind) {
  return kind == ColumnKind::number     ? Role::number
         : kind == ColumnKind::category ? Role::category
         : kind == ColumnKind::date     ? Role::date
                                        : Role::ignored;
}

}  // namespace cugat
