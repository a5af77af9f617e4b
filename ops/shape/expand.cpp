#include "ops/kit/contents.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"

namespace pullback {

Var expand(Var x, const Shape& shape) { return apply_op("expand", {x}, {{"shape", shape}}); }

namespace ops::expand_op {
namespace {

Shape common_shape(Var x, const Shape& shape) {
  std::optional<Shape> common = broadcast_shapes(x.shape(), shape);
  if (!common) {
    fail("{} and {} do not broadcast. Counting from the last axis, extents must be equal or 1.", x,
         shape);
  }
  return *std::move(common);
}

Results expansion(const Node& op) {
  const std::optional<Shape> shape = setting_dims(op, "shape");
  return {broadcast_to(op.input(), shape ? common_shape(op.input(), *shape) : op.output().shape())};
}

Types infer(const Inference& op) {
  const Var x = op.input();
  if (const std::optional<Shape> shape = setting_dims(op, "shape")) {
    return {broadcast_type(x, common_shape(x, *shape))};
  }
  const std::int64_t length = setting_length(op, "shape");
  Shape shape = common_shape(x, Shape(length, 1));
  for (Dim& extent : std::span(shape).last(length)) {
    if (!differ(extent, 1)) extent = op.fresh_dim();
  }
  return {{x.dtype(), shape}};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({3, 1})}, {{"shape", Ints{2, 1, 5}}}},
      {{make.floats({2, 3, 1}), Sampler::list({1, 2})}},
      {{make.floats({}), Sampler::list({0, 2})}},
      {{make.floats({2, 3})}, {{"shape", Ints{2}}}, "do not broadcast"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "expand",
      .summary = "x broadcast against a shape, whose extents of 1 give way too.",
      .inputs = {{"x"}, {"shape", Role::setting, Arity::optional}},
      .attrs = {{"shape", AttrType::dims, Attr()}},
      .traits = {.halves = true, .routing = true},
      .infer = infer,
      .vjp = [](const Backward& op) -> Gradients { return {op.grad()}; },
      .expand = expansion,
      .samples = samples,
  };
}

}  // namespace ops::expand_op
}  // namespace pullback
