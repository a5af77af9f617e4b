#include <algorithm>

#include "ops/kit/contents.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"
#include "ops/shape/shared/reshaping.hpp"

namespace pullback {

Var squeeze(Var x, const Axes& axes) { return apply_op("squeeze", {x}, {{"axes", axes.list}}); }

namespace ops::squeeze_op {
namespace {

Types infer(const Inference& op) {
  const Var x = op.input();
  if (!has_setting(op, "axes")) {
    // Resolved now, the rank stays the same if a symbol turns out to be 1.
    Ints ones = all_axes(x.rank());
    std::erase_if(ones, [&](std::int64_t axis) { return x.dim(axis) != 1; });
    op.set_attr("axes", ones);
  }
  const std::int64_t count = setting_length(op, "axes");
  const std::optional<Ints> axes = setting_axes(op, count);
  require_min_rank(x, "x", count);
  if (!axes) return {{x.dtype(), fresh_shape(op, x.rank() - count)}};
  Shape shape;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(*axes, axis) == 0) {
      if (op.flag("exhaustive") && x.dim(axis) == 1) {
        fail(
            "axis {} of {} has extent 1 too, and dropping it would change the rank. Name the axes.",
            axis, x);
      }
      shape.push_back(x.dim(axis));
    } else if (differ(x.dim(axis), 1)) {
      fail("axis {} of {} has extent {}, not 1.", axis, x, x.dim(axis));
    }
  }
  return {reshaped_type(x, shape)};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({2, 1, 3, 1})}, {{"axes", -1}}},
      {{make.floats({1, 3, 1}), Sampler::list({2, 0})}},
      {.inputs = {make.floats({1, 0, 1})}, .concrete = {0}},
      {{make.bools({1})}, {{"axes", 0}}},
      {{make.floats({2, 3})}, {{"axes", 1}}, "has extent 3, not 1"},
      {{make.floats({2, 1})}, {{"axes", 1}, {"exhaustive", true}}},
      {{make.floats({1, 1})}, {{"axes", 1}, {"exhaustive", true}}, "would change the rank"},
  };
}

}  // namespace

OpDef define() {
  OpDef op = reshaping({
      .name = "squeeze",
      .summary = "x without axes of extent 1. With `exhaustive`, none of the others may be 1.",
      .infer = infer,
      .samples = samples,
  });
  op.attrs.push_back({"exhaustive", AttrType::flag, false});
  // The node stays for as long as it has symbols left to check.
  op.simplify = [to_reshape = op.simplify](const Rewrite& node) {
    const bool is_checked = !node.flag("exhaustive") || is_concrete(node.output().shape());
    return is_checked ? to_reshape(node) : Results();
  };
  return op;
}

}  // namespace ops::squeeze_op
}  // namespace pullback
