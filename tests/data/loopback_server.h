#pragma once

#include <openssl/ssl.h>

#include <atomic>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <thread>

namespace cugat::test {

/// An HTTP server on a free loopback port. It sends whatever `respond` makes of the requested path,
/// so a test can send a broken response.
class LoopbackServer {
 public:
  /// Given `certificate`, it speaks HTTPS, and writes there the certificate that it signs itself.
  explicit LoopbackServer(std::function<std::string(const std::string&)> respond,
                          const std::filesystem::path& certificate = {});
  ~LoopbackServer();

  const std::string& url() const { return url_; }
  int requests() const { return requests_; }

 private:
  void answer(int connection);

  std::function<std::string(const std::string&)> respond_;
  std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> tls_;
  int listener_;
  std::string url_;
  std::atomic<int> requests_ = 0;
  std::thread thread_;
};

}  // namespace cugat::test
