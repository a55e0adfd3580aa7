#pragma once

#include <new>
#include <optional>
#include <string>

#include "kernels/base/runtime/fail.h"

namespace cugat {

/// Returns `action()`, and puts `name` in front of the message of any Error that it throws.
auto naming(const std::string& name, const auto& action) {
  try {
    return action();
  } catch (const Error& error) {
    fail(name, ": ", error.what());
  } catch (const std::bad_alloc&) {
    fail(name, ": not enough memory to read it");
  }
}

/// Runs work whose failure must not cost a model that is not yet saved. Returns why it failed.
std::optional<std::string> failure_of(const auto& action) {
  try {
    action();
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  } catch (const std::bad_alloc&) {
    return "out of memory";
  }
}

}  // namespace cugat
