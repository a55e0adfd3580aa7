#include "kernels/base/runtime/limits.h"

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <iomanip>
#include <limits>
#include <optional>

#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

/// The number after `key` in a kernel file, or its first word if `key` is empty.
std::optional<std::size_t> read_number(const char* path, std::string_view key = {}) {
  std::ifstream file(path);
  for (std::string word; !key.empty() && file >> word && word != key;) {
  }
  std::size_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

}  // namespace

std::size_t free_host_bytes() {
  std::size_t free = std::numeric_limits<std::size_t>::max();
  const auto cap = [&](std::size_t limit, std::size_t used) {
    free = std::min(free, limit - std::min(limit, used));
  };
  if (const auto kib = read_number("/proc/meminfo", "MemAvailable:")) cap(*kib * 1024, 0);
  if (const auto limit = read_number("/sys/fs/cgroup/memory.max")) {
    cap(*limit, read_number("/sys/fs/cgroup/memory.stat", "anon").value_or(0));
  }
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    cap(limit.rlim_cur, read_number("/proc/self/status", "VmSize:").value_or(0) * 1024);
  }
  return free;
}

std::string describe_bytes(double bytes) {
  constexpr std::array kUnits{"kB", "MB", "GB", "TB"};
  std::size_t unit = 0;
  double scaled = bytes / 1000;
  for (; scaled >= 1000 && unit + 1 < kUnits.size(); ++unit) scaled /= 1000;
  return text(std::fixed, std::setprecision(1), scaled, ' ', kUnits[unit], " (",
              std::setprecision(0), bytes, " bytes)");
}

void require_memory(std::string_view what, double needed, std::size_t free) {
  if (needed <= static_cast<double>(free)) return;
  throw OutOfMemory(text("not enough memory: ", what, " needs ", describe_bytes(needed), ", but ",
                         describe_bytes(static_cast<double>(free)), " is free"));
}

Index checked_index(std::int64_t count, std::string_view things) {
  constexpr Index kMaxIndex = std::numeric_limits<Index>::max();
  if (count < 0) fail("the number of ", things, " is negative: ", count);
  if (count > kMaxIndex)
    fail("too many ", things, ": ", count, ", and 32-bit indices allow ", kMaxIndex);
  return static_cast<Index>(count);
}

}  // namespace cugat
