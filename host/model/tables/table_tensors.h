// The tensors that a model has for each table and for each direction of a relation.
#pragma once

#include "host/model/tables/layout.h"
#include "host/model/tensors.h"

namespace cugat {

struct TableTensors {
  struct Encoder {
    Parameter features, context;
    Index first_sparse = -1;  ///< If the table is wide: its first row of `sparse`.
  };
  /// The last two give GAT's scores, or else the keys and the queries. GATv2 has no `source`.
  struct OfDirection {
    Parameter values, source, target;
  };
  struct Block {
    std::vector<Parameter> own;           ///< For each table.
    std::vector<OfDirection> directions;  ///< As in the layout.
    Parameter attention;                  ///< GATv2's.
  };

  /// Declares the tensors that can reach a prediction, beginning with the encoders'.
  TableTensors(TensorTable& table, const Model& model);

  TableLayout layout;
  Heads heads;
  Attention attention;
  std::vector<Encoder> encoders;
  /// The wide tables' matrices follow each other, and so are one of [sparse_inputs, columns].
  Parameter sparse;
  Index sparse_inputs = 0;
  Parameter labels;  ///< Set if the labelled table's encoder reads the known labels.
  Index label_inputs = 0;
  std::int64_t encoder_size = 0;
  std::vector<Block> blocks;

 private:
  void declare_encoders(TensorTable& table, const Schema& schema);
  OfDirection declare_direction(TensorTable& table, const std::string& name) const;
  Parameter declare_matrix(TensorTable& table, const std::string& name) const;
};

}  // namespace cugat
