// Named arrays in a back end's memory, with the plan and the scratch to run operations on them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cugat/backend.h"

namespace cugat::test {

class Arrays {
 public:
  template <class Op>
  void run(const Op& op) {
    if (poison_scratch_) poison("workspace");
    backend_.run(plan_, op, workspace());
  }
  Backend::Workspace workspace() const;

  float* floats(const std::string& name) const { return static_cast<float*>(data(name)); }
  void write(const std::string& name, const std::vector<float>& numbers);
  std::vector<double> read(const std::string& name) const;
  void set_seed(std::uint64_t seed);

 protected:
  /// Arrays whose name begins with `misaligned` start one element past an aligned address.
  Arrays(Backend& backend, GraphPlan plan, std::string misaligned);

  /// Each starts as NaN.
  void add(const std::string& name, std::size_t size, Precision precision = Precision::fp32);
  /// With 16-byte alignment and no more, which is all that scratch is promised.
  void add_scratch(const std::string& name, std::size_t bytes) { add_bytes(name, bytes, 16); }

  void* data(const std::string& name) const { return arrays_.at(name).data; }
  const std::uint64_t* seed() const { return static_cast<const std::uint64_t*>(data("seed")); }
  void poison(const std::string& name);

  Backend& backend_;
  GraphPlan plan_;
  bool poison_scratch_ = false;

 private:
  struct Array {
    Buffer<std::byte> buffer;
    std::byte* data;
    std::size_t bytes;
    Precision precision;
  };

  void add_bytes(const std::string& name, std::size_t bytes, std::size_t skip,
                 Precision precision = Precision::fp32);

  std::string misaligned_;
  std::map<std::string, Array> arrays_;
};

}  // namespace cugat::test
