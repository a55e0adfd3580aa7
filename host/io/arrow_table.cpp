#include "host/io/arrow_table.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include "host/io/arrow_column.h"
#include "host/io/context.h"
#include "host/io/strings.h"
#include "kernels/base/runtime/limits.h"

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
