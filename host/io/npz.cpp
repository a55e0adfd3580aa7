#include "host/io/npz.h"

#include <zip.h>

#include "host/io/context.h"
#include "host/io/input_file.h"
#include "host/io/limits.h"
#include "host/io/npy.h"
#include "host/io/strings.h"

namespace cugat {

Npz::Npz(const std::filesystem::path& path) : archive_(nullptr, zip_discard) {
  int code = ZIP_ER_OK;
  archive_.reset(zip_open(path.c_str(), ZIP_RDONLY, &code));
  if (code == ZIP_ER_OPEN) fail("cannot read it: ", std::generic_category().message(errno));
  if (!archive_) fail("not an npz file, or a truncated one: it has no sound zip directory");
  std::error_code ignored;
  file_bytes_ = std::filesystem::file_size(path, ignored);
  for (std::int64_t member = 0; member < zip_get_num_entries(archive_.get(), 0); ++member) {
    const char* stored = zip_get_name(archive_.get(), member, 0);
    std::string_view name = stored != nullptr ? stored : "";
    if (name.ends_with(".npy")) name.remove_suffix(4);
    members_.emplace(name, member);
  }
}

std::vector<std::string> Npz::names() const {
  std::vector<std::string> list;
  list.reserve(members_.size());
  for (const auto& [name, member] : members_) list.push_back(name);
  return list;
}

Array Npz::take(const std::string& name) {
  if (!has(name)) fail("it has no array named ", quote(name));
  const std::uint64_t member = members_.extract(name).mapped();
  return naming("array " + quote(name), [&] { return parse_npy(expand(member)); });
}

std::string Npz::expand(std::uint64_t member) const {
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
  }
  if (bytes.size() != claimed.size) {
    fail("the zip directory claims ", claimed.size, " bytes, but there are ",
         bytes.size() < claimed.size ? "fewer" : "more");
  }
  return bytes;
}

}  // namespace cugat
