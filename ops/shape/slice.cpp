#include <algorithm>

#include "ops/kit/contents.hpp"
#include "ops/kit/copying.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"
#include "ops/shape/shared/slicing.hpp"

namespace pullback {

Var slice(Var x, const SliceOptions& options) {
  return apply_op("slice", {x},
                  {{"starts", options.starts},
                   {"ends", options.ends},
                   {"axes", options.axes.list},
                   {"steps", options.steps.empty() ? Attr() : options.steps}});
}

Var slice(Var x, Axis axis, const Dim& start, const Dim& end, std::int64_t step) {
  return slice(x, {.starts = {start}, .ends = {end}, .axes = axis.index, .steps = {step}});
}

Var slice(Var x, Var starts, Var ends, Var axes, Var steps) {
  return apply_op("slice", {x, starts, ends, axes, steps});
}

namespace ops::slice_op {
namespace {

Types infer(const Inference& op) {
  const Var x = op.input();
  Type type{x.dtype()};
  bool is_fixed = true;
  for (const AxisSlice& part : axis_slices(op, x.shape())) {
    type.shape.push_back(part.count ? *part.count : op.fresh_dim());
    is_fixed = is_fixed && part.first.is_constant();
  }
  if (is_fixed && shaped_contents(x) && may_have_contents(type.shape)) {
    type.contents = view_contents(x, to_ints(type.shape), slice_view(op, x.shape()));
  }
  return {type};
}

Gradients vjp(const Backward& op) {
  return {with_slice_settings("slice_backward", op.grad(), op, {{"shape", op.input().shape()}})};
}

Kernel kernel(Binding& op) { return view_copy_kernel(op, slice_view(op, op.input().shape())); }

Results simplify(const Rewrite& op) {
  if (op.inputs().size() > 1) return inline_settings(op);
  const Var x = op.input();
  const auto is_forwards = [](const AxisSlice& part) { return part.step > 0; };
  if (op.output().shape() == x.shape() &&
      std::ranges::all_of(axis_slices(op, x.shape()), is_forwards))
    return {x};
  return {};
}

Samples samples(Sampler& make) {
  const auto list = Sampler::list;
  return {
      {{make.floats({4, 5})}, {{"starts", Ints{1, -4}}, {"ends", Ints{-1, 99}}}},
      {{make.floats({2, 7})}, {{"starts", -2}, {"ends", to_front}, {"axes", -1}, {"steps", -3}}},
      {{make.floats({5, 3}), list({to_end, 0}), list({0, 4}), list({1, 0}), list({-1, 2})}},
      {{make.floats({5}), list({1}), list({3})}},
      {{make.integers({6}, -9, 9)}, {{"starts", 1}, {"ends", to_end}, {"steps", 2}}},
      {{make.floats({3, 2})}, {{"starts", 2}, {"ends", 0}, {"steps", to_front}}},
      {{make.floats({3})}, {{"starts", 2}, {"ends", 1}}},
      {{make.floats({0, 2})}, {{"starts", -1}, {"ends", to_front}, {"steps", -1}}},
      {{make.floats({})}, {{"starts", Ints{}}, {"ends", Ints{}}}},
      {{make.floats({3})}, {{"starts", 0}, {"ends", 1}, {"steps", 0}}, "none may be 0"},
      {{make.floats({3})}, {{"starts", 0}, {"ends", Ints{1, 2}}}, "ends has 2 entries"},
      {{make.floats({3})}, {{"starts", 0}, {"ends", 1}, {"axes", 1}}, "out of range"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "slice",
      .summary = "x[start:end:step] on some axes, with bounds as in Python.",
      .inputs = slice_inputs("x"),
      .attrs = slice_schema(),
      .traits = {.halves = true, .routing = true},
      .axes = {Carried::unnamed, {"axes"}},
      .infer = infer,
      .vjp = vjp,
      .vmap = map_slicing,
      .kernel = kernel,
      .simplify = simplify,
      .samples = samples,
  };
}

}  // namespace ops::slice_op
}  // namespace pullback
