#include "ops/kit/infinity.hpp"
#include "ops/kit/op.hpp"
#include "ops/loss/shared/loss.hpp"

namespace pullback {

Var kl_div_loss(Var log_prediction, Var target, const KlDivLossOptions& options) {
  return apply_op("kl_div_loss", {log_prediction, target},
                  {{"reduction", options.reduction}, {"log_target", options.log_target}});
}

namespace ops::kl_div_loss_op {
namespace {

// An outcome that the target rules out has neither loss nor gradient, whatever is predicted.
Var unreduced(const Node& op, Var log_prediction, Var target) {
  const bool in_logs = op.flag("log_target");
  const Var ruled_out = equal(target, in_logs ? -infinity : 0);
  const Var log_target = in_logs ? target : log(where(ruled_out, 1, target));
  return (in_logs ? exp(target) : target) * where(ruled_out, 0, log_target - log_prediction);
}

Samples samples(Sampler& make) {
  Samples all = pairwise_loss_samples(make, 0.1, 0.9);
  all.push_back({all[0].inputs, {{"log_target", true}}});
  return all;
}

}  // namespace

OpDef define() {
  return pairwise_loss(
      {
          .name = "kl_div_loss",
          .summary = "target * (log(target) - log_prediction), whose sum is the Kullback-Leibler "
                     "divergence.",
          .inputs = {{"log_prediction"}, {"target"}},
          .attrs = {{"log_target", AttrType::flag, false}},
          .samples = samples,
      },
      unreduced);
}

}  // namespace ops::kl_div_loss_op
}  // namespace pullback
