#include "host/io/torch_file.h"

#include <algorithm>
#include <array>

#include "host/io/cursor.h"
#include "host/io/input_file.h"
#include "host/io/limits.h"
#include "host/io/strings.h"

namespace cugat {
namespace {

/// The older form opens with a pickle of one number, and this is how that pickle ends.
constexpr std::string_view kTorchMagic = "\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19.";
constexpr std::size_t kMaxTorchOpeningBytes = 32;

constexpr auto kStorageTypes =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"LongStorage", "<i8"},
                                                                  {"IntStorage", "<i4"},
                                                                  {"ShortStorage", "<i2"},
                                                                  {"CharStorage", "|i1"},
                                                                  {"ByteStorage", "|u1"},
                                                                  {"BoolStorage", "|b1"},
                                                                  {"DoubleStorage", "<f8"},
                                                                  {"FloatStorage", "<f4"},
                                                                  {"HalfStorage", "<f2"}});

struct Storage {
  ElementType type;
  std::string_view key;
};

/// Its id is ("storage", type, key, device, elements).
Storage storage_of(const Pickle& pickle, Pickle::Ref value) {
  const std::span<const Pickle::Ref> id = pickle.arguments(value, Pickle::kPersistentId, 5);
  const std::string_view name = pickle.global(id[1]);
  for (const auto& [known, type] : kStorageTypes) {
    if (known == name) return {parse_numpy_type(type), pickle.string(id[2])};
  }
  fail("expected a tensor of booleans, integers or floats, but it is a ", quote(name));
}

std::string opening_of(const std::filesystem::path& path) {
  std::string bytes;
  InputFile(path).read_more(bytes);
  return bytes.substr(0, kMaxTorchOpeningBytes);
}

}  // namespace

TorchFile::TorchFile(const std::filesystem::path& path) {
  const std::string opening = opening_of(path);
  if (opening.starts_with("PK")) {
    open_zip(path);
  } else if (opening.find(kTorchMagic) != std::string::npos) {
    open_legacy(path);
  } else {
    fail("not a file of torch.save: it starts with ", quote(opening.substr(0, 16)));
  }
}

void TorchFile::open_zip(const std::filesystem::path& path) {
  archive_.emplace(path, "a file of torch.save");
  std::uint64_t member = 0;
  for (const std::string& name : archive_->names()) {
    members_[name.substr(name.find('/') + 1)] = member++;
  }
  if (!members_.contains("data.pkl")) fail("not a file of torch.save: the zip has no data.pkl");
  if (members_.contains("byteorder") && archive_->expand(members_.at("byteorder")) != "little") {
    fail("it is big-endian; load it and save it again on a little-endian machine");
  }
  bytes_ = archive_->expand(members_.at("data.pkl"));
  pickle_.emplace(bytes_);
}

/// Pickles of a version, of the writer's machine, of the value and of its storages' keys; then each
/// storage, after its count of elements.
void TorchFile::open_legacy(const std::filesystem::path& path) {
  bytes_ = read_file(path);
  Cursor input(bytes_);
  input.take(bytes_.find(kTorchMagic) + kTorchMagic.size());
  for (int skipped = 0; skipped < 2; ++skipped) input.take(Pickle(input.rest()).size());
  input.take(pickle_.emplace(input.rest()).size());
  const Pickle keys(input.rest());
  input.take(keys.size());

  std::map<std::string_view, std::uint64_t> element_bytes;
  for (const Pickle::Ref value : pickle_->calls(Pickle::kPersistentId)) {
    const Storage storage = storage_of(*pickle_, value);
    element_bytes[storage.key] = storage.type.bytes;
  }
  for (const Pickle::Ref key : keys.sequence(keys.root())) {
    const auto found = element_bytes.find(keys.string(key));
    if (found == element_bytes.end())
      fail("the file is damaged: no tensor has one of its storages");
    // The bound keeps the product from overflowing, and is still too much to take.
    const auto count = std::min<std::uint64_t>(input.take_unsigned(8), bytes_.size());
    storages_[found->first] = input.take(count * found->second);
  }
}

std::string TorchFile::storage_bytes(std::string_view key) const {
  if (const auto found = storages_.find(key); found != storages_.end()) {
    return std::string(found->second);
  }
  const auto found = members_.find(text("data/", key));
  if (found == members_.end()) fail("the file is damaged: it lacks the storage ", quote(key));
  return archive_->expand(found->second);
}

/// A tensor is a view of a storage: (storage, offset, shape, strides).
Array TorchFile::tensor(Pickle::Ref value) const {
  const std::span<const Pickle::Ref> parts = pickle_->arguments(value, Pickle::kTensor, 4);
  const Storage storage = storage_of(*pickle_, parts[0]);
  std::vector<std::int64_t> shape = pickle_->integers(parts[2]);
  const std::vector<std::int64_t> strides = pickle_->integers(parts[3]);
  if (shape.empty() || shape.size() > 2 || strides.size() != shape.size()) {
    fail("expected a vector or a matrix, but the tensor has ", shape.size(), " dimensions");
  }
  const std::int64_t rows = checked_index(shape[0], "rows"),
                     columns = shape.size() == 1 ? 1 : checked_index(shape[1], "columns");
  if (rows * columns == 0) return {storage.type, std::move(shape), ""};

  const std::string stored = storage_bytes(storage.key);
  const std::int64_t size = storage.type.bytes, elements = std::ssize(stored) / size,
                     offset = pickle_->integer(parts[1]),
                     down = checked_index(strides.front(), "elements in a stride"),
                     across = checked_index(strides.back(), "elements in a stride");
  if (offset < 0 || offset >= elements || rows * columns > elements ||
      (rows - 1) * down + (columns - 1) * across >= elements - offset) {
    fail("a tensor of the shape ", describe_shape(shape), " does not fit its storage of ", elements,
         " elements; save it after .contiguous()");
  }
  std::string bytes;
  make_room(bytes, rows * columns * size);
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) {
      bytes.append(stored, (offset + row * down + column * across) * size, size);
    }
  }
  return {storage.type, std::move(shape), std::move(bytes)};
}

Array TorchFile::array(Pickle::Ref value) const {
  if (pickle_->is_call(value, Pickle::kTensor)) return tensor(value);
  if (!pickle_->is_sequence(value)) return pickle_->array(value);
  const std::vector<std::int64_t> list = pickle_->integers(value);
  return {{ElementType::signed_integer, sizeof(std::int64_t)},
          {std::ssize(list)},
          {reinterpret_cast<const char*>(list.data()), list.size() * sizeof(std::int64_t)}};
}

}  // namespace cugat
