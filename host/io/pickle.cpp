#include "host/io/pickle.h"

#include <utf8.h>

#include <algorithm>
#include <array>
#include <map>

#include "host/io/cursor.h"
#include "host/io/limits.h"
#include "host/io/strings.h"

namespace cugat {
namespace {

// The names are those of Python's pickletools.
// clang-format off
enum Opcode : std::uint8_t {
  PROTO = 0x80, FRAME = 0x95, STOP = '.', MARK = '(',
  NONE = 'N', NEWTRUE = 0x88, NEWFALSE = 0x89, BINFLOAT = 'G',
  BININT = 'J', BININT1 = 'K', BININT2 = 'M', LONG1 = 0x8A,
  SHORT_BINSTRING = 'U', SHORT_BINBYTES = 'C', SHORT_BINUNICODE = 0x8C,
  BINSTRING = 'T', BINBYTES = 'B', BINUNICODE = 'X', BINBYTES8 = 0x8E, BYTEARRAY8 = 0x96,
  EMPTY_TUPLE = ')', TUPLE1 = 0x85, TUPLE2 = 0x86, TUPLE3 = 0x87, TUPLE = 't',
  EMPTY_LIST = ']', APPEND = 'a', APPENDS = 'e', EMPTY_DICT = '}', SETITEM = 's', SETITEMS = 'u',
  BINPUT = 'q', LONG_BINPUT = 'r', MEMOIZE = 0x94, BINGET = 'h', LONG_BINGET = 'j',
  GLOBAL = 'c', STACK_GLOBAL = 0x93, REDUCE = 'R', NEWOBJ = 0x81, BUILD = 'b',
  BINPERSID = 'Q',
};
// clang-format on

/// By top-level package, since NumPy and SciPy have moved these from module to module.
constexpr std::array<std::pair<std::string_view, std::string_view>, 14> kKnownGlobals{{
    {"scipy", "csr_matrix"},
    {"scipy", "csr_array"},
    {"numpy", "_reconstruct"},
    {"numpy", "_frombuffer"},
    {"numpy", "ndarray"},
    {"numpy", "dtype"},
    {"numpy", "scalar"},
    {"collections", "defaultdict"},
    {"collections", "OrderedDict"},
    {"__builtin__", "list"},
    {"__builtin__", "bytes"},
    {"builtins", "list"},
    {"_codecs", "encode"},
    {"torch", Pickle::kTensor},
}};

}  // namespace

/// The stack machine that fills the table.
class Pickle::Machine {
 public:
  Machine(Pickle& pickle, std::string_view bytes) : pickle_(pickle), input_(bytes) {}

  Ref run() {
    if (!input_.rest().starts_with(static_cast<char>(PROTO))) {
      fail("not a pickle of protocol 2 to 5: it starts with ", quote(input_.rest().substr(0, 16)));
    }
    for (std::size_t steps = 0; steps < kMaxPickleInstructions; ++steps) {
      const auto opcode = static_cast<Opcode>(input_.take_unsigned(1));
      if (opcode == STOP) return pop();
      step(opcode);
    }
    fail("the pickle has more than ", kMaxPickleInstructions, " instructions, which is the limit");
  }

  std::size_t unread() const { return input_.rest().size(); }

 private:
  // clang-format off
  void step(Opcode opcode) {
    switch (opcode) {
      case PROTO:            input_.take(1); return;
      case FRAME:            input_.take(8); return;
      case MARK:             return append(marks_, stack_.size());
      case NONE:             return append(stack_, 0);
      case BINFLOAT:         input_.take(8); return push({});
      case NEWTRUE:          return push_integer(1);
      case NEWFALSE:         return push_integer(0);
      case BININT1:          return push_integer(input_.take_unsigned(1));
      case BININT2:          return push_integer(input_.take_unsigned(2));
      case BININT:           return push_signed(4);
      case LONG1:            return push_signed(input_.take_unsigned(1));
      case SHORT_BINSTRING:
      case SHORT_BINBYTES:
      case SHORT_BINUNICODE: return push_string(1);
      case BINSTRING:
      case BINBYTES:
      case BINUNICODE:       return push_string(4);
      case BINBYTES8:
      case BYTEARRAY8:       return push_string(8);
      case EMPTY_LIST:
      case EMPTY_TUPLE:      return push_sequence(0);
      case TUPLE1:
      case TUPLE2:
      case TUPLE3:           return push_sequence(opcode - TUPLE1 + 1);
      case TUPLE:            return push_sequence(pop_mark());
      case EMPTY_DICT:       return push({.kind = Kind::dictionary});
      case APPEND:           return extend(1);
      case SETITEM:          return extend(2);
      case APPENDS:
      case SETITEMS:         return extend(pop_mark());
      case BINPUT:           return remember(input_.take_unsigned(1));
      case LONG_BINPUT:      return remember(input_.take_unsigned(4));
      case MEMOIZE:          return remember(memo_.size());
      case BINGET:           return recall(input_.take_unsigned(1));
      case LONG_BINGET:      return recall(input_.take_unsigned(4));
      case GLOBAL:           return read_global();
      case STACK_GLOBAL:     return pop_global();
      case REDUCE:
      case NEWOBJ:           return record_call();
      case BUILD:            return record_state();
      case BINPERSID:        return record_persistent_id();
      default:               fail("the pickle has the unsupported opcode ", int{opcode});
    }
  }
  // clang-format on

