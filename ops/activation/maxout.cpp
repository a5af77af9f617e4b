#include "kernels/pool/maxout.hpp"
#include "ops/activation/shared/groups.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/nn.hpp"

namespace pullback {

Var maxout(Var x, const MaxoutOptions& options) {
  return apply_op("maxout", {x}, {{"groups", options.groups}, {"axis", options.axis}});
}

namespace ops::maxout_op {
namespace {

Types infer(const Inference& op) { return {{op.input().dtype(), one_per_group(op, op.input())}}; }

Gradients vjp(const Backward& op) {
  return {apply_op("maxout_backward", {op.grad(), op.input()}, op.attrs())};
}

Results expand(const Node& op) { return {max(split_groups(op, op.input()), {op.axis() + 1})}; }

Kernel kernel(Binding& op) {
  return kernels::maxout_kernel(op.input().dtype(), around_groups(op, op.input()));
}

Results lower(const Node& op) { return is_integer(op.input().dtype()) ? expand(op) : Results(); }

Samples samples(Sampler& make) {
  return {
      {{make.floats({2, 4, 3, 3})}, {{"groups", 2}}},
      {{make.floats({2, 3, 3, 6})}, {{"groups", 3}, {"axis", -1}}},
      {{make.floats({10})}, {{"groups", 5}, {"axis", 0}}},
      {{make.floats({2, 6})}, {{"groups", 3}, {"share_ties", true}}},
      {{make.floats({0, 4})}, {{"groups", 2}}},
      {{make.integers({3, 4}, -9, 9, int32)}, {{"groups", 2}}},
      {{make.floats({1, 14, 5})},
       {{"groups", 5}},
       "has 14 channels, which groups = 5 does not divide. Use groups = 2, 7 or 14, or axis = -1"},
      {{make.floats({2, 4})}, {{"groups", 1}}, "at least 2"},
      {{make.floats({})}, {{"groups", 2}}, "has no axes"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "maxout",
      .summary =
          "The maximum of each run of `groups` adjacent channels. Its gradient goes to the first "
          "of equal maxima, or with `share_ties` to all in equal parts.",
      .inputs = {{"x"}},
      .domain = Domain::numeric,
      .attrs = group_schema(),
      .axes = {Carried::unnamed, {"axis"}},
      .infer = infer,
      .vjp = vjp,
      .expand = expand,
      .kernel = kernel,
      .lower = lower,
      .samples = samples,
  };
}

}  // namespace ops::maxout_op
}  // namespace pullback
