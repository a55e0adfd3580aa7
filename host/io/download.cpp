#include "host/io/download.h"

#include <curl/curl.h>
#include <openssl/sha.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <exception>
#include <iomanip>
#include <memory>

#include "host/io/limits.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

constexpr long kConnectSeconds = 5;
constexpr long kStallSeconds = 20;

struct Transfer {
  CURL* handle;
  const std::function<void(std::int64_t, std::int64_t)>& on_progress;
  std::string body;
  std::exception_ptr failure;  ///< An exception must not pass through libcurl.
};

std::size_t receive(char* bytes, std::size_t /*one*/, std::size_t count, void* context) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  try {
    curl_off_t total = 0;
    curl_easy_getinfo(transfer.handle, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &total);
    transfer.body.append(bytes, count);
    if (std::max<std::int64_t>(total, std::ssize(transfer.body)) > kMaxDownloadBytes) {
      fail("the file is larger than the limit of ", kMaxDownloadBytes, " bytes");
    }
    transfer.on_progress(std::ssize(transfer.body), std::max<std::int64_t>(total, 0));
    return count;
  } catch (...) {
    transfer.failure = std::current_exception();
    return 0;
  }
}

/// The file of the certificate authorities to trust, or null for libcurl's own choice. That is the
/// path of the system that built it, from which a wheel carries it to others.
const char* authorities_file() {
  const char* chosen = std::getenv("SSL_CERT_FILE");
  if (chosen != nullptr && *chosen != '\0') return chosen;
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt",                 // Debian, Arch
                           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Red Hat
                           "/etc/ssl/ca-bundle.pem"}) {                          // SUSE
    if (access(path, R_OK) == 0) return path;
  }
  return nullptr;
}

}  // namespace

std::string download(const std::string& url,
                     const std::function<void(std::int64_t, std::int64_t)>& on_progress) {
  const std::unique_ptr<CURL, void (*)(CURL*)> owner(curl_easy_init(), curl_easy_cleanup);
  CURL* handle = owner.get();
  if (handle == nullptr) fail("libcurl could not start");
  Transfer transfer{.handle = handle, .on_progress = on_progress};
  std::array<char, CURL_ERROR_SIZE> cause{};
  curl_easy_setopt(handle, CURLOPT_URL, url.c_str());
  if (const char* file = authorities_file()) curl_easy_setopt(handle, CURLOPT_CAINFO, file);
  curl_easy_setopt(handle, CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, kStallSeconds);
  curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, cause.data());
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive);
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, &transfer);

  const CURLcode code = curl_easy_perform(handle);
  if (transfer.failure) std::rethrow_exception(transfer.failure);
  if (code != CURLE_OK) fail(cause[0] != '\0' ? cause.data() : curl_easy_strerror(code));
  long status = 0;
  curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
  if (status != 200) fail("expected HTTP status 200, but got ", status);
  return std::move(transfer.body);
}

std::string sha256(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  std::string hex;
  for (const int byte : digest) hex += text(std::hex, std::setfill('0'), std::setw(2), byte);
  return hex;
}

}  // namespace cugat
