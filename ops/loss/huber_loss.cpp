#include "ops/kit/bounded_attr.hpp"
#include "ops/kit/op.hpp"
#include "ops/loss/shared/loss.hpp"

namespace pullback {

Var huber_loss(Var prediction, Var target, const HuberLossOptions& options) {
  return apply_op("huber_loss", {prediction, target},
                  {{"reduction", options.reduction}, {"delta", options.delta}});
}

namespace ops::huber_loss_op {
namespace {

Var unreduced(const Node& op, Var prediction, Var target) {
  const double delta = positive_attr(op, "delta");
  const Var error = prediction - target;
  const Var outside = abs(error) > delta;
  // Squaring only the small errors keeps an overflow out of the gradient.
  return where(outside, (abs(error) - delta / 2) * delta, square(where(outside, 0, error)) * 0.5);
}

Samples samples(Sampler& make) {
  Samples all = pairwise_loss_samples(make);
  all.push_back({all[0].inputs, {{"delta", 0.5}}});
  all.push_back({all[0].inputs, {{"delta", 0}}, "must be positive"});
  return all;
}

}  // namespace

OpDef define() {
  return pairwise_loss(
      {
          .name = "huber_loss",
          .summary = "Half the squared error up to delta, and linear beyond.",
          .attrs = {{"delta", AttrType::number, 1.0}},
          .samples = samples,
      },
      unreduced);
}

}  // namespace ops::huber_loss_op
}  // namespace pullback
