// Makes the Field of an option that sets one member and does nothing else.
#pragma once

#include <map>
#include <type_traits>

#include "host/config/option.h"
#include "host/data/encoding.h"

namespace cugat {

/// The one object of this type within the settings. It keeps their constness.
template <class Owner, class AnySettings>
auto& part_of(AnySettings& settings) {
  auto& train = settings.train;
  if constexpr (std::is_same_v<Owner, Blocks>) {
    return train.recipe.blocks.value();
  } else {
    using Wanted = std::conditional_t<std::is_const_v<AnySettings>, const Owner, Owner>;
    return std::get<Wanted&>(std::tie(settings, settings.load, train, train.execution, train.recipe,
                                      train.recipe.preprocessing));
  }
}

template <class T>
Json encode(const T& member) {
  if constexpr (std::is_enum_v<T>) {
    return name_of(member);
  } else if constexpr (std::is_same_v<T, float>) {
    return shortest(member);
  } else if constexpr (requires { member.has_value(); }) {
    return member ? encode(*member) : Json();
  } else {
    return member;
  }
}

template <class T>
void decode(const Json& value, T& member) {
  if constexpr (std::is_enum_v<T>) {
    member = value_named<T>(value);
  } else if constexpr (requires { member.has_value(); }) {
    decode(value, member.emplace());
  } else {
    value.get_to(member);
  }
}

template <class Owner, class T>
Field field(T Owner::* member) {
  return {[member](const Settings& settings) { return encode(part_of<Owner>(settings).*member); },
          [member](Settings& settings, const Json& value) {
            decode(value, part_of<Owner>(settings).*member);
          }};
}

/// The same, with `then` called after each change.
template <class Owner, class T>
Field field(T Owner::* member, void (*then)(std::type_identity_t<Owner>&)) {
  const Field plain = field(member);
  return {plain.get, [plain, then](Settings& settings, const Json& value) {
            plain.set(settings, value);
            then(part_of<Owner>(settings));
          }};
}

template <class Enum>
ValueType choice() {
  return one_of(spellings(Enum{}));
}

}  // namespace cugat
