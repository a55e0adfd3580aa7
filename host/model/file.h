// The contents of a model file. A checkpoint is one too, with more tensors and metadata.
#pragma once

#include <string>
#include <string_view>

#include "cugat/model.h"
#include "host/io/safetensors.h"

namespace cugat {

/// A model file ignores the tensors whose names start with this.
inline constexpr std::string_view kCheckpointPrefix = "checkpoint.";

Safetensors to_safetensors(const Model& model);
Model from_safetensors(const Safetensors& file);

/// Adds the tensors `prefix`layers.N.NAME.
void put_layers(Safetensors& file, const std::string& prefix, const std::vector<Layer>& layers,
                Attention attention);
/// Fills layers that have their sizes from those tensors.
std::vector<Layer> get_layers(const Safetensors& file, const std::string& prefix,
                              std::vector<Layer> layers, Attention attention);

}  // namespace cugat
