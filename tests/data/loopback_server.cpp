#include "tests/data/loopback_server.h"

#include <netinet/in.h>
#include <openssl/pem.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <system_error>

namespace cugat::test {
namespace {

SSL_CTX* self_signed(const std::filesystem::path& path) {
  const std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> key(
      EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
  const std::unique_ptr<X509, void (*)(X509*)> owner(X509_new(), X509_free);
  X509* certificate = owner.get();
  X509_NAME* name = X509_get_subject_name(certificate);
  X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>("127.0.0.1"), -1, -1, 0);
  X509_set_issuer_name(certificate, name);
  X509_gmtime_adj(X509_getm_notBefore(certificate), -3600);
  X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
  X509_set_pubkey(certificate, key.get());
  X509_sign(certificate, key.get(), EVP_sha256());
  const std::unique_ptr<BIO, void (*)(BIO*)> file(BIO_new_file(path.c_str(), "w"), BIO_free_all);
  PEM_write_bio_X509(file.get(), certificate);

  SSL_CTX* context = SSL_CTX_new(TLS_server_method());
  SSL_CTX_use_certificate(context, certificate);
  SSL_CTX_use_PrivateKey(context, key.get());
  return context;
}

/// A write to a client that has left then fails, and does not end the process.
void block_broken_pipes() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

}  // namespace

LoopbackServer::LoopbackServer(std::function<std::string(const std::string&)> respond,
                               const std::filesystem::path& certificate)
    : respond_(std::move(respond)),
      tls_(certificate.empty() ? nullptr : self_signed(certificate), SSL_CTX_free),
      listener_(socket(AF_INET, SOCK_STREAM, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener_, generic, size) != 0 || listen(listener_, 1) != 0 ||
      getsockname(listener_, generic, &size) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot listen on loopback");
  }
  url_ =
      (tls_ ? "https://127.0.0.1:" : "http://127.0.0.1:") + std::to_string(ntohs(address.sin_port));
  thread_ = std::thread([this] {
    block_broken_pipes();
    for (int connection = 0; (connection = accept(listener_, nullptr, nullptr)) >= 0;) {
      answer(connection);
      close(connection);
    }
  });
}

LoopbackServer::~LoopbackServer() {
  shutdown(listener_, SHUT_RDWR);
  thread_.join();
  close(listener_);
}

void LoopbackServer::answer(int connection) {
  BIO* plain = BIO_new_socket(connection, BIO_NOCLOSE);
  const std::unique_ptr<BIO, void (*)(BIO*)> stream(
      tls_ ? BIO_push(BIO_new_ssl(tls_.get(), /*client=*/0), plain) : plain, BIO_free_all);
  std::string request;
  for (char byte = 0; !request.ends_with("\r\n\r\n"); request += byte) {
    if (BIO_read(stream.get(), &byte, 1) != 1) return;
  }
  ++requests_;
  const std::size_t start = request.find('/') + 1;
  const std::string response = respond_(request.substr(start, request.find(' ', start) - start));
  BIO_write(stream.get(), response.data(), static_cast<int>(response.size()));
}

}  // namespace cugat::test
