// Finds the pointers among a kernel's arguments, however deep in aggregates they lie.
#pragma once

#include <cstddef>
#include <cstring>
#include <type_traits>
#include <utility>
#include <vector>

namespace cugat::emulator {

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"  // Arrays are filled element by element.

/// The address that marks a pointer.
inline std::max_align_t marker;

template <class T>
T marked();

/// Initialises a member of any type.
struct MarkedMember {
  template <class T>
    requires std::is_default_constructible_v<T>
  operator T() const {
    return marked<T>();
  }
};

/// An aggregate with as many members marked as it has.
template <class T, class... Members>
T marked_aggregate(Members... members) {
  constexpr std::size_t kMaxMembers = 48;
  if constexpr (sizeof...(Members) < kMaxMembers && requires { T{members..., MarkedMember{}}; }) {
    return marked_aggregate<T>(members..., MarkedMember{});
  } else {
    return T{members...};
  }
}

/// A T in which every pointer to data is `&marker`.
template <class T>
T marked() {
  if constexpr (std::is_pointer_v<T> && std::is_convertible_v<T, const volatile void*>) {
    return reinterpret_cast<T>(&marker);
  } else if constexpr (std::is_aggregate_v<T> && alignof(T) >= alignof(void*)) {
    return marked_aggregate<T>();
  } else {
    return T();
  }
}

#pragma GCC diagnostic pop

template <class T>
void collect_pointers(const T& argument, std::vector<const void*>& pointers) {
  if constexpr (requires { argument.kernels; }) {  // Of many models. One pattern serves them all.
    for (const auto& kernel : argument.kernels) collect_pointers(kernel, pointers);
  } else if constexpr (std::is_default_constructible_v<T> && alignof(T) >= alignof(void*)) {
    static const T pattern = marked<T>();
    const auto word = [](const T& object, std::size_t offset) {
      const void* pointer = nullptr;
      std::memcpy(static_cast<void*>(&pointer), reinterpret_cast<const char*>(&object) + offset,
                  sizeof pointer);
      return pointer;
    };
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may itself be a pointer.
    for (std::size_t offset = 0; offset < sizeof(T); offset += sizeof(void*)) {
      if (word(pattern, offset) == &marker) pointers.push_back(word(argument, offset));
    }
  }
}

}  // namespace cugat::emulator
