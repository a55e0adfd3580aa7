#include "host/io/arrow_table.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <ctime>
#include <deque>

#include "host/io/context.h"
#include "host/io/limits.h"
#include "host/io/strings.h"

namespace cugat {

/// Owns one of the interface's structures, which is released unless it is empty.
template <class Struct>
struct Owned : Struct {
  explicit Owned(const Struct& taken = {}) : Struct(taken) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (this->release != nullptr) this->release(this);
  }
};

struct ArrowTable {
  Owned<ArrowSchema> schema;
  std::deque<Owned<ArrowArray>> batches;  ///< None is empty.
};

namespace {

constexpr std::size_t kPreviewedRows = 100;
constexpr std::string_view kNumberFormats = "cCsSiIlLfg";
constexpr std::int64_t kDaySeconds = 24LL * 60 * 60;

/// Calls `use` with a pointer to the array's first value, of the type that one of kNumberFormats
/// names.
auto with_values(char format, const ArrowArray& array, const auto& use) {
  const auto as = [&]<class Value>(Value) {
    return use(static_cast<const Value*>(array.buffers[1]) + array.offset);
  };
  if (format == 'c') return as(std::int8_t{});
  if (format == 'C') return as(std::uint8_t{});
  if (format == 's') return as(std::int16_t{});
  if (format == 'S') return as(std::uint16_t{});
  if (format == 'i') return as(std::int32_t{});
  if (format == 'I') return as(std::uint32_t{});
  if (format == 'l') return as(std::int64_t{});
  if (format == 'L') return as(std::uint64_t{});
  return format == 'f' ? as(float{}) : as(double{});
}

bool bit_at(const ArrowArray& array, int buffer, std::int64_t row) {
  const std::int64_t bit = array.offset + row;
  return (static_cast<const std::uint8_t*>(array.buffers[buffer])[bit / 8] >> bit % 8 & 1) != 0;
}

bool is_null(const ArrowArray& array, std::int64_t row) {
  return array.null_count != 0 && array.buffers[0] != nullptr && !bit_at(array, 0, row);
}

/// A text of up to 12 bytes lies in its view, and a longer one in one of the later buffers.
std::string_view viewed_text(const ArrowArray& array, std::int64_t row) {
  const std::int32_t* view =
      static_cast<const std::int32_t*>(array.buffers[1]) + 4 * (array.offset + row);
  const char* start = view[0] <= 12
                          ? reinterpret_cast<const char*>(view + 1)
                          : static_cast<const char*>(array.buffers[2 + view[2]]) + view[3];
  return {start, start + view[0]};
}

[[noreturn]] void fail_type(std::string_view format) {
  constexpr auto kNames = std::to_array<std::pair<std::string_view, const char*>>(
      {{"d:", "a decimal"},
       {"e", "a float16"},
       {"ts", "a timestamp in another zone than UTC"},
       {"ti", "an interval"},
       {"+s", "a struct"},
       {"+m", "a map"},
       {"+u", "a union"},
       {"+r", "run-end encoded"},
       {"+", "a list"},
       {"", "binary"}});
  const auto found = std::ranges::find_if(
      kNames, [&](const auto& each) { return format.starts_with(each.first); });
  fail("its type is ", found->second, " (Arrow's format ", quote(format),
       "), which is not read; give it as numbers or text");
}

/// Reads the cells of Arrow arrays of one type.
class ArrowColumn {
 public:
  /// Throws Error, with the type's name, for one that open_table does not take.
  explicit ArrowColumn(const ArrowSchema& schema) : storage_(schema.format[0]) {
    const std::string_view format = schema.format;
    if (schema.dictionary != nullptr) {
      kind_ = Kind::dictionary;
      values_ = std::make_unique<ArrowColumn>(*schema.dictionary);
    } else if (format == "n" || format == "b" || format == "vu") {
      kind_ = format == "n" ? Kind::null : format == "b" ? Kind::boolean : Kind::text_view;
    } else if (format == "u" || format == "U") {
      kind_ = Kind::text;
      storage_ = format == "u" ? 'i' : 'l';
    } else if (format.starts_with("+w:")) {
      kind_ = Kind::matrix;
      width_ = parse_integer(format.substr(3)).value_or(0);
      values_ = std::make_unique<ArrowColumn>(*schema.children[0]);
      if (values_->kind_ != Kind::number) fail_type(format);
    } else if (format.size() >= 3 && format[0] == 't' && format[1] != 'i') {
      if (format.size() > 4 && format.substr(4) != "UTC") fail_type(format);
      kind_ = format[1] == 'd'   ? Kind::date
              : format[1] == 's' ? Kind::moment
              : format[1] == 't' ? Kind::time
                                 : Kind::duration;
      storage_ = format == "tdD" || format == "tts" || format == "ttm" ? 'i' : 'l';
      ticks_ = format[2] == 'm'   ? 1'000
               : format[2] == 'u' ? 1'000'000
               : format[2] == 'n' ? 1'000'000'000
                                  : 1;
      if (format == "tdm") ticks_ *= kDaySeconds;
    } else if (format.size() != 1 || kNumberFormats.find(storage_) == std::string_view::npos) {
      fail_type(format);
    }
  }