  void push(Value value) {
    append(stack_, static_cast<Ref>(pickle_.values_.size()));
    append(pickle_.values_, std::move(value));
  }

  void push_integer(std::uint64_t bits) {
    push({.kind = Kind::integer, .integer = static_cast<std::int64_t>(bits)});
  }

  void push_signed(std::uint64_t bytes) {
    if (bytes > 8) fail("the pickle has an integer of ", bytes, " bytes, and the limit is 8");
    const std::uint64_t sign = bytes == 0 ? 0 : std::uint64_t{1} << (8 * bytes - 1);
    push_integer((input_.take_unsigned(bytes) ^ sign) - sign);
  }

  void push_string(std::uint64_t count_bytes) {
    push({.kind = Kind::string, .text = input_.take_counted(count_bytes)});
  }

  void push_sequence(std::size_t count) { push({.kind = Kind::sequence, .items = pop(count)}); }

  void push_global(std::string_view module, std::string_view name) {
    const std::pair global(module.substr(0, module.find('.')), name);
    const bool is_storage = module == "torch" && name.ends_with("Storage");
    if (!is_storage && std::ranges::find(kKnownGlobals, global) == kKnownGlobals.end()) {
      fail("the pickle refers to ", quote(text(module, '.', name)),
           ", but only arrays, tensors, CSR matrices, lists and dictionaries are read");
    }
    push({.kind = Kind::global, .text = name});
  }

  void read_global() {
    const std::string_view module = input_.take_line();
    push_global(module, input_.take_line());
  }

  void pop_global() {
    const std::string_view name = pickle_.string(pop());
    push_global(pickle_.string(pop()), name);
  }

  void record_call() {
    const Ref arguments = pop();
    const std::string_view name = pickle_.global(pop());
    const bool is_dictionary = name == "defaultdict" || name == "OrderedDict";
    push({.kind = is_dictionary ? Kind::dictionary : Kind::call,
          .arguments = arguments,
          .text = name});
  }

  void record_persistent_id() {
    push({.kind = Kind::call, .arguments = pop(), .text = kPersistentId});
  }

  void record_state() {
    const Ref state = pop();
    pickle_.values_[top()].state = state;
  }

  void extend(std::size_t count) {
    const std::vector<Ref> added = pop(count);
    std::vector<Ref>& items = pickle_.values_[top()].items;
    items.insert(items.end(), added.begin(), added.end());
  }

  void remember(std::uint64_t key) { memo_[key] = top(); }

  void recall(std::uint64_t key) {
    const auto found = memo_.find(key);
    if (found == memo_.end()) fail("the pickle is damaged: it recalls the unknown value ", key);
    append(stack_, found->second);
  }

  void require(std::size_t count) const {
    if (count > stack_.size()) fail("the pickle is damaged: it takes more values than it made");
  }

  Ref top() const {
    require(1);
    return stack_.back();
  }

  Ref pop() { return pop(1).front(); }

