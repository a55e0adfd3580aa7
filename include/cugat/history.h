// What an epoch records, and the rules that choose among epochs.
#pragma once

namespace cugat {

/// Which epoch's parameters are kept, and what renews the patience. All go by the validation nodes.
enum class Selection {
  both,     ///< The paper's: the loss and the metric at their best keep, and either renews.
  loss,     ///< The others take a new best only; a tie is no improvement.
  metric,   ///< Accuracy, micro-F1 or R^2.
  roc_auc,  ///< For two classes.
  lists,    ///< For links: the mean of Recall@20 and NDCG@20. Decoder::dot takes `roc_auc` for it.
};

/// The losses leave out the L2 term.
struct EpochRecord {
  float train_loss = 0.0F;  ///< Before the step, with dropout; the mean over the batches.
  float val_loss = 0.0F;    ///< After the step.
  float val_metric = 0.0F;
  float val_roc_auc = 0.0F;  ///< Measured only under Selection::roc_auc and ::lists.
  float val_recall = 0.0F;   ///< These two are at 20, and measured only for Decoder::ranker.
  float val_ndcg = 0.0F;

  bool operator==(const EpochRecord&) const = default;
};

}  // namespace cugat
