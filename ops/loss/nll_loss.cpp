#include "ops/kit/op.hpp"
#include "ops/loss/shared/classes.hpp"
#include "ops/loss/shared/loss.hpp"

namespace pullback {

Var nll_loss(Var log_probabilities, Var labels, const NllLossOptions& options) {
  return apply_op("nll_loss", {log_probabilities, labels, options.weights},
                  {{"reduction", options.reduction},
                   {"axis", options.axis},
                   {"ignore_index", options.ignore_index}});
}

namespace ops::nll_loss_op {
namespace {

Results expand(const Node& op) {
  Var score = score_of_label(op, op.input());
  if (const Var weights = class_weights(op); weights.exists()) {
    score = weigh_logarithm(score_of_label(op, broadcast_to(weights, op.input().shape())), score);
  }
  return {reduce_loss(op, -score, total_label_weight(op))};
}

}  // namespace

OpDef define() {
  return {
      .name = "nll_loss",
      .summary = "The negative log-probability of each row's label.",
      .inputs = {{"log_probabilities"},
                 {"labels", Role::index},
                 {"weights", Role::value, Arity::optional}},
      .domain = Domain::floating,
      .attrs = class_schema({loss_reduction_attr()}),
      .expand = expand,
      .samples = label_loss_samples,
  };
}

}  // namespace ops::nll_loss_op
}  // namespace pullback
