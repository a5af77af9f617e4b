#include "kernels/pool/maxout.hpp"
#include "ops/activation/shared/groups.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

namespace ops::maxout_backward_op {
namespace {

Types infer(const Inference& op) {
  require_shape(op.input(0), "dy", one_per_group(op, op.input(1)));
  return {like(op.input(1))};
}

// The op spreads dy to the winners, so its transpose collects from them.
Gradients vjp(const Backward& op) {
  const Var share = reapply(op, {ones_like(op.input(0)), op.input(1)})[0];
  return {sum(split_groups(op, where(equal(share, 0), 0, op.grad() * share)), {op.axis() + 1})};
}

Kernel kernel(Binding& op) {
  return kernels::maxout_backward_kernel(op.input().dtype(), around_groups(op, op.input(1)),
                                         op.flag("share_ties"));
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({2, 2, 3}), make.floats({2, 4, 3})}, {{"groups", 2}}},
      {{make.floats({3, 3}), make.floats({3, 9})}, {{"groups", 3}, {"axis", -1}}},
      {{make.floats({2, 2}), make.floats({2, 4})}, {{"groups", 2}, {"share_ties", true}}},
      {{make.floats({0, 2}), make.floats({0, 4})}, {{"groups", 2}}},
      {{make.floats({2, 4}), make.floats({2, 4})}, {{"groups", 2}}, "must have shape [2, 2]"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "maxout_backward",
      .summary =
          "The gradient of maxout: dy at the first maximum of each group of x, or shared among "
          "all.",
      .inputs = {{"dy"}, {"x"}},
      .domain = Domain::floating,
      .attrs = group_schema(),
      .traits = {.in_place = 1},
      .axes = {Carried::unnamed, {"axis"}},
      .infer = infer,
      .vjp = vjp,
      .kernel = kernel,
      .samples = samples,
  };
}

}  // namespace ops::maxout_backward_op
}  // namespace pullback
