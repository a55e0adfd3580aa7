// A block over related tables. Whatever the schema, it is one grouped product, one walk over the
// slots of all relations, and their sum into the rows.
#include "host/model/stages/attention_layer.h"
#include "host/model/tables/table_plan.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

class TablePass {
 public:
  TablePass(PassBuilder& pass, const TableTensors& tensors, std::size_t block)
      : pass_(pass), tensors_(tensors), block_(block) {}

  Activations emit(const Activations& input) {
    if (pass_.options.kernels == Kernels::staged) fail("related tables have no staged kernels");
    if (pass_.options.dropout.feature > 0) fail("related tables take no --feature-dropout");
    const Activations output = pass_.output(layer_.rows, tensors_.heads, input);
    array(TablePlan::kRows) = input.values;
    array(TablePlan::kValues) = storage_.before_input(sources_);
    array(TablePlan::kOwn) = output.values;
    if (is_gat()) {
      array(TablePlan::kOfSources) = pass_.saved(sources_, shape_.heads);
      array(TablePlan::kOfTargets) = pass_.saved(targets_, shape_.heads);
    } else {
      if (is_dot()) array(TablePlan::kOfSources) = storage_.before_input(sources_);
      array(TablePlan::kOfTargets) = storage_.before_input(targets_);
    }
    pass_.forward(layer_.products.forward(pass_.options.parameters, arrays_));

    float* weights =
        pass_.options.keep_weights ? pass_.lasting(graph_.edges, shape_.heads) : nullptr;
    pass_.attention_weights.push_back(weights);
    float* gathered = storage_.before_input(targets_);
    if (targets_ > 0) is_gat() ? attend(gathered, weights) : attend_dynamic(gathered, weights);
    const Epilogue epilogue{.activated = output.values,
                            .activation = Activation::relu,
                            .dropout = pass_.dropout({&DropoutRates::block, block_ + 2}),
                            .gradient = output.gradient};
    pass_.forward(SumSlots{plan_.slots(), layer_.rows, columns_, gathered, epilogue});
    if (pass_.training()) backward(input, epilogue);
    return output;
  }

 private:
  bool is_gat() const { return tensors_.attention == Attention::learned; }
  bool is_dot() const { return tensors_.attention == Attention::dot; }
  float*& array(TablePlan::Array which) { return arrays_.arrays[which]; }
  float*& gradient(TablePlan::Array which) { return arrays_.arrays[which + GroupArrays::kCount]; }
  Dropout dropout() const {
    return pass_.dropout(pass_.options.dropout.attention, block_, DropoutSite::attention);
  }
  /// From 16 bits, an epilogue that does nothing else gives the output in fp32.
  Epilogue widening(float* gathered) const {
    return {.activated = storage_.narrow() ? gathered : nullptr};
  }

  void attend(float* gathered, float* weights) {
    gat_ = {.shape = shape_,
            .scores = {array(TablePlan::kOfSources), array(TablePlan::kOfTargets)},
            .values = storage_.input(array(TablePlan::kValues), sources_),
            .dropout = dropout(),
            .output = storage_.narrow() ? nullptr : gathered};
    if (pass_.training()) {
      gat_.saved = pass_.saved<std::byte>(
          static_cast<std::int64_t>(pass_.engine.saved_bytes(targets_, shape_)));
    }
    if (pass_.options.keep_weights) {
      pass_.forward(OnGraph{graph_, EdgeLogitsForward{shape_.heads, gat_.scores, weights}});
      pass_.forward(OnGraph{graph_, SoftmaxForward{shape_.heads, weights, weights}});
    }
    pass_.forward(OnGraph{graph_, Attend{gat_, widening(gathered)}});
  }