  bool is_matrix() const { return kind_ == Kind::matrix; }

  /// Adds the numbers of the rows [first, end), with NaN for a null. Returns false for a column of
  /// anything else, and for a whole number that a double would round.
  bool append_numbers(const ArrowArray& array, std::int64_t first, std::int64_t end,
                      std::vector<double>& numbers) const {
    make_room(numbers, (end - first) * (is_matrix() ? width_ : kind_ == Kind::number ? 1 : 0));
    for (std::int64_t row = first; is_matrix() && row < end; ++row) {
      const std::int64_t start = (array.offset + row) * width_;
      if (is_null(array, row)) {
        numbers.resize(numbers.size() + width_, std::nan(""));
      } else {  // Features are rounded anyway.
        values_->append_numbers(*array.children[0], start, start + width_, numbers);
      }
    }
    if (kind_ != Kind::number && kind_ != Kind::duration) return is_matrix();
    return with_values(storage_, array, [&]<class Value>(const Value* values) {
      bool exact = true;
      for (std::int64_t row = first; row < end; ++row) {
        const double value = is_null(array, row) ? std::nan("") : static_cast<double>(values[row]);
        if (std::is_integral_v<Value> && std::abs(value) >= kMaxExactInteger) exact = false;
        numbers.push_back(kind_ == Kind::number ? value : value / static_cast<double>(ticks_));
      }
      return exact || kind_ == Kind::duration;
    });
  }

  /// A cell's text, which lies in the array or in `buffer`. A null and a matrix have none.
  std::string_view text_at(const ArrowArray& array, std::int64_t row, std::string& buffer) const {
    if (kind_ == Kind::null || is_matrix() || is_null(array, row)) return {};
    const auto whole = [&](std::int64_t at) {
      return with_values(storage_, array, [at](const auto* values) {
        return static_cast<std::int64_t>(values[at]);
      });
    };
    switch (kind_) {
      case Kind::number:
        return buffer = with_values(storage_, array, [row]<class Value>(const Value* values) {
                 if constexpr (std::is_integral_v<Value>)
                   return std::to_string(values[row]);
                 else
                   return spell_number(values[row]);
               });
      case Kind::boolean:
        return bit_at(array, 1, row) ? "true" : "false";
      case Kind::text: {
        const auto* bytes = static_cast<const char*>(array.buffers[2]);
        return {bytes + whole(row), bytes + whole(row + 1)};
      }
      case Kind::text_view:
        return viewed_text(array, row);
      case Kind::dictionary:
        if (whole(row) < 0 || whole(row) >= array.dictionary->length)
          fail("an index is past its dictionary");
        return values_->text_at(*array.dictionary, whole(row), buffer);
      case Kind::duration:
        return buffer = spell_number(static_cast<double>(whole(row)) / static_cast<double>(ticks_));
      default:
        return spell_moment(whole(row), buffer);
    }
  }

 private:
  enum class Kind {
    null,
    number,
    boolean,
    text,
    text_view,
    date,
    moment,
    time,
    duration,
    matrix,
    dictionary
  };

  /// Writes a date, a time or both as ISO 8601 does, with all the digits that the unit has.
  std::string_view spell_moment(std::int64_t ticks, std::string& buffer) const {
    const std::int64_t fraction = (ticks % ticks_ + ticks_) % ticks_;
    const std::int64_t units = ticks / ticks_ - (ticks % ticks_ < 0 ? 1 : 0);
    const std::time_t seconds = kind_ == Kind::date ? units * kDaySeconds : units;
    std::tm fields{};
    if (gmtime_r(&seconds, &fields) == nullptr) fail("a date is out of range");
    buffer.resize(32);
    buffer.resize(std::strftime(buffer.data(), buffer.size(),
                                kind_ == Kind::date   ? "%F"
                                : kind_ == Kind::time ? "%T"
                                                      : "%F %T",
                                &fields));
    if (kind_ != Kind::date && ticks_ > 1)
      buffer += '.' + std::to_string(ticks_ + fraction).substr(1);
    return buffer;
  }

