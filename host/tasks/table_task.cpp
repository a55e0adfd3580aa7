// Predicting the labels of one table's rows, from all the tables that are related to it.
#include <algorithm>

#include "host/batches/tables/table_batches.h"
#include "host/config/presets.h"
#include "host/config/values.h"
#include "host/model/tables/layout.h"
#include "host/model/tables/schema.h"
#include "host/tasks/labelled_task.h"
#include "kernels/base/graph/node_order.h"

namespace cugat {
namespace {

constexpr int kMaxTableDepth = 4, kTreeReach = 3;
constexpr Index kUsualLatest = 8, kLeastLatest = 2;
/// The rows of a default tree, past which its last hops take fewer.
constexpr std::int64_t kUsualTreeRows = 384;
/// A larger database is taken as trees even if it has no times.
constexpr std::int64_t kMaxWholeRows = 1 << 20;
/// An epoch has about so many steps, within these sizes of a batch.
constexpr std::int64_t kUsualTreeSteps = 32, kLeastSeeds = 64, kMostSeeds = 512;
/// The patience of trees is about this many steps, within these epochs.
constexpr std::int64_t kPatientTreeSteps = 300, kLeastTreePatience = 3;

std::int64_t rows_in(const Database& database) {
  std::int64_t rows = 0;
  for (const DatabaseTable& table : database.tables) rows += table.rows;
  return rows;
}

bool needs_trees(const Database& database) {
  return !database.item_times.empty() || rows_in(database) > kMaxWholeRows;
}

bool may_read_labels(const Database& database) {
  return !needs_trees(database) && !database.tables[database.labelled].questions;
}

/// The hops from one labelled row to the next. The whole database goes by way of the farthest
/// table. A tree multiplies with each hop, so it takes the shortest way, and goes further only
/// to reach the tables within kTreeReach.
int usual_depth(const Schema& schema, bool trees) {
  const TableLayout layout(schema, kMaxTableDepth);
  const int farthest = layout.sets.back().hop;
  if (!trees) return std::clamp(2 * farthest, 1, kMaxTableDepth);
  const int reach = std::clamp(farthest, 1, kTreeReach);
  // The way out must reach a row that several labelled rows share.
  for (const TableLayout::Edges& edges : layout.bundles) {
    const Direction& out = layout.directions[edges.direction];
    const RelationReading& relation = schema.relations[out.relation()];
    if ((out.reverse() ? relation.most_of_from : relation.most_of_to) > 1)
      return std::clamp(2 * (layout.sets[edges.target_set].hop + 1), reach, kMaxTableDepth);
  }
  return reach;
}

/// Halves the last hop that can give way, until a tree is of the usual size.
std::vector<Index> usual_fanout(Schema schema, int depth) {
  schema.fanout.assign(depth, kUsualLatest);
  for (int hop = depth - 1; hop >= 0 && TableLayout(schema, depth).tree_rows > kUsualTreeRows;) {
    Index& fanout = schema.fanout[hop];
    fanout = std::max(fanout / 2, kLeastLatest);
    if (fanout == kLeastLatest) --hop;
  }
  return schema.fanout;
}

/// The tables that are joined to the labelled rows, but only ever at or after their times.
std::vector<std::string> tables_always_later(const Dataset& dataset) {
  const Database& database = *dataset.database;
  std::vector<std::string> names;
  if (database.item_times.empty()) return names;
  const std::vector<Index> item_of = places_in(database.item_rows);
  for (const Relation& relation : database.relations) {
    if (relation.to != database.labelled || relation.from_rows.empty()) continue;
    const DatabaseTable& table = database.tables[relation.from];
    bool seen = table.times.empty() || table.questions;
    for (std::size_t pair = 0; !seen && pair < relation.from_rows.size(); ++pair) {
      seen = table.times[relation.from_rows[pair]] <
             database.item_times[item_of[relation.to_rows[pair]]];
    }
    if (!seen && std::ranges::count(names, table.name) == 0) names.push_back(table.name);
  }
  return names;
}

class TableTask final : public LabelledTask {
 public:
  explicit TableTask(const Dataset& data)
      : LabelledTask(
            data, {"row", "id", "", may_read_labels(*data.database) ? "label_inputs" : "attention"},
            "graph"),
        database_(*data.database) {}

