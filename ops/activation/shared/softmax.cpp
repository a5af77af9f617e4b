#include "ops/activation/shared/softmax.hpp"

#include "ops/kit/op.hpp"

namespace pullback::ops {

OpDef softmax_like(OpDef op) {
  op.inputs = {{"x"}};
  op.domain = Domain::floating;
  op.attrs = {{"axis", AttrType::integer, -1}};
  op.axes = {Carried::unnamed, {"axis"}};
  op.infer = [](const Inference& node) -> Types {
    normalize_axis(node.integer("axis"), node.input());
    return {like(node.input())};
  };
  op.samples = [](Sampler& make) -> Samples {
    return {
        {{make.floats({3, 7})}}, {{make.floats({2, 3, 5})}, {{"axis", 1}}},
        {{make.floats({1})}},    {{make.floats({0, 3})}},
        {{make.floats({3, 0})}}, {{make.floats({})}, {}, "has no axes"},
    };
  };
  return op;
}

Var below_maximum(const Node& op) {
  return op.input() - stop_gradient(max(op.input(), {.axes = op.axis(), .keepdims = true}));
}

Var sum_along_axis(const Node& op, Var x) { return sum(x, {.axes = op.axis(), .keepdims = true}); }

Var softmax_gradient(const Node& op, Var dy, Var y, bool logarithm) {
  return apply_op("softmax_backward", {dy, y},
                  {{"axis", op.axis()}, {"logarithm", logarithm}, {"normalized", true}});
}

}  // namespace pullback::ops
