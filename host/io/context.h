#pragma once

#include <new>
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

}  // namespace cugat
