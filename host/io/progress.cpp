#include "host/io/progress.h"

#include <utility>

namespace cugat {
namespace {

thread_local const ReadObserver::Callback* observing = nullptr;

}  // namespace

ReadObserver::ReadObserver(const Callback& on_read)
    : outer_(std::exchange(observing, on_read ? &on_read : nullptr)) {}

ReadObserver::~ReadObserver() { observing = outer_; }

void report_reading(const std::filesystem::path& path, std::uint64_t done, std::uint64_t total) {
  if (observing == nullptr) return;
  (*observing)(path.filename(), static_cast<std::int64_t>(done), static_cast<std::int64_t>(total));
}

}  // namespace cugat