  void attend_dynamic(float* gathered, float* weights) {
    const bool training = pass_.training(), narrow = storage_.narrow();
    const void* values = storage_.input(array(TablePlan::kValues), sources_);
    dynamic_ = {
        {.shape = shape_,
         .scoring = is_dot() ? Scoring::dot : Scoring::gatv2,
         .queries = storage_.input(array(TablePlan::kOfTargets), targets_),
         .keys = is_dot() ? storage_.input(array(TablePlan::kOfSources), sources_) : values,
         .values = values,
         .attention = pass_.value(tensors_.blocks[block_].attention),
         .dropout = dropout(),
         .output = narrow ? storage_.saved(targets_) : gathered,
         .saved = training ? pass_.saved(targets_, std::int64_t{2} * shape_.heads) : nullptr,
         .weights = weights,
         .unrounded_output = training && narrow ? pass_.saved(targets_, columns_) : nullptr},
        dot_product_scale(tensors_.heads.width),
        widening(gathered)};
    pass_.forward(OnGraph{graph_, dynamic_});
  }

  void backward(const Activations& input, const Epilogue& epilogue) {
    Epilogue none{.gradient = pass_.temporary(targets_, columns_)};
    pass_.backward(SumSlotsBackward{plan_.slots(), layer_.rows, columns_, none.gradient, epilogue});
    gradient(TablePlan::kRows) = input.gradient;
    gradient(TablePlan::kOwn) = epilogue.gradient;
    if (targets_ > 0) {
      const void* grad_gathered = storage_.grad_output(none, targets_, /*fused=*/true);
      is_gat() ? attend_backward(grad_gathered) : attend_dynamic_backward(grad_gathered);
    }
    pass_.backward(layer_.products.backward(pass_.options.parameters, arrays_));
    pass_.backward(layer_.products.weight_gradient(pass_.options.gradients, arrays_));
  }

  /// Hands the grouped products a gradient that attention has written.
  void hand_on(TablePlan::Array which, const Storage::Result& result) {
    storage_.widen_backward(result);
    gradient(which) = result.wide;
  }

  void attend_backward(const void* grad_gathered) {
    const Storage::Result values = storage_.result(sources_);
    gradient(TablePlan::kOfSources) = pass_.temporary(sources_, shape_.heads);
    gradient(TablePlan::kOfTargets) = pass_.temporary(targets_, shape_.heads);
    const ScoreGradients scores{gradient(TablePlan::kOfSources), gradient(TablePlan::kOfTargets)};
    pass_.backward(OnGraph{graph_, AttendBackward{{gat_, grad_gathered, values.stored, scores}}});
    hand_on(TablePlan::kValues, values);
  }

  void attend_dynamic_backward(const void* grad_gathered) {
    const Storage::Result queries = storage_.result(targets_), values = storage_.result(sources_);
    const Storage::Result keys = is_dot() ? storage_.result(sources_) : values;
    const DynamicAttentionBackward gradients{
        dynamic_.args, grad_gathered, queries.stored,
        keys.stored,   values.stored, pass_.gradient(tensors_.blocks[block_].attention)};
    pass_.backward(OnGraph{graph_, AttendDynamicBackward{gradients, dynamic_.scale}});
    hand_on(TablePlan::kOfTargets, queries);
    hand_on(TablePlan::kValues, values);
    if (is_dot()) hand_on(TablePlan::kOfSources, keys);
  }

  PassBuilder& pass_;
  const TableTensors& tensors_;
  std::size_t block_;
  const TablePlan& plan_ = *pass_.batch.tables->plan;
  const TablePlan::Layer& layer_ = plan_.layers[block_];
  const GraphView& graph_ = pass_.graph(block_);
  Index sources_ = layer_.source_slots, targets_ = layer_.target_slots;
  Index columns_ = tensors_.heads.padded_columns();
  Shape shape_{tensors_.heads.count, padded(tensors_.heads.width), pass_.options.precision};
  Storage storage_{pass_, columns_};
  GroupArrays arrays_;
  AttentionForward gat_;
  AttendDynamic dynamic_;
};

}  // namespace

Stage table_attention_stage(std::shared_ptr<const TableTensors> tensors, std::size_t block) {
  return {text("layer ", block),
          [tensors = std::move(tensors), block](PassBuilder& pass, const Activations& input) {
            return TablePass(pass, *tensors, block).emit(input);
          }};
}

}  // namespace cugat
