// A model's parameters, as one table of named tensors. Initialising, flattening, saving and loading
// all walk it.
//
// On the device the tensors are one flat array, with every head padded by zeros and every matrix
// transposed. The padding has no gradient, so it stays zero.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kernels/base/dense/projection.h"

namespace cugat {

constexpr Index padded(Index width) { return round_up(width, kWidthMultiple); }

/// Columns that come in heads, each of which is padded on the device.
struct Heads {
  Index count = 1;
  Index width = 0;

  Index columns() const { return count * width; }
  Index padded_columns() const { return count * padded(width); }
  Index place(Index column) const { return column / width * padded(width) + column % width; }
};

/// Where a tensor starts in the flat array.
struct Parameter {
  std::int64_t offset = -1;  ///< Negative if the model has no such tensor.
  bool fixed = false;        ///< Not trained; the offset then counts from the last trained one.

  explicit operator bool() const { return offset >= 0; }
};

/// How a tensor must change so that the model predicts its targets in other units.
enum class Units {
  none,
  output,         ///< It scales with its output.
  output_bias,    ///< The same, and it takes up the shift.
  inverse,        ///< It scales inversely, so that the attention scores stay as they are.
  target_inputs,  ///< It reads the known targets, then a 1 for each that is present.
};

using TensorShape = std::vector<std::int64_t>;

struct TensorSpec {
  std::string name;
  Heads outputs;
  std::optional<Heads> inputs;  ///< Set for a matrix, which is [outputs, inputs] in a file.
  TensorShape shape;            ///< In a file. Left empty, it follows from the two above.
  double bound = 0.0;           ///< The initial values are uniform within +- this,
  float constant = 0.0F;        ///< or, if that is 0, all this.
  Units units = Units::none;
  bool heads_may_share = false;  ///< A file may hold one head's values for all, as PyG's do.
  bool identity = false;  ///< A matrix starts as the identity, repeated if it has more outputs.

  std::int64_t size() const {
    return std::int64_t{outputs.columns()} * (inputs ? inputs->columns() : 1);
  }
};

/// The values of each tensor of a table, in its order and as a file holds them.
using Tensors = std::vector<std::vector<float>>;

class TensorTable {
 public:
  Parameter add(TensorSpec spec);
  /// A fixed matrix that copies its inputs into each head. No file holds it.
  Parameter add_identity(const Heads& outputs, const Heads& inputs);

  const std::vector<TensorSpec>& specs() const { return specs_; }

  // In floats. The flat array holds the trained tensors in order, then the fixed ones.
  std::int64_t trained_size() const { return trained_size_; }
  std::int64_t size() const { return trained_size_ + fixed_size_; }
  /// Null if `flat` is null or there is no such tensor.
  float* locate(float* flat, const Parameter& parameter) const;

  Tensors initialize(std::uint64_t seed) const;
  std::vector<float> flatten(const Tensors& tensors) const;
  Tensors unflatten(const std::vector<float>& flat) const;

 private:
  struct Identity {
    Heads outputs, inputs;
    Parameter place;
  };

  std::vector<TensorSpec> specs_;
  std::vector<std::int64_t> offsets_;
  std::vector<Identity> identities_;
  std::int64_t trained_size_ = 0;
  std::int64_t fixed_size_ = 0;
};

}  // namespace cugat
