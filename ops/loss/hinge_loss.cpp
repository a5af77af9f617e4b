#include "ops/kit/op.hpp"
#include "ops/loss/shared/loss.hpp"
#include "pullback/ops/activation.hpp"

namespace pullback {

Var hinge_loss(Var prediction, Var target, const LossOptions& options) {
  return apply_op("hinge_loss", {prediction, target}, {{"reduction", options.reduction}});
}

namespace ops::hinge_loss_op {
namespace {

Var unreduced(const Node& /*op*/, Var prediction, Var target) {
  return relu(1 - where(0 < target, prediction, -prediction));
}

}  // namespace

OpDef define() {
  return pairwise_loss(
      {
          .name = "hinge_loss",
          .summary =
              "max(0, 1 - prediction) where the target is positive, else max(0, 1 + prediction).",
          .samples = [](Sampler& make) { return pairwise_loss_samples(make); },
      },
      unreduced);
}

}  // namespace ops::hinge_loss_op
}  // namespace pullback
