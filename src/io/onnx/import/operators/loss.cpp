// Losses over classes.
#include "pullback/ops/loss.hpp"

#include "io/onnx/import/converter.hpp"
#include "pullback/ops/activation.hpp"

namespace pullback::onnx {
namespace {

template <class Options>
Options class_loss_options(Call& call) {
  using enum LossReduction;
  return {.reduction = call.choice<LossReduction>("reduction",
                                                  {{"mean", mean}, {"sum", sum}, {"none", none}}),
          .axis = 1,
          .weights = call.optional_setting(2),
          .ignore_index = call.find<std::int64_t>("ignore_index")};
}

Results convert_nll_loss(Call& call) {
  return {nll_loss(call.input(0), call.input(1), class_loss_options<NllLossOptions>(call))};
}

Results convert_softmax_cross_entropy(Call& call) {
  const Var logits = call.input(0);
  return {softmax_cross_entropy(logits, call.input(1),
                                class_loss_options<SoftmaxCrossEntropyOptions>(call)),
          log_softmax(logits, 1)};
}

}  // namespace

Converters loss_converters() {
  return {
      {"NegativeLogLikelihoodLoss", convert_nll_loss},
      {"SoftmaxCrossEntropyLoss", convert_softmax_cross_entropy},
  };
}

}  // namespace pullback::onnx
