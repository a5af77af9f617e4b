#include <algorithm>

#include "graph/op_names.hpp"
#include "ops/kit/contents.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"

namespace pullback {

Var reshape(Var x, const Shape& shape) { return apply_op("reshape", {x}, {{"shape", shape}}); }

namespace ops::reshape_op {
namespace {

Types infer(const Inference& op) {
  const Var x = op.input();
  const std::optional<Shape> given = setting_dims(op, "shape");
  if (!given) return {{x.dtype(), fresh_shape(op, setting_length(op, "shape"))}};

  Shape shape = *given;
  const Dim count = element_count(x.shape());
  if (std::ranges::count(shape, -1) > 1) fail("only one extent of {} may be -1.", shape);
  if (const auto rest = std::ranges::find(shape, -1); rest != shape.end()) {
    const Dim others = -element_count(shape);
    if (others == 0) fail("the -1 in {} could be any extent, since another is 0.", shape);
    *rest = count / others;
  }
  if (differ(element_count(shape), count)) {
    fail("{} has {} elements, which do not fill shape {}.", x, count, *given);
  }
  // Resolved now, the -1 stays unambiguous if a symbol turns out to be 0.
  if (op.has("shape")) op.set_attr("shape", shape);
  return {reshaped_type(x, shape)};
}

Gradients vjp(const Backward& op) { return {reshape(op.grad(), op.input().shape())}; }

Results simplify(const Rewrite& op) {
  const Var x = op.input();
  if (!op.has("shape")) return inline_settings(op);
  if (x.shape() == op.dims("shape")) return {x};
  if (x.producer().is(op::reshape)) return {reshape(x.producer().input(), op.dims("shape"))};
  return {};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({2, 3, 5})}, {{"shape", Ints{5, -1}}}},
      {{make.floats({2, 3}), Sampler::list({-1, 1, 2})}},
      {{make.floats({1})}, {{"shape", Ints{}}}},
      {{make.floats({0, 3})}, {{"shape", Ints{3, 0}}}},
      {{make.floats({2, 3})}, {{"shape", Ints{4, -1}}}, "do not fill shape [4, -1]"},
      {{make.floats({2, 3})}, {{"shape", Ints{-1, -1}}}, "only one extent"},
      {{make.floats({2, 3})}, {{"shape", Ints{-2, -3}}}, "negative extent"},
      {{make.floats({2, 3})}, {}, "give shape"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "reshape",
      .summary = "The same elements in another shape, where one extent may be -1.",
      .inputs = {{"x"}, {"shape", Role::setting, Arity::optional}},
      .attrs = {{"shape", AttrType::dims, Attr()}},
      .traits = {.view = true, .halves = true},
      .infer = infer,
      .vjp = vjp,
      .simplify = simplify,
      .samples = samples,
  };
}

}  // namespace ops::reshape_op
}  // namespace pullback
