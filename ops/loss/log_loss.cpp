#include "ops/kit/bounded_attr.hpp"
#include "ops/kit/op.hpp"
#include "ops/loss/shared/loss.hpp"

namespace pullback {

Var log_loss(Var probabilities, Var target, const LogLossOptions& options) {
  return apply_op("log_loss", {probabilities, target},
                  {{"reduction", options.reduction}, {"epsilon", options.epsilon}});
}

namespace ops::log_loss_op {
namespace {

Var unreduced(const Node& op, Var probabilities, Var target) {
  const double epsilon = non_negative_attr(op, "epsilon");
  return -(xlogy(target, probabilities + epsilon) + xlogy(1 - target, 1 - probabilities + epsilon));
}

Samples samples(Sampler& make) {
  Samples all = pairwise_loss_samples(make, 0.1, 0.9);
  all.push_back({all[0].inputs, {{"epsilon", 0.1}}});
  return all;
}

}  // namespace

OpDef define() {
  return pairwise_loss(
      {
          .name = "log_loss",
          .summary = "The binary cross-entropy of probabilities.",
          .inputs = {{"probabilities"}, {"target"}},
          .attrs = {{"epsilon", AttrType::number, 1e-7}},
          .samples = samples,
      },
      unreduced);
}

}  // namespace ops::log_loss_op
}  // namespace pullback
