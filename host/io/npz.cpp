#include "host/io/npz.h"

#include "host/io/context.h"
#include "host/io/npy.h"
#include "host/io/strings.h"

namespace cugat {

Npz::Npz(const std::filesystem::path& path) : archive_(path, "an npz file") {
  std::uint64_t member = 0;
  for (std::string& name : archive_.names()) {
    if (name.ends_with(".npy")) name.resize(name.size() - 4);
    members_.emplace(std::move(name), member++);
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
  return naming("array " + quote(name), [&] { return parse_npy(archive_.expand(member)); });
}

}  // namespace cugat
