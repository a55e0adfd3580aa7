// Turning the cells of the label columns into a task and its labels.
#include <set>
#include <unordered_set>

#include "host/data/columns/columns.h"
#include "host/data/labels.h"
#include "host/data/matrices.h"
#include "host/io/date_reader.h"
#include "host/io/number_reader.h"

namespace cugat {
namespace {

/// Labels that nearly all differ are names, given this many. Gephi's spelling, "Label", needs
/// fewer.
constexpr std::size_t kMinDisplayNames = 10, kMinGephiNames = 3;
constexpr double kMinDisplayNameShare = 0.9;
constexpr std::size_t kMaxListedMarks = 100;

bool holds_display_names(const NodeSet& nodes, const Column& column) {
  if (column.chosen || !nodes.options.known_classes.empty() ||
      nodes.options.task.value_or(Task::classes) != Task::classes) {
    return false;
  }
  // Numbers are display names only if they repeat the ids, which the first already disproves.
  const std::string first =
      column.cells.is_numeric() ? spell_number(column.cells.numbers()[0]) : "";
  if (!first.empty() && first != nodes.ids[0] && !nodes.missing.among_numbers(first)) return false;
  std::size_t filled = 0, numbers = 0, ids = 0;
  std::unordered_set<std::string_view> values;
  Evidence unused;
  column.cells.for_each([&](Index node, std::string_view cell) {
    if (nodes.missing.among_numbers(cell)) return;
    ++filled;
    ids += cell == nodes.ids[node] ? 1 : 0;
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

/// A code without what a program adds to a number, so that 7.0 is 7, but 007 is not.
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
void refuse_ones_alone(const NodeSet& nodes) {
  if (nodes.task != Task::multilabel || std::ranges::count(nodes.targets, 0.0F) > 0) return;
  std::int64_t labelled = 0;
  for (Index node = 0; node < nodes.size; ++node) labelled += is_labelled(nodes, node) ? 1 : 0;
  if (std::ranges::count(nodes.targets, 1.0F) == labelled * nodes.outputs()) return;
  fail("every label is 1 or missing; write 0 where a ", nodes.noun(), " does not have a label");
}

class LabelCells {
 public:
  /// Decides how to read them. If as numbers, they add to the table's evidence of a decimal mark.
  explicit LabelCells(NodeSet& nodes) : nodes_(nodes), task_(nodes.options.task) {
    if (nodes.label_columns.size() == 1 &&
        holds_display_names(nodes, nodes.columns[nodes.label_columns[0]])) {
      nodes.columns[nodes.label_columns[0]].ignore(
          "display names, since nearly all differ; --label-column names the column to predict");
      nodes.label_columns.clear();
    }
    for (const std::size_t position : nodes.label_columns)
      columns_.push_back(nodes.columns[position].name);
    if (take_numbers()) return;
    const std::size_t width = columns_.size();
    make_room(cells_, width * nodes.rows());
    cells_.resize(width * nodes.rows());
    for (std::size_t at = 0; at < width; ++at) {
      Column& column = nodes.columns[nodes.label_columns[at]];
      column.cells.for_each([&](Index node, std::string_view cell) {
        cells_[node * width + at] = nodes.spelled(cell);
      });
      column.cells.release();
    }
    if (!nodes.options.old_cells && task_.value_or(Task::regression) == Task::regression)
      write_in_seconds(cells_, task_);
    tally_ = tally();
    form_ = choose_form();
    clear_missing();
    if (form_ == LabelForm::numbers) nodes.decimal_marks.merge(tally_.decimal_marks);
  }

  /// Sets the set's task and labels, and returns how the cells were read.
  LabelForm store(DecimalMark mark) {
    const auto is_nan = [](double value) { return std::isnan(value); };
    if (std::ranges::all_of(cells_, &std::string::empty) && std::ranges::all_of(values_, is_nan)) {
      if (columns_.empty()) return LabelForm::numbers;
      note(nodes_.notes, "the column ", quote(columns_[0]), " is empty, so the ", nodes_.noun(),
           "s have no labels");
      return LabelForm::numbers;
    }
    if (form_ == LabelForm::numbers) return store_numbers(mark);
    if (form_ == LabelForm::names) {
      store_names();
    } else {
      const bool replays = nodes_.earlier.label_form == LabelForm::lists;
      set_listed_labels(nodes_, cells_, replays ? nodes_.options.known_classes : Names());
    }
    return form_;
  }

 private:
  /// Counts of the cells that are not missing in any reading.
  struct Tally {
    std::size_t numbers = 0, booleans = 0, texts = 0, first_text = 0;
    bool fractions = false;
    bool plain = true;   ///< Every number is digits and a point alone.
    bool units = false;  ///< Some have a currency or a percent sign.
    bool binary = true;
    Evidence decimal_marks;
  };

  /// Takes columns of numbers from memory as they are, unless their text decides: as it does for
  /// names of classes, for lists, and for the notes and errors about single cells.
  bool take_numbers() {
    const std::size_t width = columns_.size();
    const auto is_plain = [&](std::size_t position) {
      const Cells& cells = nodes_.columns[position].cells;
      return cells.is_numeric() && fit_in_floats(cells.numbers());
    };
    if (!std::ranges::all_of(nodes_.label_columns, is_plain) || nodes_.missing.has_list() ||
        nodes_.earlier.label_form != LabelForm::numbers ||
        (width == 1 && task_ == Task::multilabel))
      return false;
    make_room(values_, width * nodes_.rows());
    values_.resize(width * nodes_.rows());
    for (std::size_t at = 0; at < width; ++at) {
      const Column& column = nodes_.columns[nodes_.label_columns[at]];
      see_numbers(nodes_, column, nodes_.decimal_marks);
      for (Index node = 0; node < nodes_.rows(); ++node)
        values_[node * width + at] = column.cells.numbers()[node];
    }
    return true;
  }

  Tally tally() const {
    Tally tally;
    for (std::size_t at = 0; at < cells_.size(); ++at) {
      const std::string& cell = cells_[at];
      if (nodes_.missing.among_numbers(cell)) continue;
      const std::optional<double> value =
          see_number(cell, line_of(at), nodes_.options.decimal_mark, tally.decimal_marks);
      if (value && std::isfinite(static_cast<float>(*value))) {
        ++tally.numbers;
        tally.fractions = tally.fractions || *value != std::floor(*value);
        tally.plain = tally.plain && parse_number(cell);
        tally.units =
            tally.units || cell.find_first_not_of("0123456789.,+-eE ") != std::string::npos;
        tally.binary = tally.binary && (*value == 0 || *value == 1);
      } else if (true_or_false(cell)) {
        ++tally.booleans;
      } else if (tally.texts++ == 0) {
        tally.first_text = at;
      }
    }
    return tally;
  }

  LabelForm choose_form() const {
    if (columns_.size() != 1 || task_ == Task::regression) return LabelForm::numbers;
    const LabelForm earlier = nodes_.earlier.label_form;
    if (task_ == Task::multilabel) {
      const bool one_label = tally_.texts == 0 && tally_.binary && tally_.plain;
      return one_label && earlier != LabelForm::lists ? LabelForm::numbers : LabelForm::lists;
    }
    const bool has_words = tally_.texts + tally_.booleans > 0;
    if (task_ == Task::classes) {
      if (!nodes_.options.known_classes.empty() && !has_words) {
        return earlier == LabelForm::names ? earlier : LabelForm::numbers;
      }
      const bool keeps_a_mark =
          nodes_.missing.has_list() && std::ranges::any_of(cells_, [&](const std::string& cell) {
            return nodes_.missing.among_numbers(cell) && !nodes_.missing.among_text(cell);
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

  void clear_missing() {
    std::set<std::string> cleared, kept;
    for (std::string& cell : cells_) {
      if (cell.empty() || !nodes_.missing.among_numbers(cell)) continue;
      const bool clears = form_ == LabelForm::numbers || nodes_.missing.among_text(cell);
      std::set<std::string>& marks = clears ? cleared : kept;
      if (marks.size() < kMaxListedMarks) marks.insert(cell);
      if (clears) cell.clear();
    }
    const auto listed = [](const std::set<std::string>& marks) {
      return quote_list(Names(marks.begin(), marks.end()));
    };
    if (!cleared.empty()) {
      note(nodes_.notes, "took the label ", listed(cleared), " to mean unlabelled; see --missing");
    }
    if (kept.empty() || !nodes_.options.known_classes.empty()) return;
    if (!nodes_.missing.has_list()) refuse_doubtful_classes();
    note(nodes_.notes, "took ", listed(kept), " as a label like any other; see --missing");
  }

  void refuse_doubtful_classes() const {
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

  void store_names() {
    const std::set<std::string_view> known(nodes_.options.known_classes.begin(),
                                           nodes_.options.known_classes.end());
    for (std::string& cell : cells_) {
      if (known.contains(cell)) continue;
      std::string plain = plain_id(cell);
      if (tally_.texts == 0 || known.contains(plain)) cell = std::move(plain);
    }
    set_named_labels(nodes_, cells_);
    if (task_) return;
    if (tally_.texts > 0 && tally_.numbers > tally_.texts) {
      note(nodes_.notes, "most labels are numbers, but ", quote(cells_[tally_.first_text]),
           " on line ", line_of(tally_.first_text),
           " is not, so took them all as names of classes");
    }
    const auto list = std::ranges::find_if(nodes_.class_names, [](const std::string& name) {
      return name.find_first_of("|;,") != std::string::npos;
    });
    if (list != nodes_.class_names.end()) {
      note(nodes_.notes, "took ", quote(*list),
           " as one class; --task multilabel reads it as a list");
    }
  }

  /// Refuses a -1 beside 0 and 1 that may be a third class, as a split that gives its rows a part
  /// suggests.
  void refuse_doubtful_minus_one() const {
    if (nodes_.task != Task::classes || nodes_.outputs() != 2 || columns_.size() != 1) return;
    for (std::size_t row = 0; row < nodes_.split.size(); ++row) {
      if (values_[row] != -1 || nodes_.labels[row] >= 0 || nodes_.split[row] == Split::none)
        continue;
      fail("line ", line_of(row),
           ": the label -1 could be a class or mean unlabelled; --missing=-1 makes it unlabelled, "
           "and a class needs another name");
    }
  }

  /// Whether reading the labels by their value has joined two classes, such as 007 and 7, or made a
  /// measurement of codes such as 01001.
  bool are_codes() const {
    if (columns_.size() != 1 || !nodes_.options.known_classes.empty()) return false;
    if (nodes_.task != Task::classes) {
      return !task_ && !tally_.fractions && std::ranges::any_of(cells_, has_leading_zero);
    }
    Names codes(nodes_.outputs());
    for (std::size_t node = 0; node < cells_.size(); ++node) {
      if (nodes_.labels[node] < 0) continue;
      std::string& code = codes[nodes_.labels[node]];
      if (code.empty()) code = code_of(cells_[node]);
      if (code != code_of(cells_[node]) && (task_ || tally_.plain)) return true;
    }
    return false;
  }

  LabelForm store_numbers(DecimalMark mark) {
    if (values_.empty()) values_.assign(cells_.size(), std::nan(""));
    for (std::size_t at = 0; at < cells_.size(); ++at) {
      if (cells_[at].empty()) continue;
      std::optional<double> value = read_number(cells_[at], mark);
      if (!value) value = read_boolean(cells_[at]);
      if (!value || !std::isfinite(static_cast<float>(*value))) {
        fail("line ", line_of(at), ": expected a finite number as the label ",
             quote(columns_[at % columns_.size()]), ", but found ", quote(cells_[at]),
             "; see --missing and --task");
      }
      values_[at] = *value;
    }
    const std::size_t notes = nodes_.notes.get().size();
    set_numeric_labels(nodes_, values_, columns_, task_);
    if (nodes_.options.known_classes.empty() && !nodes_.has_matrix) {
      refuse_ones_alone(nodes_);
      refuse_doubtful_minus_one();
    }
    if (!task_ && columns_.size() == 1 && tally_.decimal_marks.second &&
        !nodes_.options.decimal_mark) {
      note(nodes_.notes, "took the label ", quote(tally_.decimal_marks.second->cell),
           " as a number; --task multilabel reads it as a list");
    }
    if (!are_codes()) return LabelForm::numbers;

    nodes_.notes.get().resize(notes);
    note(nodes_.notes, "took the labels as codes, so their spelling tells the classes apart");
    clear_labels(nodes_);
    store_names();
    return LabelForm::names;
  }

  std::int64_t line_of(std::size_t cell) const { return nodes_.lines[cell / columns_.size()]; }

  NodeSet& nodes_;
  std::optional<Task> task_;
  Names columns_;
  std::vector<std::string> cells_;  ///< [nodes, columns]
  std::vector<double> values_;      ///< The same as numbers, with NaN for none, once they are read.
  Tally tally_;
  LabelForm form_ = LabelForm::numbers;
};

}  // namespace

TableEncoding read_label_columns(NodeSet& nodes) {
  LabelCells labels(nodes);
  TableEncoding encoding = settle_notation(nodes, std::nullopt);
  encoding.label_form = labels.store(encoding.decimal_mark.value_or(DecimalMark::point));
  return encoding;
}

}  // namespace cugat
