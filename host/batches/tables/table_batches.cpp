#include "host/batches/tables/table_batches.h"

#include "host/batches/drawn_batches.h"
#include "host/batches/tables/tree_sampler.h"
#include "host/batches/tables/whole_database.h"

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
        validation_(labels_of(engine, prepared, validating)) {}

  bool fixed() const override { return true; }
  Index steps(Purpose /*purpose*/) const override { return 1; }
  BatchView batch(BatchBuilder& /*builder*/, const BatchRequest& /*request*/) const override {
    BatchView view = whole_.batch;
    view.loss = training_.loss();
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
