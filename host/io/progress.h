// Telling the caller of a load how far the reading of each file has come.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

namespace cugat {

/// While it lives, every file that this thread reads reports to `on_read`, which may be empty.
class ReadObserver {
 public:
  using Callback = std::function<void(const std::string&, std::int64_t, std::int64_t)>;

  explicit ReadObserver(const Callback& on_read);
  ReadObserver(const ReadObserver&) = delete;
  ReadObserver& operator=(const ReadObserver&) = delete;
  ~ReadObserver();

 private:
  const Callback* outer_;
};

/// `total` is 0 if it is not known.
void report_reading(const std::filesystem::path& path, std::uint64_t done, std::uint64_t total);

}  // namespace cugat
