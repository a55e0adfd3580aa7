// What a model predicts.
#pragma once

namespace cugat {

enum class Task {
  classes,     ///< One class a node: cross-entropy and accuracy.
  multilabel,  ///< Several 0/1 labels a node: sigmoid loss and micro-F1.
  regression,  ///< One or more numbers a node: squared loss and R^2.
};

/// What a model predicts for.
enum class Level {
  nodes,
  graphs,  ///< What is said here of a node's label, or its split, then holds for a graph's.
  links,   ///< Whether two nodes are linked. The data has no labels, and its edges are split.
};

}  // namespace cugat
