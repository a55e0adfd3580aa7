#include "host/io/table.h"

#include <algorithm>

#include "host/io/strings.h"

namespace cugat {
namespace {

constexpr std::size_t kOpeningLines = 100;
constexpr std::size_t kOpeningBytes = 1 << 20;
constexpr std::string_view kDelimiters = "\t;,|";

bool starts_as_comment(std::string_view line) {
  line = trim(line);
  return line.starts_with('#') || line.starts_with('%');
}

bool has_content(std::string_view line) {
  return line.find_first_not_of("\t;,| \"") != std::string_view::npos;
}

/// The line's cells, or none if it is no row under this delimiter.
Names split_alone(std::string_view line, char delimiter) {
  CsvSplitter splitter(delimiter);
  CsvSplitter::Outcome outcome = splitter.feed(line);
  if (outcome == CsvSplitter::Outcome::inside_quotes) outcome = splitter.feed("\"");
  if (outcome != CsvSplitter::Outcome::complete) return {};
  return {splitter.cells().begin(), splitter.cells().end()};
}

void drop_empty_end(Names& cells) {
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
}

bool is_row(std::string_view line) { return has_content(line) && !starts_as_comment(line); }

/// NetworkX ends a line with a dictionary, whose commas and quotes delimit nothing. Its opening
/// brace stays, as a cell.
std::string_view without_dictionary(std::string_view line) {
  if (!line.ends_with('}')) return line;
  const std::size_t brace = std::min({line.find("{}"), line.find("{'"), line.find("{\"")});
  return brace == std::string_view::npos || brace == 0 ? line : line.substr(0, brace + 1);
}

char guess_delimiter(std::string_view line) {
  const std::string_view row = without_dictionary(line);
  const auto found = std::ranges::find_if(
      kDelimiters, [&](char delimiter) { return split_alone(row, delimiter).size() > 1; });
  return found == kDelimiters.end() || *found == '\t' ? CsvSplitter::kBlanks : *found;
}

/// Where tabs separate names such as "New York", a space on a line with no tab separates nothing.
bool has_spaces_in_cells(std::string_view line) {
  if (!is_row(line)) return false;
  const Names cells = split_alone(without_dictionary(line), '\t');
  return cells.size() > 1 && !cells[0].empty() && !cells[1].empty() &&
         (cells[0] + cells[1]).find(' ') != std::string::npos;
}

/// numpy.savetxt writes the header as a comment.
std::string_view uncommented(std::string_view line) {
  return line.starts_with("# ") ? line.substr(2) : line;
}

/// Whether a line that has the names of a header is one, and not a comment or a row of data that
/// happens to hold those words.
bool stands_as_header(const Names& lines, std::size_t line, char delimiter) {
  const Names cells = split_alone(uncommented(lines[line]), delimiter);
  if (starts_as_comment(lines[line]) && line + 1 < lines.size()) {
    const std::string& below = lines[line + 1];
    return !starts_as_comment(below) && split_alone(below, delimiter).size() == cells.size();
  }
  if (line == 0 || starts_as_comment(lines[line - 1])) return true;
  const Names above = split_alone(lines[line - 1], delimiter);
  const bool has_number = std::ranges::any_of(
      cells, [](const std::string& cell) { return parse_number(cell).has_value(); });
  return !has_number || above.size() != cells.size() ||
         std::ssize(above) - std::ranges::count(above, "") < 2;
}

/// R's write.table starts each row with its name in quotes, and gives that column no heading.
bool has_row_names(const Names& lines, std::size_t header, char delimiter) {
  if (!lines[header].starts_with('"') || header + 1 == lines.size()) return false;
  const std::size_t width = split_alone(lines[header], delimiter).size() + 1;
  return std::ranges::all_of(std::span(lines).subspan(header + 1), [&](const std::string& line) {
    const Names cells = split_alone(line, delimiter);
    return line.starts_with('"') && cells.size() == width && !cells.back().empty();
  });
}

}  // namespace

std::optional<std::size_t> find_column(const Names& names, const Names& wanted) {
  for (const std::string& name : wanted) {
    const auto found = std::ranges::find(names, lower(trim(name)), lower);
    if (found != names.end()) return found - names.begin();
  }
  return std::nullopt;
}

TextTable::TextTable(InputFile file) : lines_(std::move(file)) {
  for (std::size_t bytes = 0; opening_.size() < kOpeningLines && bytes < kOpeningBytes;) {
    const std::optional<std::string_view> line = lines_.next();
    is_short_ = !line;
    if (is_short_) break;
    bytes += opening_.emplace_back(*line).size();
  }
  skip_rows(0);
}

void TextTable::skip_rows(std::size_t count) {
  auto row = std::ranges::find_if(opening_, is_row);
  for (; count > 0; --count) row = std::find_if(row + 1, opening_.end(), is_row);
  if (row == opening_.end()) {
    splitter_.emplace(delimiter_);
  } else {
    const char delimiter = guess_delimiter(*row);
    const bool by_tabs =
        delimiter == CsvSplitter::kBlanks && std::any_of(row, opening_.end(), has_spaces_in_cells);
    start_at(row - opening_.begin(), by_tabs ? '\t' : delimiter);
  }
}

void TextTable::start_at(std::int64_t line, char delimiter) {
  splitter_.emplace(delimiter_ = delimiter);
  lines_taken_ = line;
  skipped_lines_ = std::count_if(opening_.begin(), opening_.begin() + line, has_content);
}

std::vector<Names> TextTable::preview(std::size_t count) const {
  std::vector<Names> rows;
  for (const std::string& line : opening_) {
    if (rows.size() == count || !is_row(line)) continue;
    Names& row = rows.emplace_back(split_alone(without_dictionary(line), guess_delimiter(line)));
    drop_empty_end(row);
  }
  return rows;
}

bool TextTable::find_header(const std::function<bool(const Names&)>& test) {
  // Blanks come last, or the words of a title could pass for a header.
  for (const std::string_view delimiters : {kDelimiters, std::string_view(" ")}) {
    for (std::size_t line = 0; line < opening_.size(); ++line) {
      std::size_t max_cells = 0;
      char best = 0;
      for (const char delimiter : delimiters) {
        const Names cells = split_alone(uncommented(opening_[line]), delimiter);
        if (cells.size() <= max_cells || !test(cells)) continue;
        max_cells = cells.size();
        best = delimiter;
      }
      if (best == 0 || !stands_as_header(opening_, line, best)) continue;
      start_at(static_cast<std::int64_t>(line), best);
      split_row(uncommented(*next_line()));
      header_.assign(row().begin(), row().end());
      drop_empty_end(header_);
      if (has_row_names(opening_, line, best)) header_.insert(header_.begin(), "");
      return true;
    }
  }
  return false;
}

std::optional<std::string_view> TextTable::next_line() {
  ++lines_taken_;
  if (lines_taken_ <= std::ssize(opening_)) return opening_[lines_taken_ - 1];
  return lines_.next();
}

void TextTable::split_row(std::string_view line) {
  row_line_ = lines_taken_;
  for (std::optional<std::string_view> part = line; part; part = next_line()) {
    CsvSplitter::Outcome outcome{};
    try {
      outcome = splitter_->feed(*part);
    } catch (const Error& error) {
      fail_here(error.what());
    }
    if (outcome == CsvSplitter::Outcome::complete) return;
    if (outcome == CsvSplitter::Outcome::stray_quote) {
      fail_here("a quote is out of place; put the whole cell in quotes, and double those inside");
    }
  }
  fail_here("a quote is never closed");
}

/// Whether a line is a comment. One as wide as the header is data, since an id may start with '#'.
bool TextTable::is_comment(std::string_view line) const {
  if (!starts_as_comment(line)) return false;
  return header_.empty() || split_alone(line, delimiter_).size() < header_.size();
}

bool TextTable::next() {
  while (const std::optional<std::string_view> line = next_line()) {
    if (line->empty()) continue;
    if (is_comment(*line)) {
      ++skipped_lines_;
      continue;
    }
    const std::string_view row = header_.empty() ? without_dictionary(*line) : *line;
    dictionary_.clear();
    if (row.size() < line->size()) dictionary_ = line->substr(row.size() - 1);
    split_row(row);
    std::vector<std::string_view>& cells = splitter_->cells();
    if (std::ranges::all_of(cells, &std::string_view::empty)) continue;
    while (cells.size() > header_.size() && cells.back().empty()) cells.pop_back();
    if (std::ranges::equal(cells, header_)) {  // Files were joined end to end.
      ++skipped_lines_;
      continue;
    }
    if (allows_short_rows_ && cells.size() < header_.size()) {
      cells.resize(header_.size());
      short_rows_.push_back(row_line_);
    }
    if (!header_.empty() && cells.size() != header_.size()) {
      fail_here("expected ", counted(std::ssize(header_), "cell"), ", as in the header, but found ",
                cells.size());
    }
    return true;
  }
  return false;
}

}  // namespace cugat
