#include "host/batches/tables/table_batches.h"

#include <cmath>

#include "host/batches/drawn_batches.h"
#include "host/batches/tables/tree_sampler.h"
#include "host/batches/tables/whole_database.h"
#include "kernels/base/graph/node_order.h"

namespace cugat {
namespace {

/// In the order of their table's rows, so that the order of the file decides nothing.
std::vector<Index> items_by_row(const Dataset& dataset, Split part) {
  std::vector<Index> items = items_in(dataset, part);
  std::ranges::sort(items, {}, [&](Index item) { return dataset.database->item_rows[item]; });
  return items;
}

class WholeTableBatches final : public BatchSource {
 public:
  WholeTableBatches(Engine& engine, const PreparedData& prepared, Split validating)
      : whole_(engine,
               StoredDatabase(engine, *prepared.dataset.database, *prepared.model.schema,
                              *network_of(prepared.model).tables),
               true),
        training_(labels_of(engine, prepared, Split::train)),
        validation_(labels_of(engine, prepared, validating)),
        loss_(training_.loss()) {
    whole_.show_labels(engine, prepared);
    // The loss scores the first rows, so it gets all of the table's, with only the training labels.
    const Dataset& dataset = prepared.dataset;
    const std::vector<Index> items = places_in(dataset.database->item_rows);
    Labels all = prepared.labels.select(items);
    for (std::size_t row = 0; row < items.size(); ++row) {
      if (dataset.split[items[row]] == Split::train) continue;
      if (all.task == Task::classes) {
        all.classes[row] = -1;
      } else {
        std::fill_n(&all.targets[row * all.outputs], all.outputs, std::nan(""));
      }
    }
    classes_ = engine.upload(all.classes);
    targets_ = engine.upload(prepared.scale.apply(all));
    loss_.scored.nodes = all.items();
    loss_.scored.rows = nullptr;
    loss_.scored.labels = classes_.data();
    loss_.scored.targets = targets_.data();
  }

  bool fixed() const override { return true; }
  Index steps(Purpose /*purpose*/) const override { return 1; }
  BatchView batch(BatchBuilder& /*builder*/, const BatchRequest& /*request*/) const override {
    BatchView view = whole_.batch;
    view.loss = loss_;
    view.validation = validation_.validation();
    view.negatives = validation_.negatives();
    return view;
  }

 private:
  static DeviceLabels labels_of(Engine& engine, const PreparedData& prepared, Split part) {
    const std::vector<Index> items = items_by_row(prepared.dataset, part);
    return {engine, prepared, prepared.labels.select(items),
            rows_of(prepared.dataset.database->item_rows, 1, items)};
  }

  WholeDatabase whole_;
  DeviceLabels training_, validation_;
  Loss loss_;
  Buffer<Index> classes_;
  Buffer<float> targets_;
};

class TreeBatches final : public DrawnBatches {
 public:
  TreeBatches(Engine& engine, const PreparedData& prepared, Index batch_size, Split validating)
      : DrawnBatches(engine, prepared),
        tensors_(network_of(prepared.model).tables),
        stored_(engine, *prepared.dataset.database, *prepared.model.schema, *tensors_) {
    const Dataset& dataset = prepared.dataset;
    training_ = labelled(engine, prepared, items_by_row(dataset, Split::train), batch_size, true);
    validation_ = labelled(engine, prepared, items_by_row(dataset, validating), batch_size, false);
    for_training_.emplace(engine, stored_, training_.order.capacity());
    for_validation_.emplace(engine, stored_, validation_.order.capacity());
  }

 private:
  BatchView fill(BatchBuilder& builder, const Picked& picked) const override {
    BatchView labels;
    const Index* items = pick(builder, picked, 1, labels);
    const TreeSampler& sampler = picked.training ? *for_training_ : *for_validation_;
    BatchView batch = sampler.sample(builder, items, picked.training).batch;
    batch.loss = labels.loss;
    return batch;
  }

  std::shared_ptr<const TableTensors> tensors_;
  StoredDatabase stored_;
  std::optional<TreeSampler> for_training_, for_validation_;
};

}  // namespace

std::unique_ptr<BatchSource> table_batches(Engine& engine, const PreparedData& prepared,
                                           Index batch_size, Split validating) {
  if (prepared.model.schema->fanout.empty())
    return std::make_unique<WholeTableBatches>(engine, prepared, validating);
  return std::make_unique<TreeBatches>(engine, prepared, batch_size, validating);
}

}  // namespace cugat
