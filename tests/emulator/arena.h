// Device memory: one mapping that the host cannot touch unless it is opened. Blocks start as
// poison and have forbidden bytes on both sides.
#pragma once

#include <cstddef>
#include <map>

namespace cugat::emulator {

/// Sizes by address.
using Blocks = std::map<const std::byte*, std::size_t>;

/// Whether one block holds all of the bytes.
bool holds(const Blocks& blocks, const void* data, std::size_t bytes);

class Arena {
 public:
  /// Null if there is no room.
  void* allocate(std::size_t bytes);
  /// False if `data` is not the start of a block.
  bool release(void* data);

  std::size_t used() const { return used_; }
  const Blocks& blocks() const { return blocks_; }
  bool contains(const void* address) const;

  /// Throws Violation if the bytes beside a block were written. The arena must be open.
  void check_gaps();

  /// Calls nest.
  void open();
  void close();
  /// Closes the open arena until `unlock`, which may be called many times.
  void lock();
  void unlock();

 private:
  std::byte* base_ = nullptr;
  std::size_t extent_ = 0;  // How much has ever been used.
  std::size_t used_ = 0;
  int openings_ = 0;
  bool locked_ = false;
  Blocks blocks_;
};

class Opened {
 public:
  explicit Opened(Arena& arena) : arena_(arena) { arena_.open(); }
  Opened(const Opened&) = delete;
  Opened& operator=(const Opened&) = delete;
  ~Opened() { arena_.close(); }

 private:
  Arena& arena_;
};

}  // namespace cugat::emulator