  std::vector<Ref> pop(std::size_t count) {
    require(count);
    std::vector<Ref> taken(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return taken;
  }

  /// The number of values above the latest mark.
  std::size_t pop_mark() {
    if (marks_.empty()) fail("the pickle is damaged: it closes a list that it did not open");
    const std::size_t mark = marks_.back();
    marks_.pop_back();
    require(mark);
    return stack_.size() - mark;
  }

  Pickle& pickle_;
  Cursor input_;
  std::vector<Ref> stack_;
  std::vector<std::size_t> marks_;
  std::map<std::uint64_t, Ref> memo_;
};

Pickle::Pickle(std::string_view bytes) {
  Machine machine(*this, bytes);
  root_ = machine.run();
  size_ = bytes.size() - machine.unread();
}

const Pickle::Value& Pickle::get(Ref value, Kind kind, std::string_view expected) const {
  constexpr std::array kNames{"another value", "an integer", "a string", "a list",
                              "a dictionary",  "a class",    "an object"};
  const Value& found = values_[value];
  if (found.kind != kind) {
    fail("expected ", expected, " in the pickle, but found ", kNames[static_cast<int>(found.kind)]);
  }
  return found;
}

std::vector<Pickle::Ref> Pickle::calls(std::string_view name) const {
  std::vector<Ref> found;
  for (Ref value = 0; value < values_.size(); ++value) {
    if (is_call(value, name)) found.push_back(value);
  }
  return found;
}

std::span<const Pickle::Ref> Pickle::arguments(Ref call, std::string_view name,
                                               std::size_t least) const {
  if (!is_call(call, name)) fail("expected ", name, " in the pickle, but found another value");
  return tuple(values_[call].arguments, least);
}

std::int64_t Pickle::integer(Ref value) const {
  if (!is_call(value, "scalar")) return get(value, Kind::integer, "an integer").integer;
  const std::span<const Ref> parts = arguments(value, "scalar", 2);
  return Array(element_type(parts[0]), {}, bytes(parts[1])).indices().front();
}

std::span<const Pickle::Ref> Pickle::tuple(Ref value, std::size_t least) const {
  const std::span<const Ref> items = sequence(value);
  if (items.size() < least) {
    fail("expected a tuple of ", least, " in the pickle, but found one of ", items.size());
  }
  return items;
}

std::vector<std::pair<Pickle::Ref, Pickle::Ref>> Pickle::entries(Ref dictionary) const {
  const std::vector<Ref>& items = get(dictionary, Kind::dictionary, "a dictionary").items;
  if (items.size() % 2 != 0) fail("the pickle is damaged: a dictionary has a key with no value");
  std::vector<std::pair<Ref, Ref>> pairs;
  for (std::size_t i = 0; i < items.size(); i += 2) pairs.emplace_back(items[i], items[i + 1]);
  return pairs;
}

Pickle::Ref Pickle::attribute(Ref object, std::string_view name) const {
  for (const auto& [key, value] : entries(get(object, Kind::call, "an object").state)) {
    if (string(key) == name) return value;
  }
  fail("the pickled object has no attribute ", quote(name));
}

std::string Pickle::bytes(Ref value) const {
  // In protocol 2, Python 3 writes bytes as bytes() or as encode(text, "latin1").
  if (is_call(value, "bytes")) return {};
  if (!is_call(value, "encode")) return std::string(string(value));
  const std::string_view encoded = string(tuple(values_[value].arguments, 1)[0]);
  if (!is_utf8(encoded)) fail("the pickle is damaged: a string is not UTF-8");
  std::string decoded;
  for (auto next = encoded.begin(); next != encoded.end();) {
    decoded += static_cast<char>(utf8::next(next, encoded.end()));
  }
  return decoded;
}

ElementType Pickle::element_type(Ref dtype) const {
  const Value& call = get(dtype, Kind::call, "a dtype");
  return parse_numpy_type(
      text(string(tuple(call.state, 2)[1]), string(tuple(call.arguments, 1)[0])));
}

std::vector<std::int64_t> Pickle::integers(Ref list) const {
  std::vector<std::int64_t> numbers;
  for (const Ref item : sequence(list)) numbers.push_back(integer(item));
  return numbers;
}

Array Pickle::array(Ref value) const {
  const Value& call = get(value, Kind::call, "an array");
  if (call.text == "_frombuffer") {  // Protocol 5.
    const std::span<const Ref> parts = tuple(call.arguments, 4);
    return {element_type(parts[1]), integers(parts[2]), bytes(parts[0]), string(parts[3]) == "F"};
  }
  if (call.text != "_reconstruct") fail("expected an array in the pickle, but found ", call.text);
  const std::span<const Ref> parts = tuple(call.state, 5);
  return {element_type(parts[2]), integers(parts[1]), bytes(parts[4]), integer(parts[3]) != 0};
}

}  // namespace cugat
