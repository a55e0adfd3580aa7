// Python's pickles, read as data: a call is recorded and never made.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "host/io/array.h"

namespace cugat {

/// The values of a binary pickle (protocols 2 to 5) of NumPy arrays, SciPy CSR matrices, tensors,
/// lists and dictionaries. They lie in one table and refer to each other by position, so neither
/// deep nesting nor a cycle leads to recursion. The accessors throw Error for a value of another
/// kind.
class Pickle {
 public:
  using Ref = std::uint32_t;

  /// The calls that stand for a tensor, and for data that lies outside the pickle.
  static constexpr std::string_view kTensor = "_rebuild_tensor_v2", kPersistentId = "persistent_id";

  /// `bytes` must outlive this object.
  explicit Pickle(std::string_view bytes);

  Ref root() const { return root_; }
  /// The pickle's size in bytes. Whatever follows those is not read.
  std::size_t size() const { return size_; }

  /// Whether the value is made by calling the class or function `name`, such as "csr_matrix".
  bool is_call(Ref value, std::string_view name) const {
    return values_[value].kind == Kind::call && values_[value].text == name;
  }
  bool is_sequence(Ref value) const { return values_[value].kind == Kind::sequence; }
  bool is_dictionary(Ref value) const { return values_[value].kind == Kind::dictionary; }

  /// All values that are made by calling `name`.
  std::vector<Ref> calls(std::string_view name) const;
  /// The arguments of a call of `name`, which must have `least` or more.
  std::span<const Ref> arguments(Ref call, std::string_view name, std::size_t least) const;
  /// The name of a class or a function.
  std::string_view global(Ref value) const { return get(value, Kind::global, "a class").text; }

  std::int64_t integer(Ref value) const;
  std::vector<std::int64_t> integers(Ref list) const;
  std::string_view string(Ref value) const { return get(value, Kind::string, "a string").text; }
  std::span<const Ref> sequence(Ref value) const {
    return get(value, Kind::sequence, "a list").items;
  }
  std::vector<std::pair<Ref, Ref>> entries(Ref dictionary) const;
  Ref attribute(Ref object, std::string_view name) const;
  Array array(Ref value) const;

 private:
  class Machine;

  enum class Kind : std::uint8_t { other, integer, string, sequence, dictionary, global, call };

  struct Value {
    Kind kind = Kind::other;
    Ref arguments = 0;  ///< Of a call.
    Ref state = 0;      ///< Of a call. Value 0 is None.
    std::int64_t integer = 0;
    std::string_view text;   ///< A string, or the name of a global or of what a call calls.
    std::vector<Ref> items;  ///< Elements; or keys and values in turn.
  };

  const Value& get(Ref value, Kind kind, std::string_view expected) const;
  std::span<const Ref> tuple(Ref value, std::size_t least) const;
  std::string bytes(Ref value) const;
  ElementType element_type(Ref dtype) const;

  std::vector<Value> values_{1};
  Ref root_ = 0;
  std::size_t size_ = 0;
};

}  // namespace cugat
