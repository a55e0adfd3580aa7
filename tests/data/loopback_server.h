#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <thread>

namespace cugat::test {

/// An HTTP server on a free loopback port. It sends whatever `respond` makes of the requested path,
/// so a test can send a broken response.
class LoopbackServer {
 public:
  explicit LoopbackServer(std::function<std::string(const std::string&)> respond);
  ~LoopbackServer();

  const std::string& url() const { return url_; }
  int requests() const { return requests_; }

 private:
  void answer(int connection);

  std::function<std::string(const std::string&)> respond_;
  int listener_;
  std::string url_;
  std::atomic<int> requests_ = 0;
  std::thread thread_;
};

}  // namespace cugat::test
