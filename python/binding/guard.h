#pragma once

#include <exception>
#include <string>

namespace cugat {

/// Runs `work`. Returns null, or what it threw as a message that lasts until this thread's next.
const char* guarded(const auto& work) noexcept {
  thread_local std::string message;
  try {
    work();
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
    return message.c_str();
  }
}

}  // namespace cugat
