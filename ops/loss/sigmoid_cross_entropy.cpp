#include "ops/kit/bounded_attr.hpp"
#include "ops/kit/op.hpp"
#include "ops/loss/shared/loss.hpp"
#include "pullback/ops/activation.hpp"

namespace pullback {

Var sigmoid_cross_entropy(Var logits, Var target, const SigmoidCrossEntropyOptions& options) {
  return apply_op("sigmoid_cross_entropy",
                  {logits, target, options.weights, options.positive_weights},
                  {{"reduction", options.reduction}, {"label_smoothing", options.label_smoothing}});
}

namespace ops::sigmoid_cross_entropy_op {
namespace {

// x times the weights at that input, if they are given.
Var weighted(const Node& op, std::size_t input, Var x) {
  const Var weights = op.input(input);
  require_broadcasts_to(weights, op.op().inputs[input].name, op.input().shape());
  return weights.exists() ? x * weights : x;
}

Var unreduced(const Node& op, Var logits, Var target) {
  const double smoothing = probability_attr(op, "label_smoothing");
  if (smoothing > 0) target = target * (1 - smoothing) + smoothing / 2;
  const Var positive = weighted(op, 2, weighted(op, 3, target));
  const Var negative = weighted(op, 2, 1 - target);
  return -(weigh_logarithm(positive, log_sigmoid(logits)) +
           weigh_logarithm(negative, log_sigmoid(-logits)));
}

Samples samples(Sampler& make) {
  Samples all = pairwise_loss_samples(make);
  const Tensor logits = make.floats({3, 5});
  const Tensor target = make.floats({3, 5}, 0, 1);
  all.push_back({{logits, target, make.floats({3, 1}, 0, 2), make.floats({5}, 0, 2)},
                 {{"label_smoothing", 0.1}}});
  all.push_back({{logits, make.bools({3, 5}), std::nullopt, make.floats({}, 1, 2)}});
  all.push_back({{logits, target, make.floats({3})}, {}, "does not broadcast to [3, 5]"});
  return all;
}

}  // namespace

OpDef define() {
  return pairwise_loss(
      {
          .name = "sigmoid_cross_entropy",
          .summary = "The binary cross-entropy of sigmoid(logits).",
          .inputs = {{"logits"},
                     {"target"},
                     {"weights", Role::value, Arity::optional},
                     {"positive_weights", Role::value, Arity::optional}},
          .attrs = {{"label_smoothing", AttrType::number, 0.0}},
          .samples = samples,
      },
      unreduced);
}

}  // namespace ops::sigmoid_cross_entropy_op
}  // namespace pullback
