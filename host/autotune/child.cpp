#include "host/autotune/child.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "kernels/base/runtime/fail.h"

namespace cugat::autotune {
namespace {

// The last byte of a whole answer. An exit status would be lost where SIGCHLD is ignored.
constexpr char kReturned = '\1';
constexpr char kThrew = '\2';

[[noreturn]] void be_child(const std::function<std::string()>& work, pid_t parent, int pipe) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  std::string answer;
  try {
    answer = work() + kReturned;
  } catch (const std::exception& error) {
    answer = text(error.what(), kThrew);
  } catch (...) {
    std::abort();  // Unwinding would go on into the parent's callers.
  }
  if (std::FILE* stream = fdopen(pipe, "w")) std::fwrite(answer.data(), 1, answer.size(), stream);
  std::fflush(nullptr);
  _exit(0);
}

/// Reads to the pipe's end. Returns false if the time ran out first.
bool read_within(int pipe, double seconds, std::string& answer) {
  constexpr int kTickMilliseconds = 50;
  // Each tick counts for itself at most, so a spell under Ctrl-Z is not taken for a hang.
  for (double left = seconds; left > 0;) {
    const auto start = std::chrono::steady_clock::now();
    if (pollfd waiting{pipe, POLLIN}; poll(&waiting, 1, kTickMilliseconds) > 0) {
      std::array<char, 4096> piece{};
      const ssize_t bytes = read(pipe, piece.data(), piece.size());
      if (bytes == 0) return true;
      if (bytes > 0) answer.append(piece.data(), bytes);
    }
    const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - start;
    left -= std::min(waited.count(), kTickMilliseconds / 1e3);
  }
  return false;
}

}  // namespace

ChildResult in_child(const std::function<std::string()>& work, double seconds) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail("cannot make a pipe: ", std::strerror(errno));
  std::fflush(nullptr);  // Or the child would write what is buffered too.
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child == 0) be_child(work, parent, ends[1]);
  const int cause = errno;
  close(ends[1]);
  std::string answer;
  const bool in_time = child > 0 && read_within(ends[0], seconds, answer);
  close(ends[0]);
  if (child < 0) fail("cannot start a process: ", std::strerror(cause));

  if (!in_time) kill(child, SIGKILL);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  using enum ChildResult::Kind;
  if (!in_time) return {timed_out, text("no answer in ", seconds, " s")};
  if (answer.ends_with(kReturned) || answer.ends_with(kThrew)) {
    return {answer.ends_with(kThrew) ? threw : returned, answer.substr(0, answer.size() - 1)};
  }
  return {crashed, WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                                       : text("exit status ", WEXITSTATUS(status))};
}

}  // namespace cugat::autotune
