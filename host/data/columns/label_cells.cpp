#include "host/data/columns/label_cells.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_set>

#include "host/data/labels.h"
#include "host/io/date_reader.h"
#include "host/io/limits.h"
#include "host/io/number_reader.h"
#include "host/io/strings.h"

namespace cugat {
namespace {

/// Labels that nearly all differ are names, given this many. Gephi's spelling, "Label", needs
/// fewer.
constexpr std::size_t kMinDisplayNames = 10, kMinGephiNames = 3;
constexpr double kMinDisplayNameShare = 0.9;
constexpr std::size_t kMaxListedMarks = 100;

bool holds_display_names(const ColumnTable& table, const Column& column, const Dataset& dataset) {
  if (column.chosen || !table.earlier.class_names.empty() ||
      table.options.task.value_or(Task::classes) != Task::classes) {
    return false;
  }
  std::size_t filled = 0, numbers = 0, ids = 0;
  std::unordered_set<std::string_view> values;
  Evidence unused;
  column.cells.for_each([&](Index node, std::string_view cell) {
    if (table.missing.among_numbers(cell)) return;
    ++filled;
    ids += cell == dataset.ids[node] ? 1 : 0;
    if (see_number(cell, 0, std::nullopt, unused)) {
      ++numbers;
    } else {
      values.insert(cell);
    }
  });
  if (filled < (column.name == "Label" ? kMinGephiNames : kMinDisplayNames)) return false;
  return ids == filled ||
         (2 * numbers < filled && static_cast<double>(values.size() + numbers) >=
                                      kMinDisplayNameShare * static_cast<double>(filled));
}

std::optional<bool> true_or_false(std::string_view cell) {
  return cell.size() > 3 ? read_boolean(cell) : std::nullopt;
}

/// Without what a program adds to a number, so that 7.0 is 7, but 007 is not.
std::string code_of(std::string_view cell) {
  return plain_id(cell.substr(cell.starts_with('+') ? 1 : 0));
}

/// Durations such as 1:26.572 are a target of regression.
void write_in_seconds(std::vector<std::string>& cells, std::optional<Task>& task) {
  const auto is_time = [](const std::string& cell) {
    return is_missing(cell) || read_duration(cell) || parse_number(cell);
  };
  if (!std::ranges::all_of(cells, is_time) ||
      (!task && std::ranges::none_of(cells, is_plainly_duration)))
    return;
  task = Task::regression;
  for (std::string& cell : cells) {
    // With an exponent, it is a number whatever the decimal mark.
    if (const std::optional<double> seconds = read_duration(cell))
      cell = text(std::llround(*seconds * 1e6), "e-6");
  }
}

/// A multi-label table of ones and empty cells would teach the model that everything is 1.
void refuse_ones_alone(const Dataset& dataset) {
  if (dataset.task != Task::multilabel || std::ranges::count(dataset.targets, 0.0F) > 0) return;
  std::int64_t labelled = 0;
  for (Index node = 0; node < dataset.nodes(); ++node)
    labelled += is_labelled(dataset, node) ? 1 : 0;
  if (std::ranges::count(dataset.targets, 1.0F) == labelled * dataset.outputs()) return;
  fail("every label is 1 or missing; write 0 where a ", item_noun(dataset),
       " does not have a label");
}

}  // namespace

LabelCells::LabelCells(ColumnTable& table, Dataset& dataset)
    : table_(table), task_(table.options.task) {
  if (table.labels.size() == 1 &&
      holds_display_names(table, table.columns[table.labels[0]], dataset)) {
    table.columns[table.labels[0]].ignore(
        "display names, since nearly all differ; --label-column names the column to predict");
    table.labels.clear();
  }
  const std::size_t width = table.labels.size();
  make_room(cells_, width * table.rows());
  cells_.resize(width * table.rows());
  for (const std::size_t position : table.labels) {
    Column& column = table.columns[position];
    column.cells.for_each([&](Index node, std::string_view cell) {
      cells_[node * width + columns_.size()] = table.spelled(cell);
    });
    column.cells.release();
    columns_.push_back(column.name);
  }
  if (!table.earlier.old_cells && task_.value_or(Task::regression) == Task::regression)
    write_in_seconds(cells_, task_);
  tally_ = tally();
  form_ = choose_form();
  clear_missing(dataset);
  if (form_ == LabelForm::numbers) table.decimal_marks.merge(tally_.decimal_marks);
}

LabelCells::Tally LabelCells::tally() const {
  Tally tally;
  for (std::size_t at = 0; at < cells_.size(); ++at) {
    const std::string& cell = cells_[at];
    if (table_.missing.among_numbers(cell)) continue;
    const std::optional<double> value =
        see_number(cell, line_of(at), table_.options.decimal_mark, tally.decimal_marks);
    if (value && std::isfinite(static_cast<float>(*value))) {
      ++tally.numbers;
      tally.fractions = tally.fractions || *value != std::floor(*value);
      tally.plain = tally.plain && parse_number(cell);
      tally.units = tally.units || cell.find_first_not_of("0123456789.,+-eE ") != std::string::npos;
      tally.binary = tally.binary && (*value == 0 || *value == 1);
    } else if (true_or_false(cell)) {
      ++tally.booleans;
    } else if (tally.texts++ == 0) {
      tally.first_text = at;
    }
  }
  return tally;
}

LabelForm LabelCells::choose_form() const {
  if (columns_.size() != 1 || task_ == Task::regression) return LabelForm::numbers;
  const LabelForm earlier = table_.earlier.label_form;
  if (task_ == Task::multilabel) {
    const bool one_label = tally_.texts == 0 && tally_.binary && tally_.plain;
    return one_label && earlier != LabelForm::lists ? LabelForm::numbers : LabelForm::lists;
  }
  const bool has_words = tally_.texts + tally_.booleans > 0;
  if (task_ == Task::classes) {
    if (!table_.earlier.class_names.empty() && !has_words) {
      return earlier == LabelForm::names ? earlier : LabelForm::numbers;
    }
    const bool keeps_a_mark =
        table_.missing.has_list() && std::ranges::any_of(cells_, [&](const std::string& cell) {
          return table_.missing.among_numbers(cell) && !table_.missing.among_text(cell);
        });
    return has_words || !tally_.plain || keeps_a_mark ? LabelForm::names : LabelForm::numbers;
  }
  // Brackets such as 10% and 20% are classes.
  if (tally_.units &&
      std::set<std::string_view>(cells_.begin(), cells_.end()).size() <= kFewClasses) {
    return LabelForm::names;
  }
  // One mistyped cell must not turn a column of measurements into thousands of classes.
  const bool measurements = tally_.fractions && tally_.numbers > tally_.texts;
  return (has_words && !measurements) || tally_.numbers == 0 ? LabelForm::names
                                                             : LabelForm::numbers;
}

void LabelCells::clear_missing(Dataset& dataset) {
  std::set<std::string> cleared, kept;
  for (std::string& cell : cells_) {
    if (cell.empty() || !table_.missing.among_numbers(cell)) continue;
    const bool clears = form_ == LabelForm::numbers || table_.missing.among_text(cell);
    std::set<std::string>& marks = clears ? cleared : kept;
    if (marks.size() < kMaxListedMarks) marks.insert(cell);
    if (clears) cell.clear();
  }
  const auto listed = [](const std::set<std::string>& marks) {
    return quote_list(Names(marks.begin(), marks.end()));
  };
  if (!cleared.empty()) {
    dataset.notes.push_back(
        text("took the label ", listed(cleared), " to mean unlabelled; see --missing"));
  }
  if (kept.empty() || !table_.earlier.class_names.empty()) return;
  if (!table_.missing.has_list()) refuse_doubtful_classes();
  dataset.notes.push_back(text("took ", listed(kept), " as a label like any other; see --missing"));
}

void LabelCells::refuse_doubtful_classes() const {
  const bool signs = std::ranges::count(cells_, "+") > 0;
  for (std::size_t at = 0; at < cells_.size(); ++at) {
    const std::string& cell = cells_[at];
    // Python writes None so. In another case, such a word is more likely a person's answer.
    const bool is_word = !cell.empty() && lower(cell)[0] == 'n' && cell != "None";
    if (!may_be_missing(cell) || is_word || (signs && cell[0] == '-')) continue;
    fail("line ", line_of(at), ": the label ", quote(cell),
         " could be a class or mean unlabelled; ", "--missing=", cell,
         " makes it unlabelled, and --missing '' a class");
  }
}

void LabelCells::store_names(Dataset& dataset) {
  const std::set<std::string_view> known(table_.earlier.class_names.begin(),
                                         table_.earlier.class_names.end());
  for (std::string& cell : cells_) {
    if (known.contains(cell)) continue;
    std::string plain = plain_id(cell);
    if (tally_.texts == 0 || known.contains(plain)) cell = std::move(plain);
  }
  set_named_labels(dataset, cells_);
  if (task_) return;
  if (tally_.texts > 0 && tally_.numbers > tally_.texts) {
    dataset.notes.push_back(text("most labels are numbers, but ", quote(cells_[tally_.first_text]),
                                 " on line ", line_of(tally_.first_text),
                                 " is not, so took them all as names of classes"));
  }
  const auto list = std::ranges::find_if(dataset.class_names, [](const std::string& name) {
    return name.find_first_of("|;,") != std::string::npos;
  });
  if (list != dataset.class_names.end()) {
    dataset.notes.push_back(
        text("took ", quote(*list), " as one class; --task multilabel reads it as a list"));
  }
}

/// Beside 0 and 1 it may be a third class, as a split that gives its rows a part suggests.
void LabelCells::refuse_doubtful_minus_one(std::span<const double> values,
                                           const Dataset& dataset) const {
  if (dataset.task != Task::classes || dataset.outputs() != 2 || columns_.size() != 1) return;
  for (std::size_t row = 0; row < dataset.split.size(); ++row) {
    if (values[row] != -1 || dataset.labels[row] >= 0 || dataset.split[row] == Split::none)
      continue;
    fail("line ", line_of(row),
         ": the label -1 could be a class or mean unlabelled; --missing=-1 makes it unlabelled, "
         "and a class needs another name");
  }
}

/// Whether reading the labels by their value has joined two classes, such as 007 and 7, or made a
/// measurement of codes such as 01001.
bool LabelCells::are_codes(const Dataset& dataset) const {
  if (columns_.size() != 1 || !table_.earlier.class_names.empty()) return false;
  if (dataset.task != Task::classes) {
    return !task_ && !tally_.fractions && std::ranges::any_of(cells_, has_leading_zero);
  }
  Names codes(dataset.outputs());
  for (std::size_t node = 0; node < cells_.size(); ++node) {
    if (dataset.labels[node] < 0) continue;
    std::string& code = codes[dataset.labels[node]];
    if (code.empty()) code = code_of(cells_[node]);
    if (code != code_of(cells_[node]) && (task_ || tally_.plain)) return true;
  }
  return false;
}

LabelForm LabelCells::store_numbers(DecimalMark mark, Dataset& dataset) {
  std::vector values(cells_.size(), std::nan(""));
  for (std::size_t at = 0; at < cells_.size(); ++at) {
    if (cells_[at].empty()) continue;
    std::optional<double> value = read_number(cells_[at], mark);
    if (!value) value = read_boolean(cells_[at]);
    if (!value || !std::isfinite(static_cast<float>(*value))) {
      fail("line ", line_of(at), ": expected a finite number as the label ",
           quote(columns_[at % columns_.size()]), ", but found ", quote(cells_[at]),
           "; see --missing and --task");
    }
    values[at] = *value;
  }
  const std::size_t notes = dataset.notes.size();
  set_numeric_labels(dataset, values, columns_, task_);
  if (table_.earlier.class_names.empty()) {
    refuse_ones_alone(dataset);
    refuse_doubtful_minus_one(values, dataset);
  }
  if (!task_ && columns_.size() == 1 && tally_.decimal_marks.second &&
      !table_.options.decimal_mark) {
    dataset.notes.push_back(text("took the label ", quote(tally_.decimal_marks.second->cell),
                                 " as a number; --task multilabel reads it as a list"));
  }
  if (!are_codes(dataset)) return LabelForm::numbers;

  dataset.notes.resize(notes);
  dataset.notes.emplace_back("took the labels as codes, so their spelling tells the classes apart");
  dataset.task = Task::classes;
  dataset.class_names = {};
  dataset.labels = {};
  dataset.targets = {};
  dataset.target_offsets = {};
  store_names(dataset);
  return LabelForm::names;
}

LabelForm LabelCells::store(DecimalMark mark, Dataset& dataset) {
  if (std::ranges::all_of(cells_, &std::string::empty)) {
    if (columns_.empty()) return LabelForm::numbers;
    dataset.notes.push_back(text("the column ", quote(columns_[0]), " is empty, so the ",
                                 item_noun(dataset), "s have no labels"));
    return LabelForm::numbers;
  }
  if (form_ == LabelForm::numbers) return store_numbers(mark, dataset);
  if (form_ == LabelForm::names) {
    store_names(dataset);
  } else {
    const bool replays = table_.earlier.label_form == LabelForm::lists;
    set_listed_labels(dataset, cells_, replays ? table_.earlier.class_names : Names());
  }
  return form_;
}

}  // namespace cugat
