#include <numbers>

#include "ops/kit/bounded_attr.hpp"
#include "ops/kit/op.hpp"
#include "ops/loss/shared/loss.hpp"

namespace pullback {

Var poisson_loss(Var prediction, Var target, const PoissonLossOptions& options) {
  return apply_op("poisson_loss", {prediction, target},
                  {{"reduction", options.reduction},
                   {"log_input", options.log_input},
                   {"full", options.full},
                   {"epsilon", options.epsilon}});
}

namespace ops::poisson_loss_op {
namespace {

// Stirling's approximation of log(n!), or 0 up to n = 1.
Var log_factorial(Var count) {
  const Var small = count <= 1;
  const Var n = where(small, 1, count);
  return where(small, 0, n * log(n) - n + log(n * (2 * std::numbers::pi)) * 0.5);
}

Var unreduced(const Node& op, Var prediction, Var target) {
  const double epsilon = non_negative_attr(op, "epsilon");
  const Var loss = op.flag("log_input") ? exp(prediction) - weigh_logarithm(target, prediction)
                                        : prediction - xlogy(target, prediction + epsilon);
  return op.flag("full") ? loss + log_factorial(target) : loss;
}

Samples samples(Sampler& make) {
  Samples all = pairwise_loss_samples(make, 0.2, 2);
  all.push_back({all[0].inputs, {{"log_input", false}, {"full", true}, {"epsilon", 0.1}}});
  return all;
}

}  // namespace

OpDef define() {
  return pairwise_loss(
      {
          .name = "poisson_loss",
          .summary = "The negative log-likelihood of counts under predicted Poisson rates.",
          .attrs = {{"log_input", AttrType::flag, true},
                    {"full", AttrType::flag, false},
                    {"epsilon", AttrType::number, 1e-8}},
          .samples = samples,
      },
      unreduced);
}

}  // namespace ops::poisson_loss_op
}  // namespace pullback
