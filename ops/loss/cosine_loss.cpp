#include "ops/kit/bounded_attr.hpp"
#include "ops/kit/op.hpp"
#include "ops/loss/shared/loss.hpp"

namespace pullback {

Var cosine_loss(Var prediction, Var target, const CosineLossOptions& options) {
  return apply_op(
      "cosine_loss", {prediction, target},
      {{"reduction", options.reduction}, {"axis", options.axis}, {"epsilon", options.epsilon}});
}

namespace ops::cosine_loss_op {
namespace {

Var unreduced(const Node& op, Var prediction, Var target) {
  return 1 - cosine_similarity(prediction, target,
                               {.axis = op.axis(), .epsilon = non_negative_attr(op, "epsilon")});
}

Samples samples(Sampler& make) {
  Samples all = pairwise_loss_samples(make);
  for (Sample& sample : all) {
    if (sample.inputs[0]->shape().empty()) sample.error = "has no axes";
  }
  all.push_back({all[0].inputs, {{"axis", 0}, {"reduction", "none"}}});
  return all;
}

}  // namespace

OpDef define() {
  return pairwise_loss(
      {
          .name = "cosine_loss",
          .summary =
              "1 minus the cosine of the angle between prediction and target along the axis.",
          .attrs = {{"axis", AttrType::integer, -1}, {"epsilon", AttrType::number, 1e-8}},
          .samples = samples,
      },
      unreduced);
}

}  // namespace ops::cosine_loss_op
}  // namespace pullback
