// The arguments of the attention operations that a Backend runs.
//
// For a target i and each of its sources j, in every head:
//
//   logit_ij  = LeakyReLU(source_scores_j + target_scores_i + edge_scores_ij)
//   weight_ij = softmax over j of logit_ij
//   output_i  = sum over j of dropout(weight_ij) * values_j
//
// Every pointer addresses the back end's own memory and a dense row-major array. Per-edge arrays
// follow the order in which the edges were given to Backend::plan. Outputs are overwritten and may
// not overlap inputs. A target without edges gets zeros. Arrays that are 16-byte aligned, with a
// width that fills whole 16-byte words, take the fastest path; any other is still correct.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cugat/graph.h"

namespace cugat {

/// How the arrays marked `T` are stored. Arithmetic is always fp32.
enum class Precision { fp32, bf16, fp16 };

constexpr std::size_t element_bytes(Precision precision) {
  return precision == Precision::fp32 ? 4 : 2;
}

struct Shape {
  Index heads = 1;
  Index width = 1;  ///< Features in each head.
  Precision precision = Precision::fp32;
};

/// Inverted dropout. The mask is a function of (*seed, site, row, column) alone: nothing is stored
/// and every back end draws the same one.
struct Dropout {
  float rate = 0.0F;                    ///< From 0 to 1.
  const std::uint64_t* seed = nullptr;  ///< Read as the operation runs, so a replay sees a new one.
  std::uint32_t site = 0;               ///< Tells apart the masks drawn from one seed.
};

struct Scores {
  const float* source = nullptr;  ///< [sources, heads]
  const float* target = nullptr;  ///< [targets, heads]
  const float* edge = nullptr;    ///< [edges, heads], optional.
  float negative_slope = 0.2F;
};

struct ScoreGradients {
  float* source = nullptr;  ///< [sources, heads]
  float* target = nullptr;  ///< [targets, heads]
  float* edge = nullptr;    ///< [edges, heads]; give it exactly when Scores::edge is given.
};

// ---- Fused: nothing is stored for each edge ----

struct AttentionForward {
  Shape shape;
  Scores scores;
  const void* values = nullptr;  ///< T [sources, heads, width]
  Dropout dropout;
  void* output = nullptr;  ///< T [targets, heads, width]
  void* saved = nullptr;   ///< Backend::saved_bytes, for the backward pass; null if there is none.
};

struct AttentionBackward {
  AttentionForward forward;           ///< As passed to the forward pass, which has run.
  const void* grad_output = nullptr;  ///< T [targets, heads, width]
  void* grad_values = nullptr;        ///< T [sources, heads, width]
  ScoreGradients grad_scores;
};

// ---- Edge features ----

/// Each edge's features, and the linear map that an operation applies to them as it goes.
struct EdgeFeatures {
  Index count = 0;                ///< Features of one edge; 0 for none.
  const float* values = nullptr;  ///< [edges, count]
  const float* weight = nullptr;  ///< [count, outputs]
};

struct EdgeFeatureGradients {
  float* values = nullptr;  ///< [edges, count], optional.
  float* weight = nullptr;  ///< [count, outputs]
};

/// Makes Scores::edge. GAT's two maps of an edge's features are linear, so `features.weight` is
/// their product, with one output for each head.
struct EdgeScoresForward {
  Index heads = 1;
  EdgeFeatures features;
  float* edge_scores = nullptr;  ///< [edges, heads]
};

struct EdgeScoresBackward {
  Index heads = 1;
  EdgeFeatures features;
  const float* grad_edge_scores = nullptr;  ///< [edges, heads]
  EdgeFeatureGradients grad_features;
};

// ---- Dynamic attention: each target ranks its sources in its own way. Fused. ----

/// With c_ij the projection of an edge's features, or 0 without them:
enum class Scoring {
  gatv2,  ///< logit = attention . LeakyReLU(query_i + key_j + c_ij); the value is key_j.
  dot,    ///< logit = query_i . (key_j + c_ij) / sqrt(width); the value is value_j + c_ij.
};

struct DynamicAttentionForward {
  Shape shape;
  Scoring scoring = Scoring::gatv2;
  const void* queries = nullptr;     ///< T [targets, heads, width]
  const void* keys = nullptr;        ///< T [sources, heads, width]
  const void* values = nullptr;      ///< T [sources, heads, width], for Scoring::dot only.
  const float* attention = nullptr;  ///< [heads, width], for Scoring::gatv2 only.
  float negative_slope = 0.2F;       ///< For Scoring::gatv2 only.
  EdgeFeatures edge_features;        ///< With heads x width outputs.
  Dropout dropout;
  void* output = nullptr;    ///< T [targets, heads, width]
  float* saved = nullptr;    ///< 2 x targets x heads, 16-byte aligned, if a backward pass follows.
  float* weights = nullptr;  ///< [edges, heads], optional: the weights before dropout.
  /// [targets, heads, width], in 16 bits if a backward pass follows; unused in fp32. That pass
  /// takes differences from the output, and a 16-bit one would cost them several bits.
  float* unrounded_output = nullptr;
};

struct DynamicAttentionBackward {
  DynamicAttentionForward forward;    ///< As passed to the forward pass, which has run.
  const void* grad_output = nullptr;  ///< T [targets, heads, width]
  void* grad_queries = nullptr;       ///< T [targets, heads, width]
  void* grad_keys = nullptr;          ///< T [sources, heads, width]
  void* grad_values = nullptr;        ///< T [sources, heads, width], for Scoring::dot only.
  float* grad_attention = nullptr;    ///< [heads, width], for Scoring::gatv2 only.
  EdgeFeatureGradients grad_edge_features;
};

// ---- Staged: one operation for each line of the formula ----

struct EdgeLogitsForward {
  Index heads = 1;
  Scores scores;
  float* logits = nullptr;  ///< [edges, heads]
};

struct EdgeLogitsBackward {
  Index heads = 1;
  Scores scores;
  const float* grad_logits = nullptr;  ///< [edges, heads]
  ScoreGradients grad_scores;
};

struct SoftmaxForward {
  Index heads = 1;
  const float* logits = nullptr;  ///< [edges, heads]
  float* weights = nullptr;       ///< [edges, heads]; may be `logits` itself.
};

struct SoftmaxBackward {
  Index heads = 1;
  const float* weights = nullptr;       ///< [edges, heads]
  const float* grad_weights = nullptr;  ///< [edges, heads]
  float* grad_logits = nullptr;         ///< [edges, heads]; may be `grad_weights` itself.
};

struct AggregateForward {
  Shape shape;
  const float* weights = nullptr;  ///< [edges, heads], or [edges] if `heads_share_weights`.
  bool heads_share_weights = false;
  const void* values = nullptr;  ///< T [sources, heads, width]
  Dropout dropout;
  void* output = nullptr;  ///< T [targets, heads, width]
};

struct AggregateBackward {
  AggregateForward forward;           ///< Its `output` is not used.
  const void* grad_output = nullptr;  ///< T [targets, heads, width]
  void* grad_values = nullptr;        ///< T [sources, heads, width]
  float* grad_weights = nullptr;      ///< [edges, heads] even if heads share weights; optional.
};

}  // namespace cugat
