// The names of the features that stand in where data has none, and of the terms of text. Models and
// converted folders store them, so the readers and the models must agree on them.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

namespace cugat {

inline constexpr const char* kConstantFeature = "constant";

/// What such data had in the models of formats 1 to 3, and in the folders converted with them.
inline constexpr std::array kListedDegrees{kConstantFeature, "log_in_degree", "log_out_degree"};

/// What lies between a column of text and one of its terms, as in "title:term=air*".
inline constexpr const char* kTermMark = ":term=";

inline bool is_term(const std::string& name) { return name.find(kTermMark) != std::string::npos; }

inline bool is_constant_alone(const std::vector<std::string>& names) {
  return names.size() == 1 && names[0] == kConstantFeature;
}

inline bool starts_with_listed_degrees(const std::vector<std::string>& names) {
  return names.size() >= kListedDegrees.size() &&
         std::equal(kListedDegrees.begin(), kListedDegrees.end(), names.begin());
}

}  // namespace cugat
