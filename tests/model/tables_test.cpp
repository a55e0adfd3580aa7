// Models of related tables. test_tables_against_pytorch.py compares their values with float64.
#include <set>
#include <tuple>

#include "host/infer/table_ablation.h"
#include "tests/model/stepped.h"
#include "tests/model/toy_database.h"

namespace cugat::test {
namespace {

class RelatedTables : public Stepped {
 protected:
  TrainOptions table_options(const Dataset& data, int epochs = 2) const {
    TrainOptions options = options_for(data, epochs);
    options.recipe.blocks->depth = 3;
    options.recipe.batch_size = data.database->item_times.empty() ? 0 : 5;
    if (!data.database->item_times.empty()) options.recipe.fanout = {2, 4, 2};
    options.recipe.input_dropout = options.recipe.attention_dropout = 0.2F;
    return options;
  }
};

TEST_P(RelatedTables, TreesHaveTrueGradientsForEachKindOfScore) {
  const Dataset data = make_database();
  TrainOptions options = table_options(data);
  for (const Attention attention : {Attention::learned, Attention::gatv2, Attention::dot}) {
    options.recipe.attention = attention;
    expect_true_gradient(data, options);
  }
}

TEST_P(RelatedTables, TheWholeDatabaseLearnsFromItsTrainingRowsAlone) {
  const Dataset data = make_database({.dated = false, .events = 60});
  TrainOptions options = without_dropout(data);
  options.recipe.learning_rate = 0;
  const TrainResult result = train(data, options);
  const Prediction prediction = predict(result.model, data, {options.execution});
  EXPECT_NEAR(result.runs[0].history.at(0).train_loss / prediction.train->loss, 1, 1e-5);
}

TEST_P(RelatedTables, TrainingResumesAndRepeats) {
  for (const bool dated : {true, false}) {
    const Dataset data = make_database({.dated = dated, .events = 60});
    TrainOptions options = table_options(data);
    options.execution.precision = dated ? Precision::fp32 : Precision::bf16;
    expect_resumes(data, options, dated ? 4 : 1);
  }
}

TEST_P(RelatedTables, AnEpochsValidationIsThatOfPredict) {
  for (const bool dated : {true, false}) {
    const Dataset data = make_database({.dated = dated, .events = 60});
    const TrainResult result = train(data, table_options(data, 1));
    EXPECT_NEAR(result.runs[0].history.at(0).val_loss / result.runs[0].validation->loss, 1, 1e-5);
  }
}

TEST_P(RelatedTables, ATreeHoldsTheLatestRowsBeforeItsTime) {
  const Dataset data = make_database();
  const Database& database = *data.database;
  TrainOptions options = table_options(data, 0);
  options.execution.device = Device::cpu;
  const Model model = train(data, options).model;
  const Prediction prediction =
      predict(model, data, {.execution = {GetParam()}, .attention = true});

  using Row = std::tuple<Index, Index, bool, Index, int>;
  std::map<Row, std::set<Index>> sources;
  for (const TableEdge& edge : prediction.table_edges)
    sources[{edge.item, edge.relation, edge.reverse, edge.target, edge.layers}].insert(edge.source);
  ASSERT_GT(sources.size(), 100U);
  for (const auto& [row, taken] : sources) {
    const auto [item, index, reverse, target, layers] = row;
    const Relation& relation = database.relations[index];
    const RelationReading& learned = model.schema->relations[index];
    const std::vector<double>& times = database.tables[reverse ? relation.from : relation.to].times;
    std::vector<Index> visible;
    for (std::size_t pair = 0; pair < relation.from_rows.size(); ++pair) {
      const Index source = (reverse ? relation.from_rows : relation.to_rows)[pair];
      if ((reverse ? relation.to_rows : relation.from_rows)[pair] == target &&
          (times.empty() || times[source] < database.item_times[item]))
        visible.push_back(source);
    }
    std::ranges::sort(visible, std::greater());
    visible.resize(std::min<std::size_t>(
        visible.size(), std::min(options.recipe.fanout[3 - layers],
                                 reverse ? learned.most_of_to : learned.most_of_from)));
    EXPECT_EQ(taken, std::set(visible.begin(), visible.end()));
  }
  const Prediction on_cpu = predict(model, data, {.execution = {Device::cpu}, .attention = true});
  EXPECT_EQ(prediction.table_edges.size(), on_cpu.table_edges.size());
  EXPECT_LE(relative_error(prediction.logits, on_cpu.logits), 1e-5);
}

TEST_P(RelatedTables, LaterRowsChangeNoBit) {
  const Dataset data = make_database();
  const Model model = train(data, table_options(data, 1)).model;
  constexpr Index kLast = 15;
  const double time = data.database->item_times[kLast];

  Database cut = *data.database;
  DatabaseTable& events = cut.tables[3];
  events.rows =
      static_cast<Index>(std::ranges::lower_bound(events.times, time) - events.times.begin());
  events.ids.resize(events.rows);
  events.times.resize(events.rows);
  events.features.values.resize(std::size_t{3} * events.rows);
  for (Relation& relation : cut.relations) {
    while (relation.from == 3 && relation.from_rows.back() >= events.rows) {
      relation.from_rows.pop_back();
      relation.to_rows.pop_back();
    }
  }
  Dataset earlier = data;
  earlier.database = std::make_shared<Database>(cut);
  std::vector<float> all = predict(model, data, {{GetParam()}}).logits;
  std::vector<float> before = predict(model, earlier, {{GetParam()}}).logits;
  EXPECT_FALSE(same_bits(all, before));
  all.resize(std::size_t{3} * (kLast + 1));
  before.resize(all.size());
  EXPECT_TRUE(same_bits(all, before));
}

TEST_P(RelatedTables, AHiddenTableScoresAsIfItHadNoKeys) {
  for (const bool dated : {true, false}) {
    const Dataset data = make_database({.dated = dated, .events = 60});
    const Model model = train(data, table_options(data, 1)).model;
    const std::vector<Baseline> scores = score_without_each_table(model, data, {{GetParam()}});
    const auto found = std::ranges::find(scores, "orders0", &Baseline::table);
    ASSERT_NE(found, scores.end());

    Database cut = *data.database;
    for (Relation& relation : cut.relations) {
      if (relation.from == 3) relation.from_rows = relation.to_rows = {};
    }
    Dataset without = data;
    without.database = std::make_shared<Database>(cut);
    const double loss = predict(model, without, {{GetParam()}}).test->loss;
    EXPECT_NEAR(found->metrics.loss / loss, 1, 1e-5);
    EXPECT_GT(std::abs(predict(model, data, {{GetParam()}}).test->loss / loss - 1), 1e-3);
  }
}

CUGAT_ON_EACH_DEVICE(RelatedTables);

}  // namespace
}  // namespace cugat::test
