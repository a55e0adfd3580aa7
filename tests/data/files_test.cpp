// Saving atomically, and downloading to the cache.
#include <sys/resource.h>

#include <csignal>
#include <optional>

#include "host/data/formats/layouts.h"
#include "host/io/atomic_file.h"
#include "host/io/download.h"
#include "host/io/input_file.h"
#include "kernels/base/runtime/fail.h"
#include "tests/data/loopback_server.h"
#include "tests/data/support.h"

namespace cugat::test {
namespace {

namespace fs = std::filesystem;

void save(const fs::path& path, const std::string& bytes) {
  write_atomically(path, [&](std::ostream& stream) { stream << bytes; });
}

std::ptrdiff_t count_files(const fs::path& folder) {
  return fs::exists(folder) ? std::distance(fs::directory_iterator(folder), {}) : 0;
}

TEST(AtomicFile, ReplacesAFileAndKeepsItsLinksAndPermissions) {
  const TemporaryFolder folder;
  const fs::path file = folder.write("model", "earlier");
  fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(file, folder / "link");
  save(folder / "link", "new");
  EXPECT_EQ(read_file(file), "new");
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(count_files(folder.path()), 2);
}

TEST(AtomicFileDeathTest, AKillLeavesTheEarlierFile) {
  const TemporaryFolder folder;
  const fs::path file = folder.write("model", "earlier");
  const auto write_half = [](std::ostream& stream) {
    stream << "half" << std::flush;
    raise(SIGKILL);
  };
  EXPECT_EXIT(write_atomically(file, write_half), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(read_file(file), "earlier");
  save(file, "new");
  EXPECT_EQ(read_file(file), "new");
}

/// Writes fail beyond `bytes` of a file, as they do when the disk fills.
class SmallDisk {
 public:
  explicit SmallDisk(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &earlier_);
    const rlimit limit{bytes, earlier_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  SmallDisk(const SmallDisk&) = delete;
  SmallDisk& operator=(const SmallDisk&) = delete;
  ~SmallDisk() {
    setrlimit(RLIMIT_FSIZE, &earlier_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit earlier_{};
};

TEST(AtomicFile, AFullDiskLeavesTheEarlierFile) {
  const TemporaryFolder folder;
  const fs::path file = folder.write("model", "earlier");
  for (const std::size_t size : {200, 200'000}) {  // The first fails only as the file is closed.
    const auto fill = [&] {
      const SmallDisk disk(100);
      save(file, std::string(size, 'x'));
    };
    expect_error(fill, "cannot write " + file.string() + ": File too large");
    EXPECT_EQ(read_file(file), "earlier");
    EXPECT_EQ(count_files(folder.path()), 1);
  }
}

TEST(AtomicFile, AnErrorOfTheWriterLeavesTheEarlierFile) {
  const TemporaryFolder folder;
  const fs::path file = folder.write("model", "earlier");
  expect_error([&] { write_atomically(file, [](std::ostream&) { fail("stop"); }); }, "stop");
  EXPECT_EQ(read_file(file), "earlier");
  EXPECT_EQ(count_files(folder.path()), 1);
}

TEST(AtomicFile, SaysBeforehandWhyItCannotWrite) {
  const TemporaryFolder folder;
  expect_error([&] { check_writable(folder / "absent/model"); }, "No such file or directory");
  expect_error([&] { check_writable(folder.path()); }, "Is a directory");
  check_writable(folder / "model");
  EXPECT_EQ(count_files(folder.path()), 0);
}

class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* earlier = std::getenv(name)) earlier_ = earlier;
    setenv(name, value.c_str(), 1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { earlier_ ? setenv(name_, earlier_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> earlier_;
};

/// A user with no data and an empty cache.
struct NewUser {
  TemporaryFolder home;
  fs::path cache = home / "cache/cugat/planetoid";
  ScopedVariable data_variable{"CUGAT_DATA", home / "data"};
  ScopedVariable cache_variable{"XDG_CACHE_HOME", home / "cache"};
  ScopedVariable no_proxy{"no_proxy", "*"};
};

std::string ok(const std::string& body) {
  return text("HTTP/1.1 200 OK\r\nContent-Length: ", body.size(), "\r\n\r\n", body);
}

TEST(Download, FillsTheCacheOnceAndChecksEachFile) {
  REQUIRE_SHARED("data/planetoid/ind.pubmed.x");
  const fs::path published = fs::absolute(shared_path("data/planetoid"));
  const NewUser user;
  const LoopbackServer server(
      [&](const std::string& name) { return ok(read_file(published / name)); });
  std::map<std::string, std::pair<std::int64_t, std::int64_t>> progress;
  const LoadOptions options{
      .on_download = [&](const std::string& name, std::int64_t done, std::int64_t total) {
        progress[name] = {done, total};
      }};
  for (const char* name : {"cora", "citeseer", "pubmed", "cora"}) {
    ASSERT_EQ(locate_planetoid(name, server.url(), options), user.cache);
  }
  EXPECT_EQ(server.requests(), 24);
  ASSERT_EQ(count_files(user.cache), 24);
  EXPECT_EQ(progress["ind.cora.allx"].first, fs::file_size(published / "ind.cora.allx"));
  EXPECT_EQ(progress["ind.cora.allx"].second, progress["ind.cora.allx"].first);
  expect_same(load_dataset("Cora"), load_dataset(published / "ind.cora"));
}

// The sample has no checksums, so any bytes pass for it.
TEST(Download, GoesOnFromTheFileThatWasCutOff) {
  const NewUser user;
  const LoopbackServer failing([](const std::string& name) {
    const std::string response = ok(read_file(sample(name)));
    return name == "ind.tiny.tx" ? response.substr(0, response.size() - 1) : response;
  });
  expect_error([&] { locate_planetoid("tiny", failing.url(), {}); },
               "could not download ind.tiny.tx");
  EXPECT_EQ(count_files(user.cache), 2);

  const LoopbackServer server([](const std::string& name) { return ok(read_file(sample(name))); });
  ASSERT_EQ(locate_planetoid("tiny", server.url(), {}), user.cache);
  ASSERT_EQ(server.requests(), 6);
  expect_same(load_dataset(user.cache / "ind.tiny"), load_dataset(sample("ind.tiny")));
}

TEST(Download, KeepsNothingOfABadResponse) {
  const NewUser user;
  for (const auto& [response, message] : std::map<std::string, std::string>{
           {ok("<html>Please sign in</html>"), "expected the SHA-256"},
           {"HTTP/1.1 404 Not Found\r\n\r\n", "404"},
           {"HTTP/1.1 302 Found\r\nLocation: /elsewhere\r\n\r\n", "but got 302"},
           {"HTTP/1.1 200 OK\r\nContent-Length: 9999999999\r\n\r\nx", "larger than the limit"}}) {
    const LoopbackServer server([bytes = response](const std::string&) { return bytes; });
    for (const char* name : {"cora", "pubmed"}) {
      expect_error([&] { locate_planetoid(name, server.url(), {}); }, message);
    }
    EXPECT_EQ(count_files(user.cache), 0);
  }
}

TEST(Download, TrustsOnlyTheSystemsAuthoritiesOrTheUsers) {
  const NewUser user;
  const LoopbackServer server(ok, user.home / "server.pem"), other(ok, user.home / "other.pem");
  const auto get = [&] { return download(server.url() + "/name", [](auto, auto) {}); };
  for (const fs::path& untrusting : {fs::path(), user.home / "other.pem"}) {
    const ScopedVariable authorities("SSL_CERT_FILE", untrusting);
    expect_error(get, "certificate");
  }
  EXPECT_EQ(server.requests(), 0);
  const ScopedVariable authorities("SSL_CERT_FILE", user.home / "server.pem");
  EXPECT_EQ(get(), "name");
}

TEST(Download, SaysWhichFilesToPutWhere) {
  const NewUser user;
  const LoopbackServer silent([](const std::string&) { return ""; });
  const auto locate = [&] { return locate_planetoid("pubmed", silent.url(), {}); };
  expect_error(locate, "could not download ind.pubmed.x");
  expect_error(locate,
               text("put ind.pubmed.{x,y,tx,ty,allx,ally,graph,test.index} from ", silent.url(),
                    " in ", user.cache.string(), " or ", (user.home / "data/planetoid").string()));

  for (const auto& [name, bytes] : samples("ind.tiny")) {
    user.home.write("data/planetoid/" + replaced(name, "tiny", "pubmed"), bytes);
  }
  EXPECT_EQ(locate(), user.home / "data/planetoid");
  EXPECT_EQ(silent.requests(), 2);
}

}  // namespace
}  // namespace cugat::test
