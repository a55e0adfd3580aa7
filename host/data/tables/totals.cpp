// A spreadsheet's last row of sums must not become a node.
#include <array>

#include "host/data/matrices.h"
#include "host/data/tables/tables.h"

namespace cugat {
namespace {

/// Shown values are rounded, so their sum may differ by this share.
constexpr double kMaxSumError = 1e-4;
/// The fewest values in a sum. One may well equal the sum of fewer by chance.
constexpr Index kMinAddends = 3;

bool is_word_for_total(const std::string& id) {
  constexpr auto kStarts =
      std::to_array<std::string_view>({"total", "totaal", "gesamt", "insgesamt", "Итог", "Всего",
                                       "合計", "合计", "总计", "총계", "합계"});
  constexpr auto kWholeWords = std::to_array<std::string_view>(
      {"sum", "summe", "somme", "somma", "suma", "soma", "summa", "som", "razem", "celkem",
       "toplam", "yhteensä", "Összesen", "i alt"});
  std::string word = lower(id);
  if (word.ends_with(':')) word.pop_back();
  return word.ends_with(" total") || std::ranges::count(kWholeWords, word) > 0 ||
         std::ranges::any_of(kStarts,
                             [&](std::string_view start) { return word.starts_with(start); });
}

/// One column's sum down to the last row, and its value there.
struct ColumnSum {
  double above = 0, last = 0;
  Index addends = 0;

  void add(double value, bool is_last) {
    if (is_last) {
      last = value;
    } else if (value != 0 && !std::isnan(value)) {
      above += value;
      ++addends;
    }
  }
  bool is_filled() const { return last != 0 && !std::isnan(last); }
  bool matches() const { return std::abs(above - last) < kMaxSumError * std::abs(above); }
};

/// Sums the features, and then the regression targets.
std::vector<ColumnSum> sum_columns(const NodeSet& nodes, Index last) {
  const Features& features = nodes.features;
  const std::size_t width = features.columns;
  const std::size_t outputs = nodes.task == Task::regression ? nodes.outputs() : 0;
  const auto offset = [](const std::vector<double>& offsets, std::size_t column) {
    return offsets.empty() ? 0 : offsets[column];
  };
  std::vector<ColumnSum> sums(width + outputs);
  for (Index node = 0; node <= last; ++node) {
    for_each_in_row(features, node, [&](Index column, float value) {
      sums[column].add(value + offset(nodes.feature_offsets, column), node == last);
    });
    for (std::size_t output = 0; output < outputs; ++output) {
      sums[width + output].add(
          nodes.targets[node * outputs + output] + offset(nodes.target_offsets, output),
          node == last);
    }
  }
  return sums;
}

}  // namespace

void check_no_totals(const NodeSet& nodes, const Coo& edges) {
  const Index last = nodes.rows() - 1;
  const bool named = is_word_for_total(nodes.ids[last]);
  // Under any other name, a node with edges may be the whole of which the others are parts.
  if (!named && (std::ranges::count(edges.sources, last) > 0 ||
                 std::ranges::count(edges.targets, last) > 0)) {
    return;
  }
  const std::vector<ColumnSum> sums = sum_columns(nodes, last);
  const auto proofs = std::ranges::count_if(sums, [&](const ColumnSum& sum) {
    // A single 1 above a 1 is a category that two nodes share.
    return sum.matches() && (sum.addends >= kMinAddends || (named && sum.last != 1));
  });
  if (proofs == 0 || (!named && 2 * proofs < std::ranges::count_if(sums, &ColumnSum::is_filled))) {
    return;
  }
  fail("line ", nodes.lines.back(), ": the row ", quote(nodes.ids[last]),
       " holds sums of the rows above; delete it", named ? "" : ", or move it up if it is a node");
}

}  // namespace cugat
