#include "host/io/archive.h"

#include <zip.h>

#include "host/io/input_file.h"
#include "host/io/limits.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {

Archive::Archive(const std::filesystem::path& path, std::string_view kind)
    : path_(path), archive_(nullptr, zip_discard) {
  int code = ZIP_ER_OK;
  archive_.reset(zip_open(path.c_str(), ZIP_RDONLY, &code));
  if (code == ZIP_ER_OPEN) fail_to("read");
  if (!archive_) fail("not ", kind, ", or a truncated one: it has no sound zip directory");
  std::error_code ignored;
  file_bytes_ = std::filesystem::file_size(path, ignored);
}

std::vector<std::string> Archive::names() const {
  std::vector<std::string> list;
  for (std::int64_t member = 0; member < zip_get_num_entries(archive_.get(), 0); ++member) {
    const char* stored = zip_get_name(archive_.get(), member, 0);
    list.emplace_back(stored != nullptr ? stored : "");
  }
  return list;
}

std::string Archive::expand(std::uint64_t member) const {
  zip_stat_t claimed;
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(
      zip_fopen_index(archive_.get(), member, 0), zip_fclose);
  if (!file || zip_stat_index(archive_.get(), member, 0, &claimed) != 0) {
    fail("cannot read it: ", zip_strerror(archive_.get()));
  }
  check_expansion(std::min<std::uint64_t>(claimed.comp_size, file_bytes_), claimed.size,
                  kArrayAllowanceBytes);

  // Pages are touched only as bytes arrive, so a false size costs no time.
  constexpr std::size_t kChunkBytes = 1 << 16;
  std::string bytes, chunk(kChunkBytes, '\0');
  make_room(bytes, claimed.size);
  while (bytes.size() <= claimed.size) {
    const zip_int64_t count = zip_fread(file.get(), chunk.data(), chunk.size());
    if (count < 0) fail("the zip data is damaged: ", zip_file_strerror(file.get()));
    if (count == 0) break;
    bytes.append(chunk, 0, count);
    report_reading(path_, bytes.size(), claimed.size);
  }
  if (bytes.size() != claimed.size) {
    fail("the zip directory claims ", claimed.size, " bytes, but there are ",
         bytes.size() < claimed.size ? "fewer" : "more");
  }
  return bytes;
}

}  // namespace cugat
