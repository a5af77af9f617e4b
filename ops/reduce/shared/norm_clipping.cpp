#include "ops/reduce/shared/norm_clipping.hpp"

#include "ops/kit/bounded_attr.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/scaling.hpp"
#include "ops/reduce/shared/reduction.hpp"

namespace pullback::ops {

OpDef norm_clipping(OpDef op, bool averages) {
  op.inputs = {{"x"}};
  op.domain = Domain::floating;
  op.attrs = {{"max_norm", AttrType::number}, {"axes", AttrType::integers, Attr()}};
  op.expand = [averages](const Node& node) -> Results {
    const Var x = node.input();
    const double limit = positive_attr(node, "max_norm");
    const Var unit = magnitude(x, reduced_axes(node), limit);
    const Var scaled = x / unit;
    Var length = norm(scaled, {.axes = reduced_axes(node), .keepdims = true});
    if (averages) length /= from_dim(node.graph(), max(reduced_count(node), 1), x.dtype());
    return {where(length < limit / unit, x, scaled / length * limit)};
  };
  op.samples = [](Sampler& make) -> Samples {
    return {
        {{make.floats({3, 5})}, {{"max_norm", 1}}},
        {{make.floats({5, 3})}, {{"max_norm", 2}, {"axes", -1}}},
        {{make.floats({})}, {{"max_norm", 5}}},
        {{make.floats({0, 2})}, {{"max_norm", 1}}},
        {{make.floats({2, 3})}, {{"max_norm", 0.125}, {"axes", 0}}},
        {{make.floats({2})}, {{"max_norm", 0}}, "must be positive"},
    };
  };
  return op;
}

}  // namespace pullback::ops