  std::string describe_items() const override {
    return text(counted(dataset.nodes(), "row"), " of ",
                quote(database_.tables[database_.labelled].name));
  }
  std::string describe_inputs() const override {
    return text(counted(rows_in(database_), "row"), " in ",
                counted(std::ssize(database_.tables), "table"), ", ",
                counted(std::ssize(database_.relations), "relation"),
                database_.item_times.empty() ? "" : ", with times");
  }
  void describe_data(Json& object) const override {
    object["labelled_table"] = database_.tables[database_.labelled].name;
    for (const DatabaseTable& table : database_.tables) object["rows"][table.name] = table.rows;
  }

  void suit(Recipe& recipe) const override {
    if (has_roc_auc()) recipe.select = Selection::roc_auc;
    recipe.preprocessing.degree = false;
    const bool trees = needs_trees(database_);
    const Schema schema = outline_of(database_);
    recipe.blocks->depth = usual_depth(schema, trees);
    recipe.weight_decay = 0.1F;
    if (!trees) {
      recipe.learning_rate = 0.005F;
      recipe.block_dropout = 0.5F;
      recipe.try_label_inputs = may_read_labels(database_);
      recipe.blind_steps = kBlindSteps;
      return;
    }
    recipe.fanout = usual_fanout(schema, recipe.blocks->depth);
    const std::int64_t labelled = examples(Split::train);
    recipe.batch_size =
        static_cast<Index>(std::clamp(labelled / kUsualTreeSteps, kLeastSeeds, kMostSeeds));
    recipe.patience = static_cast<int>(
        std::clamp<std::int64_t>(kPatientTreeSteps / (labelled / recipe.batch_size + 1),
                                 kLeastTreePatience, recipe.patience));
    recipe.learning_rate = 0.003F;
    recipe.average_weights = true;
  }

  void suit_depth(Recipe& recipe, int depth) const override {
    recipe.blocks->depth = depth;
    if (!recipe.fanout.empty() && depth <= static_cast<int>(kMaxLayers))
      recipe.fanout = usual_fanout(outline_of(database_), depth);
  }

  void vary(Recipe& recipe) const override {
    if (may_read_labels(database_)) {
      recipe.blocks->label_inputs = recipe.fanout.empty();
    } else {
      recipe.attention = Attention::dot;
    }
  }
  int shallow_depth() const override { return 2; }
  bool has_quick_baselines(const Recipe& /*recipe*/) const override { return true; }
  InputUse input_use(const Recipe& /*recipe*/) const override { return InputUse::gathered; }

  void fit_head(const Recipe& recipe, Model& model) const override {
    LabelledTask::fit_head(recipe, model);
    model.schema = measure_schema(dataset);
    model.schema->fanout = recipe.fanout;
  }

  std::vector<std::string> set_up_loss(const Recipe& recipe,
                                       PreparedData& prepared) const override {
    std::vector<std::string> warnings = LabelledTask::set_up_loss(recipe, prepared);
    if (const std::vector<std::string> later = tables_always_later(dataset); !later.empty()) {
      warnings.push_back(text("no labelled row sees its rows of ", quote_list(later),
                              ", since none is before its own time; date the labels in a table of "
                              "questions, or see `timeless` and `time_col` in docs/databases.md"));
    }
    return warnings;
  }

  std::unique_ptr<BatchSource> batches(Engine& engine, const PreparedData& prepared,
                                       const TrainOptions& options,
                                       Split validating) const override {
    return table_batches(engine, prepared, batch_size_of(options.recipe, dataset.level),
                         validating);
  }

 private:
  void drop_structure(Dataset& alone) const override {
    alone.database = std::make_shared<Database>(Database{{database_.tables[database_.labelled]},
                                                         {},
                                                         0,
                                                         database_.item_rows,
                                                         database_.item_times,
                                                         database_.training_end,
                                                         database_.age_unit,
                                                         database_.item_columns,
                                                         database_.item_cells});
  }

  const Database& database_;
};

}  // namespace

std::unique_ptr<PredictionTask> table_task(const Dataset& dataset) {
  return std::make_unique<TableTask>(dataset);
}

}  // namespace cugat
