#include <cstring>
#include <numeric>

#include "bench/native/case.h"
#include "bench/native/gpu.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/cpu/runtime/engine.h"

namespace cugat::bench {
namespace {

constexpr std::size_t kPiece = 1 << 20;

Trial prepare_copy(const Rig& rig, std::size_t bytes) {
  Engine& backend = rig.engine();
  skip_unless_fits(2.0 * static_cast<double>(bytes), backend.free_bytes());
  const auto from = std::make_shared<Buffer<std::byte>>(backend.allocate<std::byte>(bytes));
  const auto to = std::make_shared<Buffer<std::byte>>(backend.allocate<std::byte>(bytes));
  std::vector<std::uint32_t> pattern(kPiece / sizeof(std::uint32_t));
  std::iota(pattern.begin(), pattern.end(), 0);
  backend.copy_to_device(from->data(), pattern.data(), kPiece);
  repeat(backend, from->data(), kPiece, bytes);

  const Action copy = [=, &backend] {
    if (!backend.on_cpu()) return gpu::enqueue_copy(backend, to->data(), from->data(), bytes);
    const int threads = static_cast<cpu::CpuEngine&>(backend).context().threads;
    cpu::for_each_range({threads}, bytes, ceil_div<std::size_t>(bytes, threads),
                        [&](std::size_t begin, std::size_t end) {
                          std::memcpy(to->data() + begin, from->data() + begin, end - begin);
                        });
  };
  copy();
  const auto* last_piece = reinterpret_cast<const std::uint32_t*>(to->data() + bytes - kPiece);
  if (backend.download(last_piece, pattern.size()) != pattern) fail("the copy differs");
  return {.action = copy, .bytes = 2.0 * static_cast<double>(bytes)};
}

}  // namespace

Case copy_case(const Rig& rig, bool small) {
  const std::size_t bytes = (small ? 2 : 512) * kPiece;  // Far more than a cache holds.
  return {
      .name = "copy", .quick = true, .prepare = [&rig, bytes] { return prepare_copy(rig, bytes); }};
}

}  // namespace cugat::bench
