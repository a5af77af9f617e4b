#include "ops/kit/op.hpp"
#include "ops/loss/shared/loss.hpp"

namespace pullback {

Var mse_loss(Var prediction, Var target, const LossOptions& options) {
  return apply_op("mse_loss", {prediction, target}, {{"reduction", options.reduction}});
}

namespace ops::mse_loss_op {
namespace {

Var unreduced(const Node& /*op*/, Var prediction, Var target) {
  return square(prediction - target);
}

}  // namespace

OpDef define() {
  return pairwise_loss(
      {
          .name = "mse_loss",
          .summary = "The squared error.",
          .samples = [](Sampler& make) { return pairwise_loss_samples(make); },
      },
      unreduced);
}

}  // namespace ops::mse_loss_op
}  // namespace pullback
