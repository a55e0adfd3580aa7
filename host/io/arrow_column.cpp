#include "host/io/arrow_column.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include "host/io/limits.h"
#include "host/io/strings.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

constexpr std::string_view kNumberFormats = "cCsSiIlLfg";
constexpr std::int64_t kDaySeconds = 24LL * 60 * 60;

/// Calls `use` with a pointer to the array's first value, of the type that one of kNumberFormats
/// names.
auto with_values(char format, const ArrowArray& array, const auto& use) {
  const auto as = [&]<class Value>(Value) {
    return use(static_cast<const Value*>(array.buffers[1]) + array.offset);
  };
  switch (format) {
    case 'c':
      return as(std::int8_t{});
    case 'C':
      return as(std::uint8_t{});
    case 's':
      return as(std::int16_t{});
    case 'S':
      return as(std::uint16_t{});
    case 'i':
      return as(std::int32_t{});
    case 'I':
      return as(std::uint32_t{});
    case 'l':
      return as(std::int64_t{});
    case 'L':
      return as(std::uint64_t{});
    case 'f':
      return as(float{});
    default:
      return as(double{});
  }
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

}  // namespace

ArrowColumn::ArrowColumn(const ArrowSchema& schema) : storage_(schema.format[0]) {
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

bool ArrowColumn::append_numbers(const ArrowArray& array, std::int64_t first, std::int64_t end,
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

std::string_view ArrowColumn::text_at(const ArrowArray& array, std::int64_t row,
                                      std::string& buffer) const {
  if (kind_ == Kind::null || is_matrix() || is_null(array, row)) return {};
  const auto whole = [&](std::int64_t at) {
    return with_values(storage_, array,
                       [at](const auto* values) { return static_cast<std::int64_t>(values[at]); });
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

/// Writes a date, a time or both as ISO 8601 does, with all the digits that the unit has.
std::string_view ArrowColumn::spell_moment(std::int64_t ticks, std::string& buffer) const {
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

}  // namespace cugat