  Kind kind_ = Kind::number;
  char storage_;                         ///< The format of the values, the offsets or the indices.
  std::int64_t ticks_ = 1;               ///< In a second, or for a date in a day.
  std::int64_t width_ = 0;               ///< Of a matrix.
  std::unique_ptr<ArrowColumn> values_;  ///< Of a matrix or a dictionary.
};

class ArrowRows final : public Table {
 public:
  explicit ArrowRows(SharedTable table) : table_(std::move(table)) {
    for (const ArrowSchema* column :
         std::span(table_->schema.children, table_->schema.n_children)) {
      const std::string& name =
          names_.emplace_back(trim(column->name != nullptr ? column->name : ""));
      naming("the column " + quote(name), [&] { columns_.emplace_back(*column); });
      wanted_.push_back(wanted_.size());
    }
    cells_.resize(names_.size());
    buffers_.resize(names_.size());
    for (const ArrowArray& batch : table_->batches) rows_ += batch.length;
    is_short_ = checked_index(rows_, "rows") < static_cast<Index>(kPreviewedRows);
    row_line_ = kLineOfFirstRow - 1;
  }

  std::vector<Names> preview(std::size_t count) const override {
    std::vector<Names> rows{names_};
    for (ArrowRows reader(table_); rows.size() < std::min(count, kPreviewedRows) && reader.next();)
      rows.emplace_back(reader.cells_.begin(), reader.cells_.end());
    return rows;
  }

  bool find_header(const std::function<bool(const Names&)>& test) override {
    if (!test(names_)) return false;
    header_ = names_;
    return true;
  }

  bool next() override {
    if (row_line_ - kLineOfFirstRow + 1 == rows_) return false;
    ++row_line_;
    if (++row_ == table_->batches[batch_].length) {
      ++batch_;
      row_ = 0;
    }
    const ArrowArray& batch = table_->batches[batch_];
    for (const std::size_t at : wanted_) {
      const std::string_view cell = cells_[at] =
          trim(columns_[at].text_at(*batch.children[at], batch.offset + row_, buffers_[at]));
      const auto is_plain = [](char byte) { return static_cast<signed char>(byte) > 0; };
      if (!std::ranges::all_of(cell, is_plain) &&
          (!is_utf8(cell) || cell.find('\0') != std::string_view::npos))
        fail_here("the column ", quote(names_[at]),
                  " holds a null character, or is not UTF-8 text");
    }
    return true;
  }

  std::span<const std::string_view> row() override { return cells_; }
  bool has_names() const override { return true; }
  void pass_over(std::size_t column) override { std::erase(wanted_, column); }

  std::vector<double> take_numbers(std::size_t column) override {
    if (columns_[column].is_matrix())
      fail("the column ", quote(names_[column]),
           " is a list, which only the nodes' matrix of features may be");
    std::vector<double> numbers = numbers_of(column);
    if (!numbers.empty()) pass_over(column);
    return numbers;
  }

  std::optional<std::size_t> matrix_column() const override {
    const auto found = std::ranges::find_if(columns_, &ArrowColumn::is_matrix);
    return found == columns_.end() ? std::nullopt
                                   : std::optional<std::size_t>(found - columns_.begin());
  }

  std::vector<double> matrix() const override { return numbers_of(*matrix_column()); }

 private:
  std::vector<double> numbers_of(std::size_t column) const {
    std::vector<double> numbers;
    for (const ArrowArray& batch : table_->batches) {
      if (!columns_[column].append_numbers(*batch.children[column], batch.offset,
                                           batch.offset + batch.length, numbers))
        return {};
    }
    return numbers;
  }

  SharedTable table_;
  Names names_, buffers_;
  std::vector<ArrowColumn> columns_;
  std::vector<std::size_t> wanted_;  ///< The columns that are not passed over.
  std::vector<std::string_view> cells_;
  std::size_t batch_ = 0;
  std::int64_t rows_ = 0, row_ = -1;  ///< In all, and the present one within its batch.
};

}  // namespace

SharedTable import_table(ArrowArrayStream* stream) {
  if (stream == nullptr || stream->release == nullptr) fail("the Arrow stream is null or released");
  Owned<ArrowArrayStream> source(*stream);
  stream->release = nullptr;
  const auto check = [&](int code) {
    if (code == 0) return;
    const char* message = source.get_last_error(&source);
    fail("the Arrow stream failed: ", message != nullptr ? message : std::strerror(code));
  };
  const auto table = std::make_shared<ArrowTable>();
  check(source.get_schema(&source, &table->schema));
  if (std::string_view(table->schema.format) != "+s")
    fail("expected an Arrow stream of record batches, but its format is ",
         quote(table->schema.format));
  for (bool more = true; more;) {
    ArrowArray& batch = table->batches.emplace_back();
    check(source.get_next(&source, &batch));
    more = batch.release != nullptr;
    if (!more || batch.length == 0) table->batches.pop_back();
  }
  return table;
}

std::unique_ptr<Table> open_table(const SharedTable& table) {
  return std::make_unique<ArrowRows>(table);
}

}  // namespace cugat
