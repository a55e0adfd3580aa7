// The contents of a model file. A checkpoint is one too, with more tensors and metadata.
#pragma once

#include <string>
#include <string_view>

#include "cugat/model.h"
#include "host/io/safetensors.h"
#include "host/model/tensors.h"

namespace cugat {

/// A model file ignores the tensors whose names start with this.
inline constexpr std::string_view kCheckpointPrefix = "checkpoint.";

Safetensors to_safetensors(const Model& model);
Model from_safetensors(const Safetensors& given);
/// Adds the checksum that `from_safetensors` verifies.
void write_model_file(const std::filesystem::path& path, Safetensors file);

// These two put `prefix` before each name of the table.
void put_tensors(Safetensors& file, const std::string& prefix, const TensorTable& table,
                 Tensors tensors);
Tensors get_tensors(const Safetensors& file, const std::string& prefix, const TensorTable& table);

}  // namespace cugat
