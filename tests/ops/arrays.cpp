#include "tests/ops/arrays.h"

#include "tests/ops/problem.h"

namespace cugat::test {

Arrays::Arrays(Backend& backend, GraphPlan plan, std::string misaligned)
    : backend_(backend), plan_(std::move(plan)), misaligned_(std::move(misaligned)) {
  add_bytes("seed", sizeof(std::uint64_t), 0);
}

void Arrays::add_bytes(const std::string& name, std::size_t bytes, std::size_t skip,
                       Precision precision) {
  Buffer<std::byte> buffer = backend_.allocate<std::byte>(skip + bytes);
  std::byte* const start = buffer.data() + skip;
  arrays_.emplace(name, Array{std::move(buffer), start, bytes, precision});
  poison(name);
}

void Arrays::add(const std::string& name, std::size_t size, Precision precision) {
  const std::size_t skip = size > 0 && name.starts_with(misaligned_) ? element_bytes(precision) : 0;
  add_bytes(name, size * element_bytes(precision), skip, precision);
}

void Arrays::poison(const std::string& name) {
  const std::vector<std::byte> ones(arrays_.at(name).bytes, std::byte{0xFF});
  backend_.copy_to_device(data(name), ones.data(), ones.size());
}

void Arrays::write(const std::string& name, const std::vector<float>& numbers) {
  const std::vector<std::byte> bytes = encode(numbers, arrays_.at(name).precision);
  backend_.copy_to_device(data(name), bytes.data(), bytes.size());
}

std::vector<double> Arrays::read(const std::string& name) const {
  const Array& array = arrays_.at(name);
  return decode(backend_.download(array.data, array.bytes), array.precision);
}

void Arrays::set_seed(std::uint64_t seed) {
  backend_.copy_to_device(data("seed"), &seed, sizeof seed);
}

Backend::Workspace Arrays::workspace() const {
  const Array& array = arrays_.at("workspace");
  return {array.data, array.bytes};
}

}  // namespace cugat::test
