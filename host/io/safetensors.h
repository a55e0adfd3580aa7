// The safetensors container, for models and checkpoints.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace cugat {

struct Tensor {
  std::vector<std::int64_t> shape;
  std::vector<float> values;
};

struct Safetensors {
  std::map<std::string, Tensor> tensors;
  std::map<std::string, std::string> metadata;
};

/// Reads F32 tensors bit for bit, and converts F64, F16 and BF16. Errors start with `name`.
Safetensors parse_safetensors(std::string_view bytes, const std::string& name);
Safetensors read_safetensors(const std::filesystem::path& path);

/// Writes F32 tensors, atomically. The same contents give the same bytes.
void write_safetensors(const std::filesystem::path& path, const Safetensors& contents);

}  // namespace cugat
