#include "graph/op_names.hpp"
#include "ops/kit/contents.hpp"
#include "ops/kit/copying.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var broadcast_to(Var x, const Shape& shape) {
  return apply_op("broadcast_to", {x}, {{"shape", shape}});
}

namespace ops::broadcast_to_op {
namespace {

Types infer(const Inference& op) {
  const Var x = op.input();
  const Shape& shape = op.dims("shape");
  if (!may_broadcast_to(x.shape(), shape)) {
    fail(
        "{} does not broadcast to {}. Counting from the last axis, its extents must be equal or 1.",
        x, shape);
  }
  return {broadcast_type(x, shape)};
}

Kernel kernel(Binding& op) {
  return view_copy_kernel(op, broadcast_view(op.input_shape(), op.output().rank()));
}

Results simplify(const Rewrite& op) {
  const Var x = op.input();
  const Shape& shape = op.dims("shape");
  if (element_count(x.shape()) == element_count(shape) && element_count(shape) != 0)
    return {reshape(x, shape)};
  if (x.producer().is(op::broadcast_to)) return {broadcast_to(x.producer().input(), shape)};
  return {};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({3, 1})}, {{"shape", Ints{2, 3, 5}}}},
      {{make.floats({})}, {{"shape", Ints{3}}}},
      {{make.integers({}, 1, 9)}, {{"shape", Ints{3}}}},
      {{make.floats({1, 2})}, {{"shape", Ints{0, 2}}}},
      {{make.floats({2, 3})}, {{"shape", Ints{3}}}, "does not broadcast to [3]"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "broadcast_to",
      .summary = "x repeated along new leading axes and along its axes of extent 1.",
      .inputs = {{"x"}},
      .attrs = {{"shape", AttrType::dims}},
      .traits = {.halves = true, .routing = true},
      .axes = {.carried = Carried::unnamed, .shape = "shape", .broadcasts = true},
      .infer = infer,
      .vjp = [](const Backward& op) -> Gradients { return {op.grad()}; },
      .kernel = kernel,
      .simplify = simplify,
      .samples = samples,
  };
}

}  // namespace ops::broadcast_to_op
}  // namespace pullback
