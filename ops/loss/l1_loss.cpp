#include "ops/kit/op.hpp"
#include "ops/loss/shared/loss.hpp"

namespace pullback {

Var l1_loss(Var prediction, Var target, const LossOptions& options) {
  return apply_op("l1_loss", {prediction, target}, {{"reduction", options.reduction}});
}

namespace ops::l1_loss_op {
namespace {

Var unreduced(const Node& /*op*/, Var prediction, Var target) { return abs(prediction - target); }

}  // namespace

OpDef define() {
  return pairwise_loss(
      {
          .name = "l1_loss",
          .summary = "The absolute error.",
          .samples = [](Sampler& make) { return pairwise_loss_samples(make); },
      },
      unreduced);
}

}  // namespace ops::l1_loss_op
}  // namespace pullback
