#include "kernels/cpu/runtime/team.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <system_error>
#include <thread>
#include <vector>

#include "kernels/base/runtime/fail.h"

namespace cugat::cpu {
namespace {

using namespace std::chrono_literals;

/// Longer than the gap between two kernels, and about what it costs to sleep and be woken.
constexpr auto kSpinTime = 10us;
constexpr auto kYieldTime = 200us;
constexpr auto kNapTime = 20us;

/// Spins, then yields. Returns false if `ready` did not come true in that time.
template <class Ready>
bool wait_briefly(const Ready& ready) {
  using Clock = std::chrono::steady_clock;
  if (ready()) return true;
  for (const auto start = Clock::now(); !ready();) {
    const auto waited = Clock::now() - start;
    if (waited > kYieldTime) return false;
    if (waited > kSpinTime) std::this_thread::yield();
  }
  return true;
}

}  // namespace

struct Team::Board {
  struct alignas(8) TaskRange {
    Index begin = 0;
    Index end = 0;
  };

  struct alignas(64) Share {
    std::atomic<TaskRange> left;

    /// Takes a quarter of what is left, so that many tasks cost few claims and the last are small.
    TaskRange take(bool from_front) {
      TaskRange seen = left.load();
      while (seen.begin < seen.end) {
        const Index count = std::max((seen.end - seen.begin) / 4, 1);
        const Index cut = from_front ? seen.begin + count : seen.end - count;
        const TaskRange front{seen.begin, cut}, back{cut, seen.end};
        if (left.compare_exchange_weak(seen, from_front ? back : front))
          return from_front ? front : back;
      }
      return {};
    }
  };

  explicit Board(int size) : shares(size) {}

  void work(std::size_t member) {
    Index done = 0;
    for (std::size_t turn = 0; turn < shares.size(); ++turn) {
      Share& share = shares[(member + turn) % shares.size()];
      for (TaskRange own = share.take(turn == 0); own.begin < own.end;
           own = share.take(turn == 0)) {
        tasks.run(tasks.closure, own.begin, own.end);
        done += own.end - own.begin;
      }
    }
    if (done > 0) unfinished -= done;
  }

  void help(std::size_t member) {
    for (std::uint32_t seen = 0; !dismissed; work(member)) {
      if (!wait_briefly([&] { return round != seen; })) round.wait(seen);
      seen = round;
    }
  }

  void announce() {
    ++round;
    round.notify_all();
  }

  std::vector<Share> shares;
  /// Read only by one who holds a task, so it cannot change meanwhile.
  alignas(64) Tasks tasks;
  std::atomic<std::uint32_t> round = 0;
  std::atomic<bool> dismissed = false;
  alignas(64) std::atomic<Index> unfinished = 0;
};

Team::Team(int size) : board_(std::make_shared<Board>(size)) {
  for (int member = 1; member < size; ++member) {
    try {
      std::thread([board = board_, member] { board->help(member); }).detach();
    } catch (const std::system_error&) {
      board_->dismissed = true;
      board_->announce();
      fail("cannot start ", size, " threads, only ", member, "; ask for fewer with --threads");
    }
  }
}

Team::~Team() {
  board_->dismissed = true;
  board_->announce();
}

int Team::size() const { return static_cast<int>(board_->shares.size()); }

void Team::run(const Tasks& tasks) {
  Board& board = *board_;
  board.tasks = tasks;
  board.unfinished.store(tasks.count, std::memory_order_relaxed);
  const auto start = [&](std::int64_t member) {
    return static_cast<Index>((tasks.count * member + size() - 1) / size());
  };
  for (int member = 0; member < size(); ++member)
    board.shares[member].left.store({start(member), start(member + 1)}, std::memory_order_release);
  board.announce();
  board.work(0);
  const auto finished = [&] { return board.unfinished == 0; };
  if (wait_briefly(finished)) return;
  while (!finished()) std::this_thread::sleep_for(kNapTime);
}

}  // namespace cugat::cpu
